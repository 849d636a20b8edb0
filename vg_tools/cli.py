"""The `vg-tools` command."""

from pathlib import Path

import click
import msgspec

from sgbase import __version__
from sgbase.console import Commands, note
from sgbase.files import data_root
from vg_tools import sources
from vg_tools.dataset import VAL_SIZE
from vg_tools.readers.reading import Options
from vg_tools.stats import print_long_tail, print_splits, summarise

_PATH = click.Path(path_type=Path)


@click.group(cls=Commands, context_settings={"show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Prepare and inspect Visual Genome and other scene-graph datasets."""


@main.command()
@click.argument("source", type=_PATH)
@click.option("--out", type=_PATH, help="The folder to write.  [default: data/NAME, such as data/vg150]")
@click.option("--photos", type=_PATH, multiple=True, help="A folder of photos, if not in SOURCE. May be repeated.")
@click.option("--fix-sizes", is_flag=True, help="Take image sizes from the photos, and not from the listing.")
@click.option("--val-size", type=click.IntRange(0), default=VAL_SIZE, help="HDF5 and raw: images in val.")
@click.option("--objects", type=click.IntRange(1), metavar="N", help="Raw: keep the N most frequent object names.")
@click.option("--predicates", type=click.IntRange(1), metavar="M", help="Raw: keep the M most frequent predicates.")
@click.option("--force", is_flag=True, help="Replace different prepared data in --out.")
def prepare(
    source: Path,
    out: Path | None,
    photos: tuple[Path, ...],
    fix_sizes: bool,
    val_size: int,
    objects: int | None,
    predicates: int | None,
    force: bool,
) -> None:
    """Turn SOURCE into one compact folder.

    SOURCE holds the VG150 HDF5 files, a COCO-style layout (RelTR, EGTR or SGG-Benchmark), VRD, or raw Visual Genome.
    """
    options = Options(photos, fix_sizes, val_size, objects, predicates)
    dataset, folder = sources.prepare(source, out, options, force=force)
    print_splits(summarise(dataset))
    note("\n".join((*dataset.notes, f"Wrote {folder}")))


@main.command()
@click.argument("data", type=_PATH, required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the object counts too.")
def stats(data: Path | None, as_json: bool) -> None:
    """Print split sizes, the long tail, and whether DATA (default data/vg150) is the canonical VG150."""
    summary = summarise(sources.load(data or data_root() / "vg150"))
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(summary)))
    else:
        print_long_tail(summary)
        print_splits(summary)
    for text in summary.notes:
        note(text)
