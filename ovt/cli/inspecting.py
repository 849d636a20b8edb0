"""The commands that look at patterns and datasets."""

from pathlib import Path

import click

from ovt.cli.options import SPLIT, takes_dataset
from ovt.dataset import MultiChangeSplit, Split, open_split, open_splits
from ovt.manifest import read_manifest
from ovt.patterns import parse_pattern, pattern_names
from ovt.presets import preset_name
from ovt.stats import PAPER, Means, multi_change_means, split_stats
from sgbase.console import print_table, progress_bar
from sgbase.errors import UserError, needs_extra

_PROBLEMS_SHOWN = 20


@click.command()
@click.argument("names", nargs=-1)
def patterns(names: tuple[str, ...]) -> None:
    """List the 15 patterns, or draw your own: `a-c+b-c` says that a and b both precede c."""
    click.echo(f"{'Name':<18}{'Changes':>7}{'Layers':>8}   {'Formula':<18}Order")
    for name in pattern_names(names or "all"):
        pattern = parse_pattern(name)
        start = f"{name:<18}{pattern.changes:>7}{pattern.layers:>8}   {pattern.formula:<17} "
        click.echo("\n" + start + f"\n{'':<{len(start)}}".join(pattern.drawing()))


@click.command()
@takes_dataset
def stats(data: Path) -> None:
    """Print the dataset's statistics. OVT's stand beside the paper's Table 1."""
    if read_manifest(data).dataset != Split.RECIPE.DATASET:
        _print_multi_change_stats(open_splits(data, MultiChangeSplit))
        return
    splits = open_splits(data, Split)
    found = {split.name: split_stats(split) for split in splits}
    rows = [(f"This dataset, {name}", own.means) for name, own in found.items()]
    rows += [(f"Paper, {name} (as published)", means) for name, means in PAPER.items()]
    cells = [(label, f"{means.pairs:,}", *(f"{value:.2f}" for value in means[1:])) for label, means in rows]
    print_table("Means per pair", ("", *map(str.title, Means._fields)), cells)
    shares = [
        (name, *(f"{own.patterns[name]:,}" for own in found.values())) for name in splits[0].manifest.recipe.patterns
    ]
    print_table("Pairs by pattern", ("Pattern", *map(str.title, found)), shares)
    for name, own in found.items():
        click.echo(f"Fingerprint of {name}: {own.fingerprint} ({preset_name(own.fingerprint) or 'no preset'})")


def _print_multi_change_stats(splits: list[MultiChangeSplit]) -> None:
    rows = []
    for split in splits:
        means, found = multi_change_means(split), split.fingerprint()
        rows.append(
            (
                split.name,
                f"{len(split):,}",
                *(f"{own:.2f}" for own in means.values()),
                found,
                preset_name(found) or "none",
            )
        )
    print_table("Means per pair", ("Split", "Pairs", *map(str.title, means), "Fingerprint", "Preset"), rows)


@click.command()
@takes_dataset
def verify(data: Path) -> None:
    """Check that every file is whole, and that every label follows from the scenes and the recipe."""
    with needs_extra("render"):
        from ovt.verification import find_problems

    total = sum(map(len, open_splits(data, open_split)))
    with progress_bar("Checked", total) as advance:
        problems = list(find_problems(data, advance))
    for problem in problems[:_PROBLEMS_SHOWN]:
        click.echo(problem)
    if problems:
        raise UserError(
            f"{len(problems):,} {'problems' if problems[1:] else 'problem'} in {data}. To mend a damaged pair, delete "
            "the labels.jsonl in its folder, and repeat the `ovt render` command"
        )
    click.echo(f"{data}: all {total:,} pairs are whole and consistent")


@click.command()
@takes_dataset
@click.option("--split", type=SPLIT, help="[default: train, if it is there]")
@click.option("--count", type=int, default=15, show_default=True, help="The number of pairs.")
@click.option("--start", type=int, default=0, show_default=True, help="The first pair's index.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="sheet.png", show_default=True)
def sheet(data: Path, split: str | None, count: int, start: int, out: Path) -> None:
    """Draw pairs beside their graphs or captions, in one PNG."""
    from ovt.sheet import write_sheet

    write_sheet(open_split(data, split) if split else open_splits(data, open_split)[0], out, count, start)
    click.echo(f"Wrote {out}")
