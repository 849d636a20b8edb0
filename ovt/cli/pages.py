"""The commands that show a dataset in a browser."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

import ovt
from ovt.cli.options import takes_dataset


@click.command()
@takes_dataset
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--open/--no-open", "opens", default=True, help="Whether to open a browser.  [default: open]")
def view(data: Path, port: int, opens: bool) -> None:
    """Browse a dataset, by pattern or type of change. Only this machine can connect."""
    with ovt.Viewer(data, port) as viewer, suppress(KeyboardInterrupt):
        click.echo(f"Showing {data} at {viewer.url} until Ctrl-C")
        if opens:
            threading.Thread(target=webbrowser.open, args=[viewer.url], daemon=True).start()
        viewer.serve_forever()


@click.command()
@takes_dataset
@click.option("--pairs", type=int, default=30, show_default=True, help="The first so many of the test split.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="quiz.html", show_default=True)
def quiz(data: Path, pairs: int, out: Path) -> None:
    """Write a page on which a person answers pairs, and saves a submission. It holds no answers."""
    count = ovt.write_quiz(data, out, pairs)
    click.echo(f"Wrote {out}. Score what it saves with: sgbench evaluate answers.json --data {data} --first {count}")
