"""The `sgbench` command. Each subcommand imports what it needs, so that `--help` is instant."""

from pathlib import Path

import click

import sgbase
from sgbase.console import Commands, note
from sgbase.errors import UserError

FILE = click.Path(dir_okay=False, path_type=Path)


@click.group(cls=Commands)
@click.version_option(sgbase.__version__)
def main() -> None:
    """Score predictions for OVT and for scene graphs."""


@main.command()
@click.argument("predictions", type=click.Path(exists=True, path_type=Path))
@click.option("--data", type=click.Path(path_type=Path), help="The dataset.  [default: named by the submission]")
@click.option("--first", type=click.IntRange(min=1), metavar="N", help="Score only the first N OVT scenes.")
@click.option("--json", "json_path", type=FILE, help="Also write the result to this file.")
def evaluate(predictions: Path, data: Path | None, first: int | None, json_path: Path | None) -> None:
    """Score a submission, and print its tables."""
    from leaderboard import evaluation
    from leaderboard.ovt.tables import print_tables

    if json_path and json_path.exists() and json_path.samefile(predictions):
        raise UserError(f"--json {json_path} would overwrite the predictions")
    result = evaluation.evaluate(predictions, data, first=first)
    if json_path:
        result.save(json_path)
    print_tables(result)
    for text in result.notes:
        click.echo(text)


@main.command()
@click.option("--data", type=click.Path(path_type=Path), help="An OVT dataset.  [default: data/ovt]")
@click.option("--out", type=FILE, required=True, help="The submission to write.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def chance(data: Path | None, out: Path, seed: int) -> None:
    """Answer OVT's test split blindly, with graphs drawn from its train split."""
    from leaderboard.ovt.chance import write_chance_submission

    write_chance_submission(out, data, seed)
    note(f"Wrote {out}")
