"""`ovt export`."""

from pathlib import Path

import click

import ovt
from ovt.cli.options import FOLDER, takes_dataset
from ovt.manifest import EXPORT_SUMMARY
from sgbase.console import note
from sgbase.errors import needs_extra
from sgbase.jsonio import read_json

_TARGET = click.Choice(("parquet", "coco", "prompts"), case_sensitive=False)


@click.command()
@takes_dataset
@click.option("--to", "target", type=_TARGET, required=True, help="The form to write.")
@click.option("--out", type=FOLDER, help="A new folder.  [default: beside the dataset, such as data/ovt-coco]")
@click.option("--pairs", type=int, help="Only the first pairs, divided 4:1 as by `ovt render`.  [default: all]")
@click.option("--examples", type=int, help="Solved train pairs, for prompts.  [default: one of each pattern]")
def export(data: Path, target: str, out: Path | None, pairs: int | None, examples: int | None) -> None:
    """Copy a dataset into a form that other tools read.

    \b
    parquet  shards with embedded images, for Hugging Face `datasets`
    coco     every image as a scene graph, in RelTR's COCO-style layout
    prompts  a prompt, examples and test questions, for vision-language models
    """
    if examples is not None and target != "prompts":
        raise click.UsageError("--examples goes with --to prompts")
    with needs_extra("render"):
        from ovt.exports.destination import Summary

        write = getattr(ovt, f"export_{target}")
    folder = write(data, out, pairs=pairs, **({} if examples is None else {"examples": examples}))
    summary = read_json(folder / EXPORT_SUMMARY, Summary)
    if left_out := summary.counts.get("left_out"):
        note(f"Images left out because they have no relation: {left_out:,}")
    if target == "prompts" and "train" not in summary.source.pairs:
        note("The dataset has no train split, so there are no examples.")
    counts = " and ".join(f"{part.pairs:,} {name}" for name, part in summary.splits.items())
    click.echo(f"Exported {counts} pairs to {folder} ({summary.bytes / 1e6:,.1f} MB)")
