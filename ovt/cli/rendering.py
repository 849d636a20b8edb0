"""`ovt render`, and installing its default engine."""

from pathlib import Path
from typing import Any

import click

from ovt.cli.options import FOLDER, SPLIT, TwoNumbers
from ovt.engines import DEVICES, ENGINES
from ovt.engines.blender_install import PYTHON, install_blender
from ovt.folders import default_root
from ovt.presets import DATASET_PRESETS, PRESETS, Preset
from ovt.recipe import RECIPES, AnyRecipe
from sgbase.errors import UserError, needs_extra


@click.command()
@click.option("--dataset", type=click.Choice(list(RECIPES), case_sensitive=False), default="ovt", show_default=True)
@click.option("--patterns", multiple=True, help="`all`, or names and formulas separated by commas.  [default: all]")
@click.option("--pairs", type=int, help="Of all splits together.  [default: 150, or the preset's]")
@click.option("--preset", type=click.Choice(list(PRESETS), case_sensitive=False), help="A frozen recipe.")
@click.option("--split", type=SPLIT, help="Make this part alone.")
@click.option("--out", type=FOLDER, help="The dataset's folder.  [default: data/DATASET]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--objects", type=TwoNumbers("MIN-MAX", "-,:", single=True), help="At first.  [default: 6-8; or 4-6]")
@click.option("--camera-jitter", type=float, help="The camera's most shift on each axis.  [default: 0.5; or 1.5]")
@click.option("--camera-orbit", type=float, help="The most degrees that it circles either way.  [default: 0]")
@click.option("--light-jitter", type=float, help="The most that each light shifts on each axis.  [default: 1]")
@click.option("--size", type=TwoNumbers("WxH", "x*,\u00d7", single=True), help="[default: 320x240; or 256x256]")
@click.option("--engine", type=click.Choice(ENGINES, case_sensitive=False), default="blender", show_default=True)
@click.option("--samples", type=int, help="Samples a pixel.  [default: 4 with Blender; 8 or more with analytic]")
@click.option("--denoise/--no-denoise", default=None, help="Blender's denoiser.  [default: on]")
@click.option("--masks", is_flag=True, help="Also write a mask for each image.")
@click.option("--labels-only", is_flag=True, help="Write no images.")
@click.option("--workers", type=int, help="Images drawn at once.  [default: enough to fill the cores]")
@click.option("--device", type=click.Choice(DEVICES, case_sensitive=False), default="auto", show_default=True)
@click.option("--shard", type=TwoNumbers("I/N", "/"), help="Make share I of N, counted from 0.")
@click.option("--slurm", type=int, metavar="N", help="Run N shards as a Slurm array job, and wait for them.")
@click.option("--slurm-option", multiple=True, metavar="NAME=VALUE", help="For sbatch, such as time=60. Repeatable.")
def render(
    dataset: str,
    preset: str | None,
    out: Path | None,
    shard: tuple[int, int] | None,
    slurm: int | None,
    slurm_option: tuple[str, ...],
    **options: Any,
) -> None:
    """Make a dataset. Repeat the command to carry on after an interruption, or raise --pairs to extend it.

    Where an option has two defaults, the second is for --dataset multi-change.
    """
    if slurm is None and slurm_option:
        raise click.UsageError("--slurm-option goes with --slurm N")
    if slurm is not None and shard is not None:
        raise click.UsageError("--slurm runs every shard, so it cannot go with --shard")
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if given.get("patterns") == ("all",):
        del given["patterns"]
    choices = {name: given.pop(name) for name in RECIPES[dataset].__struct_fields__ if name in given}
    if foreign := [name for name in RECIPES["ovt"].__struct_fields__ if name in given]:
        raise UserError(f"--{foreign[0].replace('_', '-')} is for OVT, and not for {dataset}")
    if preset is None:
        recipe = RECIPES[dataset](**choices)
    else:
        recipe, pairs, _ = _unchanged_preset(dataset, preset, choices)
        given.setdefault("pairs", pairs)
    with needs_extra("render"):
        from ovt import rendering
        from ovt.plan import Plan

    plan, out = Plan(recipe=recipe, **given), out or default_root(dataset)
    if slurm is None:
        made = rendering.render(plan, out, shard=shard or (0, 1))
    else:
        with needs_extra("render"):
            from ovt.cluster import render_on_slurm

        made = render_on_slurm(plan, out, shards=slurm, options=dict(map(_sbatch_option, slurm_option)))
    click.echo(f"Made {made:,} pairs in {out}" if made else f"Nothing is left to make in {out}")


def _sbatch_option(text: str) -> tuple[str, str | bool]:
    """`cpus-per-task=4`, also with dashes in front or with submitit's underscores; or a bare `exclusive`."""
    name, equals, value = text.partition("=")
    return name.strip().removeprefix("--").replace("_", "-"), value if equals else True


def _unchanged_preset(dataset: str, name: str, choices: dict[str, Any]) -> Preset[AnyRecipe]:
    presets = DATASET_PRESETS[dataset]
    if name not in presets:
        raise UserError(f"{dataset} has no preset {name}: choose {' or '.join(presets)}")
    for option, value in choices.items():
        if getattr(RECIPES[dataset](**{option: value}), option) != getattr(presets[name].recipe, option):
            raise UserError(f"preset {name} is frozen, so --{option.replace('_', '-')} cannot change it")
    return presets[name]


@click.command("install-blender")
@click.option("--python", default=PYTHON, show_default=True, help="A version to find or download, or a program.")
def install(python: str) -> None:
    """Install Blender's module, bpy, with the older Python that it needs, inside this environment."""
    click.echo(f"Blender is in {install_blender(python)}")
