"""The `baselines` command. Each subcommand imports what it needs, so that `--help` and `list` are instant."""

from pathlib import Path
from typing import Any

import click
import msgspec

import baselines
import sgbase
from baselines.catalog import MODELS, find_model
from baselines.settings import DEVICES
from leaderboard.scene_graphs.protocol import TASKS
from sgbase.console import Commands, note, print_table
from sgbase.errors import UserError, needs_extra

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
DATA = click.option("--data", type=click.Path(path_type=Path), help="The dataset.  [default: data/ovt or data/vg150]")
ENTITIES = click.option(
    "--entities",
    type=click.Path(path_type=Path),
    help="For scene graphs: a detector's run, or entity files.  [default: those of training, or runs/detector]",
)
RECIPE = click.option(
    "--recipe", default="small", show_default=True, help="small learns on two cores; paper needs a GPU."
)
STEPS = click.option("--steps", type=click.IntRange(min=1), help="The length of the schedule.  [default: the recipe's]")
SEED = click.option("--seed", type=int, default=0, show_default=True)
SET = click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="See `baselines list MODEL`.")
SPLIT = click.option("--split", type=click.Choice(("train", "val", "test")), default="test", show_default=True)
JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
DEVICE = click.option("--device", type=click.Choice(DEVICES), default="auto", show_default=True)


@click.group(cls=Commands)
@click.version_option(sgbase.__version__)
def main() -> None:
    """Train baseline models, and predict with them."""


@main.command("list")
@click.argument("model", required=False)
def list_models(model: str | None) -> None:
    """List the models, or the settings of MODEL's recipes."""
    if model is None:
        rows = [
            (
                f"{name}: {own.summary}",
                ", ".join(own.benchmarks),
                own.supervision,
                ", ".join(own.recipes),
                "yes" if own.weights else "no",
            )
            for name, own in MODELS.items()
        ]
        print_table("Models", ("Model", "Benchmark", "Supervision", "Recipes", "Weights ship"), rows)
        return
    recipes = find_model(model).recipes
    columns = [msgspec.structs.asdict(settings) for settings in recipes.values()]
    print_table(model, ("Setting", *recipes), [(name, *(str(own[name]) for own in columns)) for name in columns[0]])


def _settings(changes: tuple[str, ...], steps: int | None = None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for change in (*changes, *([f"steps={steps}"] if steps else [])):
        name, equals, value = (part.strip() for part in change.partition("="))
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, not {change!r}")
        if settings.setdefault(name.lower().replace("-", "_"), value) != value:
            raise UserError(f"{name} is set twice")
    return settings


@main.command()
@click.argument("model")
@DATA
@click.option("--out", type=FOLDER, help="The run's folder.  [default: runs/MODEL]")
@RECIPE
@STEPS
@SEED
@DEVICE
@SET
@ENTITIES
@click.option("--namer", type=FOLDER, help="A run whose namer gives the features, in place of a new one.")
def train(model: str, steps: int | None, changes: tuple[str, ...], **choices: Any) -> None:
    """Train MODEL on a train split. Repeat the command to resume."""
    with needs_extra("train"):
        baselines.train(model, settings=_settings(changes, steps), **choices)


@main.command()
@click.argument("run")
@DATA
@SPLIT
@click.option("--task", type=click.Choice(TASKS, case_sensitive=False), help="For scene graphs.  [default: predcls]")
@click.option("--out", type=FILE, default="preds.json", show_default=True, help="Gzipped if it ends in .gz.")
@click.option("--method", help="The name to record in the submission.  [default: the model and its recipe]")
@DEVICE
@SET
@ENTITIES
def predict(run: str, out: Path, changes: tuple[str, ...], **choices: Any) -> None:
    """Write a submission. RUN is a run's folder, or a model whose weights ship: state-reader or is-ggt."""
    with needs_extra("train"):
        baselines.predict(run, out=out, settings=_settings(changes), **choices)
    note(f"Wrote {out}")


@main.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@click.option("--run", default="state-reader", show_default=True, help="A run's folder, or a shipped model.")
@click.option("--out", type=FILE, default="explanation.png", show_default=True, help="The drawing, a PNG.")
@JSON
@DEVICE
def explain(before: Path, after: Path, out: Path, as_json: bool, **choices: Any) -> None:
    """Print the changes between two images, and draw them. The images should look like the run's dataset."""
    with needs_extra("train"):
        found = baselines.explain(before, after, out, **choices)
    click.echo(
        msgspec.json.encode(found).decode() if as_json else found if isinstance(found, str) else found.describe()
    )
    note(f"Drew {out}")


@main.command()
@click.argument("photo", type=FILE)
@click.option("--run", default="is-ggt", show_default=True, help="A run's folder, or the shipped model.")
@click.option("--detector", type=click.Path(path_type=Path), help="A detector's run.  [default: the run's, or DETR]")
@click.option("--top", type=click.IntRange(1, 100), default=10, show_default=True, help="The most relations to give.")
@click.option("--out", type=FILE, default="description.png", show_default=True, help="The drawing, a PNG.")
@JSON
@DEVICE
def describe(photo: Path, out: Path, as_json: bool, **choices: Any) -> None:
    """Print a scene graph of any photo, and draw it."""
    with needs_extra("train"):
        description = baselines.describe(photo, out, **choices)
    click.echo(msgspec.json.encode(description).decode() if as_json else description.text())
    note(f"Drew {out}")


@main.group()
def sweep() -> None:
    """The sweeps of IS-GGT's paper."""


@sweep.command()
@click.argument("run")
@DATA
@SPLIT
@click.option("--task", "tasks", type=click.Choice(TASKS, case_sensitive=False), multiple=True, help="Repeatable.")
@click.option("--keep", type=click.IntRange(min=1), multiple=True, help="A number of edges. Repeatable.")
@DEVICE
@ENTITIES
@JSON
def edges(run: str, as_json: bool, **choices: Any) -> None:
    """Table 3: recall against the number of edges kept, for each way of choosing them."""
    with needs_extra("train"):
        _print_rows("Edges kept", baselines.sweep_edges(run, **choices), as_json)


@sweep.command()
@DATA
@click.option("--out", type=FOLDER, default="runs/ablations", show_default=True, help="Holds a run for each row.")
@click.option("--glove", type=FILE, help="GloVe's text file.  [default: the recipe's vectors]")
@click.option("--numberbatch", type=FILE, help="Numberbatch's text file. Without it, its rows are left out.")
@RECIPE
@STEPS
@SEED
@SPLIT
@DEVICE
@SET
@ENTITIES
@JSON
def ablations(steps: int | None, changes: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Table 4: train and score each variant. Repeat the command to resume."""
    with needs_extra("train"):
        _print_rows("Ablations", baselines.sweep_ablations(settings=_settings(changes, steps), **choices), as_json)


def _print_rows(title: str, rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        click.echo(msgspec.json.encode(rows).decode())
    else:
        cells = [[f"{own:.1f}" if isinstance(own, float) else str(own) for own in row.values()] for row in rows]
        print_table(title, list(rows[0]), cells)
