"""The `sgbench` command. Each subcommand imports what it needs, so that `--help` is instant."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import sgbase
from leaderboard.scene_graphs.protocol import TASKS
from leaderboard.scene_graphs.settings import Settings
from sgbase.console import Commands, note
from sgbase.errors import UserError

FILE = click.Path(dir_okay=False, path_type=Path)


def _prediction_file(command: Callable[..., None]) -> Callable[..., None]:
    """The argument and the options that say how to read a prediction file."""
    parameters = (
        click.argument("predictions", type=click.Path(exists=True, path_type=Path)),
        click.option(
            "--data", type=click.Path(path_type=Path), help="The dataset.  [default: named by the submission]"
        ),
        click.option("--split", help="For a file that names no split.  [default: test]"),
        click.option("--task", type=click.Choice(TASKS, case_sensitive=False), help="For a file that names no task."),
        click.option(
            "--resized",
            type=click.IntRange(1, 100_000),
            nargs=2,
            metavar="SHORT LONG",
            help="The frame of the boxes in a custom_prediction.json.  [default: 600 1000]",
        ),
    )
    for parameter in reversed(parameters):
        command = parameter(command)
    return command


@click.group(cls=Commands)
@click.version_option(sgbase.__version__)
def main() -> None:
    """Score predictions for OVT and for scene graphs."""


@main.command()
@_prediction_file
@click.option("--first", type=click.IntRange(min=1), metavar="N", help="Score only the first N scenes or images.")
@click.option("--zero-shot", type=FILE, help="Zero-shot triplets, as JSON or .pytorch.  [default: those not in train]")
@click.option("--map", "detection_map", is_flag=True, help="For sgdet, also give the detector's mAP at IoU 0.5.")
@click.option("--json", "json_path", type=FILE, help="Also write the result to this file.")
def evaluate(predictions: Path, data: Path | None, first: int | None, json_path: Path | None, **choices: Any) -> None:
    """Score a submission, and print its tables.

    For scene graphs, PREDICTIONS may also be an eval_results.pytorch, a custom_prediction.json, or in the format of
    PyPI's sgbench.
    """
    from leaderboard import evaluation

    for name, path in (("predictions", predictions), ("zero-shot triplets", choices["zero_shot"])):
        if json_path and path and json_path.exists() and json_path.samefile(path):
            raise UserError(f"--json {json_path} would overwrite the {name}")
    result = evaluation.evaluate(predictions, data, first=first, settings=Settings(**choices))
    if json_path:
        result.save(json_path)
    if result.task == "ovt":
        from leaderboard.ovt.tables import print_tables
    else:
        from leaderboard.scene_graphs.tables import print_tables
    print_tables(result)
    for text in result.notes:
        click.echo(text)


@main.command()
@_prediction_file
@click.option("--out", type=FILE, required=True, help="The submission to write, gzipped if it ends in .gz.")
@click.option("--method", help="The model's name, to record in the submission.")
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
def convert(predictions: Path, data: Path | None, out: Path, method: str | None, force: bool, **choices: Any) -> None:
    """Turn another code base's scene-graph predictions into a submission.

    PREDICTIONS is an eval_results.pytorch, a custom_prediction.json, or in the format of PyPI's sgbench.
    """
    from leaderboard.scene_graphs import scoring

    note("\n".join(scoring.convert(predictions, out, data, settings=Settings(**choices), method=method, force=force)))


@main.command()
@click.option("--data", type=click.Path(path_type=Path), help="An OVT dataset.  [default: data/ovt]")
@click.option("--out", type=FILE, required=True, help="The submission to write.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def chance(data: Path | None, out: Path, seed: int) -> None:
    """Answer OVT's test split blindly, with graphs drawn from its train split."""
    from leaderboard.ovt.chance import write_chance_submission

    write_chance_submission(out, data, seed)
    note(f"Wrote {out}")
