"""Checking that a dataset's files are whole, and that its labels are the ones that its recipe gives."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import msgspec

from ovt.dataset import AnySplit, open_split, open_splits
from ovt.folders import LABELS, read_lines
from ovt.generators import AnyPair, generate
from ovt.ordering import derive_graph, places
from ovt.png import png_size
from ovt.rendering import with_paths
from ovt.running.runner import Folder, shard_folders
from ovt.scene import Pair
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.threads import threaded_map, usable_cores

_MAX_WORKERS = 4  # more threads would only queue for the GIL


def find_problems(root: StrPath | None = None, advance: Callable[[int], None] = lambda _: None) -> Iterator[str]:
    """Yield a message for each damaged or unfinished folder, and for each bad pair. `advance` counts pairs checked."""
    for split in open_splits(root, open_split):
        folders = shard_folders({split.name: len(split)})
        results = threaded_map(partial(_folder_problems, split), folders, min(usable_cores(), _MAX_WORKERS))
        with closing(results):
            for folder, problems in zip(folders, results, strict=True):
                advance(len(folder.indices))
                yield from problems


def _folder_problems(split: AnySplit, folder: Folder) -> list[str]:
    try:
        pairs: list[AnyPair] = [split[index] for index in folder.indices]
    except UserError as error:
        return [str(error)]
    problems = []
    if (count := len(read_lines(split.root / folder.name))) > len(pairs):
        problems.append(f"{split.root / folder.name / LABELS} has {count} records, and should have {len(pairs)}")
    for index, pair in zip(folder.indices, pairs, strict=True):
        try:
            _check_pair(split, index, pair)
        except UserError as error:
            problems.append(f"{pair.id}: {error}")
    return problems


def _check_pair(split: AnySplit, index: int, pair: AnyPair) -> None:
    manifest = split.manifest
    if (
        isinstance(pair, Pair)
        and derive_graph(places(pair.before), places(pair.after)).canonical() != pair.graph.canonical()
    ):
        raise UserError("the graph does not follow from the two scenes")
    expected = generate(manifest.recipe, split.name, index, manifest.size)
    if manifest.engine:
        expected = with_paths(expected, split.name, index, manifest.engine.masks)
    for field, value in msgspec.structs.asdict(expected).items():
        if getattr(pair, field) != value:
            raise UserError(f"`{field}` is not what the manifest's recipe gives")
    for path in filter(None, (pair.before.image, pair.before.mask, pair.after.image, pair.after.mask)):
        if (size := png_size(split.path(path))) != manifest.size:
            raise UserError("{} is {}x{}, and should be {}x{}".format(path, *size, *manifest.size))
