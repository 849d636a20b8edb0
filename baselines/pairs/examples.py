"""A train split as batches of a model's inputs and targets, cached on disk where that pays and fits."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from baselines.course import Batches, Read, read_ahead
from baselines.model import INPUTS, Tensors
from baselines.pairs.images import image_paths, read_pairs
from baselines.pairs.model import PairLearner
from ovt.dataset import AnySplit
from ovt.folders import FOLDER_SIZE, LABELS, folder_name, folder_ranges
from sgbase.console import note, progress_bar
from sgbase.files import atomic_writer, data_root
from sgbase.threads import in_chunks

_DISK_SHARE = 0.5  # the most that a cache takes of the free space
_CHUNK = 50  # pairs prepared at once

_Kinds = dict[str, tuple[torch.dtype, torch.Size, int]]  # each field's type, shape and bytes, for one pair


class Examples:
    """The first `count` pairs of a split. A batch is the same whether or not it comes from the cache."""

    def __init__(self, model: PairLearner, split: AnySplit, count: int) -> None:
        self._model, self._split = model, split
        self._folders = folder_ranges(count)
        self._files = [data_root() / "cache" / f"{self._key(indices)}.rows" for indices in self._folders]
        self._cached = False
        self._read: Read = partial(_read_pairs, split, model.targets)
        self._kinds = {name: (own.dtype, own.shape[1:], own.nbytes) for name, own in self.batch([0]).items()}
        self._row_bytes = sum(size for _, _, size in self._kinds.values())

    def fill_cache(self, workers: int = 0) -> None:
        """Write a file for each folder of pairs that has none, if they all fit."""
        missing = self._missing()
        pairs = sum(len(indices) for indices, _ in missing)
        folder = self._files[0].parent
        folder.mkdir(parents=True, exist_ok=True)
        size = f"{pairs * self._row_bytes / 1e9:,.1f} GB"
        if pairs * self._row_bytes > _DISK_SHARE * shutil.disk_usage(folder).free:
            note(f"A cache would take {size}, over half of the free space in {folder}, so there is none.")
        elif missing:
            note(f"Caching {size} of inputs in {folder}, which can be deleted between runs.")
            chunks = [in_chunks(indices, _CHUNK) for indices, _ in missing]
            with progress_bar("Caching", pairs) as advance, closing(self.batches(chain(*chunks), workers)) as batches:
                for own, (_, path) in zip(chunks, missing, strict=True):
                    with atomic_writer(path) as file:
                        for chunk, batch in zip(own, batches, strict=False):
                            file.write(np.hstack([_as_bytes(field.cpu()) for field in batch.values()]).data)
                            advance(len(chunk))

    def use_cache(self) -> None:
        """Read from the cache from now on, if it is whole."""
        if not self._missing():
            self._cached, self._read = True, partial(_read_rows, self._files, self._kinds)

    def batch(self, indices: Sequence[int]) -> Tensors:
        return self._prepared(self._read(indices))

    def batches(self, lists: Iterable[Sequence[int]], workers: int = 0) -> Batches:
        return read_ahead(self._read, lists, workers, self._prepared)

    def _prepared(self, read: Tensors) -> Tensors:
        return read if self._cached else {**read, INPUTS: self._model.prepare(read[INPUTS])}

    def _missing(self) -> list[tuple[range, Path]]:
        return [
            (indices, path)
            for indices, path in zip(self._folders, self._files, strict=True)
            if not path.exists() or path.stat().st_size != len(indices) * self._row_bytes
        ]

    def _key(self, indices: range) -> str:
        """Changes with the model's frozen part, the labels, and any image file's size or time."""
        self._split[indices[-1]]  # an unfinished folder is an error that says so
        labels = self._split.root / folder_name(self._split.name, indices.start) / LABELS
        stats = map(os.stat, (path for index in indices for path in image_paths(self._split, index)))
        description = (self._model.cache_key, [(own.st_size, own.st_mtime_ns) for own in stats])
        return hashlib.sha256(repr(description).encode() + labels.read_bytes()).hexdigest()[:32]


def _read_pairs(split: AnySplit, targets: Callable[[Any], dict[str, np.ndarray]], indices: Sequence[int]) -> Tensors:
    rows = [targets(split[index]) for index in indices]
    fields = {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}
    return {INPUTS: read_pairs(split, indices), **fields}


def _read_rows(files: list[Path], kinds: _Kinds, indices: Sequence[int]) -> Tensors:
    """Reading, and not mapping, keeps the files out of this process's memory."""
    batch = {name: torch.empty((len(indices), *shape), dtype=dtype) for name, (dtype, shape, _) in kinds.items()}
    fields = [_as_bytes(own) for own in batch.values()]
    row_bytes = sum(field.shape[1] for field in fields)
    for row, index in enumerate(indices):
        with files[index // FOLDER_SIZE].open("rb") as file:
            file.seek(index % FOLDER_SIZE * row_bytes)
            for field in fields:
                file.readinto(field[row])
    return batch


def _as_bytes(tensor: torch.Tensor) -> np.ndarray:
    """(pairs, bytes), sharing memory with a contiguous tensor."""
    return tensor.reshape(len(tensor), -1).contiguous().view(torch.uint8).numpy()
