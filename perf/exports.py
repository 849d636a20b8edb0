"""Time and memory of `ovt export`: python -m perf.exports FOLDER [--pairs 150000] [--to coco]

FOLDER gets a stand-in dataset, which later runs reuse. Its labels are real. Its images are hard links to 200 real
renders, which saves an hour of rendering, and means that reads come from the cache. Writes are real.
"""

import itertools
import shutil
import sys
from pathlib import Path

import click
import msgspec

import ovt
from ovt.dataset import open_splits
from ovt.folders import LABELS, folder_name, folder_ranges
from ovt.manifest import MANIFEST, read_manifest
from ovt.rendering import with_paths
from perf.commands import peak_megabytes, seconds
from sgbase.jsonio import write_json

TARGETS = ("parquet", "coco", "prompts")


def stand_in(folder: Path, pairs: int) -> Path:
    root, labels, renders = folder / f"ovt-{pairs}", folder / "labels", folder / "renders"
    if (root / MANIFEST).exists():
        return root
    shutil.rmtree(root, ignore_errors=True)
    plan = ovt.Plan(pairs=pairs, labels_only=True)
    ovt.render(plan, labels)
    ovt.render(ovt.Plan(pairs=100, engine="analytic"), renders)
    images = itertools.cycle(sorted(renders.rglob("*.png")))
    for split in open_splits(labels):
        for indices in folder_ranges(plan.counts.get(split.name, 0)):
            records = [with_paths(split[index], split.name, index, masks=False) for index in indices]
            own = root / folder_name(split.name, indices.start)
            own.mkdir(parents=True)
            (own / LABELS).write_bytes(msgspec.json.Encoder().encode_lines(records))
            for record in records:
                for scene in (record.before, record.after):
                    (root / str(scene.image)).hardlink_to(next(images))
    write_json(root / MANIFEST, msgspec.structs.replace(read_manifest(renders), pairs=plan.counts))
    return root


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--pairs", default=150_000, show_default=True)
@click.option("--to", "targets", type=click.Choice(TARGETS), multiple=True, default=TARGETS)
@click.option("--measure", type=click.Choice(("time", "memory")), multiple=True, default=("time", "memory"))
def main(folder: Path, pairs: int, targets: tuple[str, ...], measure: tuple[str, ...]) -> None:
    root, out = stand_in(folder, pairs), folder / "export"
    for target, kind in itertools.product(targets, measure):
        command = [sys.executable, "-m", "ovt", "export", root, "--to", target, "--out", out]
        figure = f"{seconds(command):.1f} s" if kind == "time" else f"{peak_megabytes(command):,.0f} MB at peak"
        written = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
        print(f"{target}, {pairs:,} pairs: {figure}, {written / 1e9:.2f} GB written", flush=True)
        shutil.rmtree(out)


if __name__ == "__main__":
    main()
