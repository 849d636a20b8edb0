"""The dataset that an export reads."""

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from ovt.dataset import Split, open_splits
from ovt.folders import FOLDER_SIZE
from ovt.recipe import Recipe
from ovt.scene import Pair
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.threads import threaded_map

Advance = Callable[[int], None]  # takes the number of pairs newly done

_READERS = 1  # more would only queue for the GIL
_BATCH_PIXELS = 50 * 320 * 240
_SIZE_SAMPLES = 50
_RECORD_BYTES = 4000
_PNG_END = b"IEND\xaeB`\x82"


class StoredPair(NamedTuple):
    labels: Pair
    files: dict[str, bytes]  # PNG files, by their path in the dataset


def open_source(data: StrPath | None, pairs: int | None) -> dict[str, Split]:
    """A dataset's splits by name, cut to what `ovt render --pairs` would make. They must have images."""
    splits = {split.name: split for split in open_splits(data, Split)}
    whole = next(iter(splits.values()))
    if whole.manifest.engine is None:
        raise UserError(f"{whole.root} has labels only, and an export needs images. Render it into another folder")
    if pairs is None:
        return splits
    counts = {name: count for name, count in Recipe.split_sizes(max(pairs, 0)).items() if count and name in splits}
    if not counts:
        raise UserError(f"{pairs} pairs, divided 4:1, leave nothing of {whole.root} to export")
    return {name: Split(whole.root, name, count) for name, count in counts.items()}


def estimated_bytes(split: Split, *, masks: bool = False) -> int:
    """The disk space that a copy takes, from a sample of the files, with a tenth to spare."""
    sample = [split[index] for index in range(0, min(len(split), FOLDER_SIZE), FOLDER_SIZE // _SIZE_SAMPLES)]
    total = sum(len(_read_png(split, path)) for pair in sample for path in _paths(pair, masks))
    return int(1.1 * len(split) * (total / len(sample) + _RECORD_BYTES))


def stored_pairs(split: Split, advance: Advance, *, masks: bool = False) -> Iterator[StoredPair]:
    """Yield every pair with its files, which a thread reads a little ahead."""
    width, height = split.manifest.size
    size, records = max(_BATCH_PIXELS // (width * height), 1), iter(split)
    batches = iter(lambda: list(itertools.islice(records, size)), [])
    with closing(threaded_map(partial(_read_batch, split, masks), batches, _READERS)) as results:
        for batch in results:
            advance(len(batch))
            yield from batch


def _read_batch(split: Split, masks: bool, pairs: Sequence[Pair]) -> list[StoredPair]:
    return [StoredPair(pair, {path: _read_png(split, path) for path in _paths(pair, masks)}) for pair in pairs]


def _paths(pair: Pair, masks: bool) -> list[str]:
    wanted = [pair.before.image, pair.after.image, *((pair.before.mask, pair.after.mask) if masks else ())]
    if None in wanted:
        raise UserError(f"the record of {pair.id} lacks a file's name. `ovt verify` checks the dataset")
    return list(filter(None, wanted))


def _read_png(split: Split, relative: str) -> bytes:
    """Checks the size in the header and the closing chunk, which costs nothing. `ovt verify` checks the checksums."""
    path = split.path(relative)
    try:
        data = path.read_bytes()
    except FileNotFoundError as error:
        raise UserError(f"{path} is missing. `ovt verify` checks the dataset") from error
    if data[12:24] != struct.pack(">4s2I", b"IHDR", *split.manifest.size) or not data.endswith(_PNG_END):
        raise UserError(f"{path} is not a whole PNG file of the dataset's size. `ovt verify` checks the dataset")
    return data
