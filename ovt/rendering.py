"""Rendering pairs, into a folder or as a stream of arrays."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ovt.engines import Engine, Picture, open_engine
from ovt.folders import MOMENTS, default_root, image_name
from ovt.generators import AnyPair, check_feasible, generate
from ovt.plan import Plan
from ovt.png import encode_png
from ovt.recipe import AnyRecipe, Recipe
from ovt.running.runner import check_disk_space, fill_folders, shard_folders
from ovt.scene import Size
from sgbase.console import note, progress_bar
from sgbase.files import StrPath
from sgbase.threads import threaded_map, usable_cores

_LABEL_BATCH = 50
_MAX_LABEL_WORKERS = 4  # more threads would only queue for the GIL


class RenderedPair(NamedTuple):
    labels: AnyPair
    before: Picture
    after: Picture


def render(plan: Plan, out: StrPath | None = None, *, shard: tuple[int, int] = (0, 1), quiet: bool = False) -> int:
    """Make the pairs of `plan` that the folder `out` lacks, and return their number. `shard` is (I, N), from 0."""
    root = default_root(plan.recipe.DATASET) if out is None else Path(out)
    folders = shard_folders(plan.counts, shard)
    check_feasible(plan.recipe)
    with ExitStack() as cleanup:
        if engine := plan.open_engine():
            cleanup.callback(engine.close)
        settings = engine.settings if engine else None
        plan.manifest(root, settings)
        remaining = {folder: count for folder in folders if (count := folder.remaining(root))}
        total, missing = sum(len(folder.indices) for folder in folders), sum(remaining.values())
        check_disk_space(root, missing * plan.bytes_per_pair())
        plan.claim(root, settings)
        workers = engine.workers if engine else plan.workers or min(usable_cores(), _MAX_LABEL_WORKERS)
        advance: Callable[[int], None] = _ignore
        if missing and not quiet:
            if engine:
                note(f"Engine: {engine.settings.name}. Device: {engine.device}. Workers: {workers}.")
            advance = cleanup.enter_context(progress_bar("Pairs", total, total - missing))
        make = partial(_make_record, plan, engine)
        fill_folders(root, list(remaining), make, workers=workers, batch=1 if engine else _LABEL_BATCH, advance=advance)
    return missing


def stream_pairs(
    recipe: AnyRecipe | None = None,
    split: str = "train",
    count: int | None = None,
    *,
    start: int = 0,
    step: int = 1,
    size: Size | None = None,
    engine: str = "analytic",
    samples: int | None = None,
    masks: bool = False,
    workers: int | None = None,
) -> Iterator[RenderedPair]:
    """Yield `count` rendered pairs, or endless ones, with no files. They equal those that `render` writes.

    Indices run from `start` by `step`, so that loader process i of n can take `start=i, step=n, workers=1`.
    """
    recipe = recipe or Recipe()
    plan = Plan(recipe=recipe, size=size or recipe.FRAME)
    drawer = open_engine(engine, size=plan.size, samples=samples, masks=masks, workers=workers)

    def make(index: int) -> RenderedPair:
        pair = generate(plan.recipe, split, index, plan.size)
        return RenderedPair(pair, drawer.draw(pair.before), drawer.draw(pair.after))

    with closing(drawer):
        yield from threaded_map(make, itertools.islice(itertools.count(start, step), count), drawer.workers)


def with_paths(pair: AnyPair, split: str, index: int, masks: bool) -> AnyPair:
    """The record of a pair that has images."""
    name = partial(image_name, split, index)
    scenes = {
        moment: replace(scene, image=name(moment), mask=name(f"{moment}_mask") if masks else None)
        for moment, scene in zip(MOMENTS, (pair.before, pair.after), strict=True)
    }
    return replace(pair, **scenes)


def _make_record(plan: Plan, engine: Engine | None, split: str, index: int) -> tuple[bytes, dict[str, bytes]]:
    pair = generate(plan.recipe, split, index, plan.size)
    files = {}
    if engine is not None:
        pair = with_paths(pair, split, index, plan.masks)
        for scene in (pair.before, pair.after):
            for path, pixels in zip((scene.image, scene.mask), engine.draw(scene), strict=True):
                if path is not None and pixels is not None:
                    files[path] = encode_png(pixels)
    return msgspec.json.encode(pair), files


def _ignore(_: int) -> None:
    pass
