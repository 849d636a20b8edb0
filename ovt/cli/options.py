"""Option types that several commands share."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ovt.folders import default_root
from ovt.recipe import SPLITS

FOLDER = click.Path(file_okay=False, path_type=Path)
SPLIT = click.Choice(SPLITS, case_sensitive=False)


class TwoNumbers(click.ParamType):
    """Two whole numbers with a separator, such as `320x240`. With `single`, one number may stand for both."""

    def __init__(self, form: str, separators: str, *, single: bool = False) -> None:
        self.name = form
        self._pattern = re.compile(rf"(\d{{1,9}})(?:\s*[{separators}]\s*(\d{{1,9}})){'?' if single else ''}")

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        if not (match := self._pattern.fullmatch(value.strip().lower())):
            self.fail(f"{value!r} is not of the form {self.name}", param, ctx)
        return int(match[1]), int(match[2] or match[1])


def takes_dataset(command: Callable[..., None]) -> Callable[..., None]:
    """Pass a command `data`: a dataset's folder, given as an argument or, as to `sgbench`, by `--data`."""

    @click.argument("folder", type=FOLDER, required=False)
    @click.option("--data", type=FOLDER, help="The dataset, in place of FOLDER.  [default: data/ovt]")
    @functools.wraps(command)
    def resolved(folder: Path | None, data: Path | None, **options: Any) -> None:
        if folder and data:
            raise click.UsageError("give the dataset once, as FOLDER or by --data")
        command(data=folder or data or default_root(), **options)

    return resolved
