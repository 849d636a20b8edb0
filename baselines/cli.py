"""The `baselines` command. Each subcommand imports what it needs, so that `--help` and `list` are instant."""

from pathlib import Path
from typing import Any

import click
import msgspec

import sgbase
from baselines.catalog import MODELS, find_model
from baselines.settings import DEVICES
from ovt.recipe import SPLITS
from sgbase.console import Commands, note, print_table
from sgbase.errors import UserError, needs_extra

FILE = click.Path(dir_okay=False, path_type=Path)
DATA = click.option("--data", type=click.Path(path_type=Path), help="An OVT dataset.  [default: data/ovt]")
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
            (f"{name}: {own.summary}", own.supervision, ", ".join(own.recipes), "yes" if own.weights else "no")
            for name, own in MODELS.items()
        ]
        print_table("Models", ("Model", "Supervision", "Recipes", "Weights ship"), rows)
        return
    recipes = find_model(model).recipes
    columns = [msgspec.structs.asdict(settings) for settings in recipes.values()]
    print_table(model, ("Setting", *recipes), [(name, *(str(own[name]) for own in columns)) for name in columns[0]])


@main.command()
@click.argument("model")
@DATA
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The run's folder.  [default: runs/MODEL]"
)
@click.option("--recipe", default="small", show_default=True, help="small learns on two cores; paper needs a GPU.")
@click.option("--steps", type=click.IntRange(min=1), help="The length of the schedule.  [default: the recipe's]")
@click.option("--seed", type=int, default=0, show_default=True)
@DEVICE
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="See `baselines list MODEL`.")
def train(model: str, out: Path | None, steps: int | None, changes: tuple[str, ...], **choices: Any) -> None:
    """Train MODEL on a train split. Repeat the command to resume."""
    settings: dict[str, object] = {}
    for change in (*changes, *([f"steps={steps}"] if steps else [])):
        name, equals, value = (part.strip() for part in change.partition("="))
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, not {change!r}")
        if settings.setdefault(name.lower().replace("-", "_"), value) != value:
            raise UserError(f"{name} is set twice")
    with needs_extra("train"):
        from baselines import training

        training.train(model, out=out, settings=settings, **choices)


@main.command()
@click.argument("run")
@DATA
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--out", type=FILE, default="preds.json", show_default=True, help="Gzipped if it ends in .gz.")
@click.option("--method", help="The name to record in the submission.  [default: the model and its recipe]")
@DEVICE
def predict(run: str, out: Path, **choices: Any) -> None:
    """Write a submission. RUN is a run's folder, or a model whose weights ship: state-reader."""
    with needs_extra("train"):
        from baselines import prediction

        prediction.predict(run, out=out, **choices)
    note(f"Wrote {out}")


@main.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@click.option("--run", default="state-reader", show_default=True, help="A run's folder, or a shipped model.")
@click.option("--out", type=FILE, default="explanation.png", show_default=True, help="The drawing, a PNG.")
@click.option("--json", "as_json", is_flag=True, help="Print the graph as in a submission.")
@DEVICE
def explain(before: Path, after: Path, out: Path, as_json: bool, **choices: Any) -> None:
    """Print the changes between two images, and draw them. The images should look like OVT's."""
    with needs_extra("train"):
        from baselines import prediction

        graph = prediction.explain(before, after, out, **choices)
    click.echo(msgspec.json.encode(graph).decode() if as_json else graph.describe())
    note(f"Drew {out}")
