"""The `sgbench` command. Each subcommand imports what it needs, so that `--help` is instant."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import leaderboard
import sgbase
from leaderboard.board import SUPERVISIONS
from leaderboard.captions import TOKENIZERS
from leaderboard.scene_graphs.protocol import TASKS
from leaderboard.scene_graphs.settings import Settings
from sgbase.console import Commands, note, print_table, printable
from sgbase.errors import UserError

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
INPUT = click.Path(exists=True, path_type=Path)
PREDICTIONS = click.argument("predictions", type=INPUT)
FIRST = click.option(
    "--first", type=click.IntRange(min=1), metavar="N", help="Score only the first N scenes or images."
)
ZERO_SHOT = click.option(
    "--zero-shot", type=FILE, help="Zero-shot triplets, as JSON or .pytorch.  [default: those not in train]"
)
MAP = click.option("--map", "detection_map", is_flag=True, help="For sgdet, also give the detector's mAP at IoU 0.5.")
TOKENIZER = click.option(
    "--tokenizer", type=click.Choice(tuple(TOKENIZERS), case_sensitive=False), help="For captions.  [default: none]"
)
JSON = click.option("--json", "json_path", type=FILE, help="Also write the result to this file.")
BOARD = click.option("--board", type=FOLDER, default="board", show_default=True, help="The board's folder.")


def _reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that say how to read a prediction file."""
    parameters = (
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
    """Score predictions for OVT, captions and scene graphs, and keep a leaderboard of them."""


@main.command()
@PREDICTIONS
@_reading_options
@FIRST
@ZERO_SHOT
@MAP
@TOKENIZER
@click.option("--intervals", is_flag=True, help="Also give bootstrap 95% intervals.")
@JSON
@click.option("--latex", type=FILE, help="Also write the metrics and their intervals as a LaTeX table.")
@click.option("--report", type=FILE, help="Also write an HTML page of the commonest errors and the worst cases.")
def evaluate(
    predictions: Path,
    data: Path | None,
    first: int | None,
    intervals: bool,
    json_path: Path | None,
    latex: Path | None,
    report: Path | None,
    tokenizer: str | None,
    **choices: Any,
) -> None:
    """Score a submission, and print its tables.

    For scene graphs, PREDICTIONS may also be an eval_results.pytorch, a custom_prediction.json, or in the format of
    PyPI's sgbench. For captions it may be a COCO result file, and --data a file of references.
    """
    _check_spared(
        json_path, [("predictions", predictions), ("references", data), ("zero-shot triplets", choices["zero_shot"])]
    )
    if latex and latex.suffix.lower() != ".tex":  # a slip would otherwise put a table in the place of data
        raise UserError(f"{latex} is to be a LaTeX table, so its name must end in .tex")
    result = leaderboard.evaluate(
        predictions,
        data,
        first=first,
        settings=Settings(**choices),
        intervals=intervals or bool(latex),
        report=report,
        tokenizer=tokenizer,
    )
    if json_path:
        result.save(json_path)
    if latex:
        leaderboard.write_latex(result, latex)
    if result.task == "ovt":
        from leaderboard.ovt.tables import print_tables
    elif result.task == "captions":
        from leaderboard.captions.tables import print_tables
    else:
        from leaderboard.scene_graphs.tables import print_tables
    print_tables(result)
    if result.intervals:
        rows = [
            (name, *(f"{own:.2f}" for own in (result.metrics[name], *ends))) for name, ends in result.intervals.items()
        ]
        print_table("95% intervals", ("Metric", "Score", "From", "To"), rows)
    for text in result.notes:
        click.echo(text)


def _check_spared(json_path: Path | None, inputs: list[tuple[str, Path | None]]) -> None:
    for name, path in inputs:
        if json_path and path and path.exists() and json_path.exists() and json_path.samefile(path):
            raise UserError(f"--json {json_path} would overwrite the {name}")


@main.command()
@click.argument("a", type=INPUT)
@click.argument("b", type=INPUT)
@_reading_options
@FIRST
@ZERO_SHOT
@TOKENIZER
@JSON
def compare(
    a: Path,
    b: Path,
    data: Path | None,
    first: int | None,
    json_path: Path | None,
    tokenizer: str | None,
    **choices: Any,
) -> None:
    """Give the paired difference A - B, its 95% interval, and the patterns or predicates that account for it."""
    from leaderboard.comparison import print_comparison
    from sgbase.jsonio import write_json

    _check_spared(
        json_path,
        [("predictions", a), ("predictions", b), ("references", data), ("zero-shot triplets", choices["zero_shot"])],
    )
    comparison = leaderboard.compare(a, b, data, first=first, settings=Settings(**choices), tokenizer=tokenizer)
    if json_path:
        write_json(json_path, comparison, indent=2)
    print_comparison(comparison)
    for text in comparison.notes:
        click.echo(text)


@main.command()
@PREDICTIONS
@_reading_options
@FIRST
@MAP
@TOKENIZER
@BOARD
@click.option("--method", help="The name that the board shows.  [default: the submission's]")
@click.option("--name", help="The entry's folder.  [default: made from the method]")
@click.option(
    "--supervision",
    type=click.Choice(tuple(SUPERVISIONS), case_sensitive=False),
    help="What it learned from.  [default: the submission's]",
)
def submit(
    predictions: Path,
    data: Path | None,
    board: Path,
    first: int | None,
    method: str | None,
    name: str | None,
    supervision: str | None,
    tokenizer: str | None,
    **choices: Any,
) -> None:
    """Score a submission, and file it on a board."""
    entry = leaderboard.submit(
        predictions,
        data,
        board,
        first=first,
        settings=Settings(**choices),
        method=method,
        name=name,
        supervision=supervision,
        tokenizer=tokenizer,
    )
    for text in entry.result.notes:
        note(text)
    click.echo(f"{entry.folder}: {entry.headline}")


@main.command()
@BOARD
@click.option("--data", type=INPUT, multiple=True, help="A dataset whose truth the board lacks. Repeatable.")
@click.option("--strict", is_flag=True, help="Also fail if an entry is unchecked.")
def verify(board: Path, data: tuple[Path, ...], strict: bool) -> None:
    """Score every entry of a board again, and fail on any difference."""
    states = Counter[str]()
    for folder, state, reason in leaderboard.verify(board, data):
        states[state] += 1
        click.echo(printable(f"{state:<9} {folder}{': ' * bool(reason)}{reason}"))
    summary = ", ".join(f"{states[state]:,} {state}" for state in ("verified", "unchecked", "failed"))
    if states["failed"] or (strict and states["unchecked"]):
        raise UserError(summary)
    click.echo(summary)


@main.command("board")
@BOARD
@click.option("--out", type=FOLDER, help="Also build a static site in this folder.")
@click.option("--published", is_flag=True, help="Also print the papers' tables, which the site always has.")
def show_board(board: Path, out: Path | None, published: bool) -> None:
    """Print a board's tables."""
    from leaderboard.board.formats import as_text
    from leaderboard.board.published import published_tables

    built = out and leaderboard.build_site(board, out)  # first, as a pager that closes ends the command
    for table in (*leaderboard.board_tables(board), *(published_tables() if published else ())):
        header, rows = table.rows()
        print_table(f"{table.title}\n{table.about}", header, (list(map(as_text, row)) for row in rows), left=2)
    if built:
        click.echo(f"Built {built}")


@main.command()
@PREDICTIONS
@_reading_options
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


@main.command()
@click.option("--data", type=FOLDER, help="A multi-change dataset.  [default: data/multi-change]")
@click.option("--out", type=FILE, required=True, help="The submission to write.")
def oracle(data: Path | None, out: Path) -> None:
    """Caption CLEVR-Multi-Change's test split with its true changes, to show what a perfect model would score."""
    from leaderboard.captions.oracle import write_oracle_submission

    write_oracle_submission(out, data)
    note(f"Wrote {out}")
