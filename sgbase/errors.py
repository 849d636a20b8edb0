"""The error that blames the input and not the program."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Something that the user can mend. The message names the cause; commands print it with no traceback."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{error.name} is not installed. In the project's folder, run: pip install '.[{extra}]'"
        ) from error
