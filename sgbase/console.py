"""How commands talk: results on stdout; progress, notes and errors on stderr."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from sgbase.errors import UserError


class Commands(click.Group):
    """A command group that reports user errors and file system errors in one message, with exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a method's name may have letters that the terminal lacks
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when a pager closes
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from error


def note(text: str) -> None:
    """Tell the user something that is not the command's result."""
    click.echo(text, err=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """Print a table with its first `left` columns left-aligned. Cells are never cut to fit.

    Text stays text: it is not read as markup, and control characters are dropped.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column, name in enumerate(header):
        table.add_column(Text(name), justify="left" if column < left else "right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=10_000)
    console.print(Text(printable(title), style="bold"))
    console.print(table)
    console.print()


def printable(text: str) -> str:
    """Without the characters that would command a terminal."""
    return "".join(letter for letter in text if letter.isprintable() or letter == "\n")


@contextmanager
def progress_bar(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Show progress and the time remaining; yields a function that takes the number of items newly done.

    Where stderr is a log and not a terminal, a plain line is written at each tenth.
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    with progress.Progress(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal) as bar:
        task_id = bar.add_task(label, total=total, completed=done)
        task = bar.tasks[0]

        def advance(count: int) -> None:
            before = int(task.completed)
            bar.advance(task_id, count)
            now = before + count
            if bar.disable and total and now * 10 // total > before * 10 // total:
                left = (task.elapsed or 0.0) * (total - now) / (now - done)
                note(f"{label}: {now}/{total}, {left:.0f} s left")

        yield advance
