"""Writing an `eval_results.pytorch` without torch, one image in memory at a time, for timings and tests."""

import io
import pickle
import sys
import zipfile
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from vg_tools import SceneGraph


def _named(module: str, name: str) -> Any:
    """An empty class that pickles under another library's name."""
    return type(name, (), {"__module__": module})


_BOX_LIST = _named("maskrcnn_benchmark.structures.bounding_box", "BoxList")
_REBUILD = _named("torch._utils", "_rebuild_tensor_v2")
_FLOATS, _LONGS = _named("torch", "FloatStorage"), _named("torch", "LongStorage")
_MODULES = {
    "torch": SimpleNamespace(FloatStorage=_FLOATS, LongStorage=_LONGS),
    "torch._utils": SimpleNamespace(_rebuild_tensor_v2=_REBUILD),
    "maskrcnn_benchmark": SimpleNamespace(),
    _BOX_LIST.__module__: SimpleNamespace(BoxList=_BOX_LIST),
}


class _Storage(NamedTuple):
    kind: type
    key: str
    length: int


class _Tensor:
    def __init__(self, archive: zipfile.ZipFile, values: np.ndarray) -> None:
        kind, stored = (_FLOATS, "<f4") if values.dtype.kind == "f" else (_LONGS, "<i8")
        self.storage, self.shape = _Storage(kind, str(len(archive.filelist)), values.size), values.shape
        archive.writestr(f"archive/data/{self.storage.key}", values.astype(stored).tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _REBUILD, (self.storage, 0, self.shape, (*self.shape[1:], 1), False, OrderedDict())


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        return ("storage", value.kind, value.key, "cpu", value.length) if isinstance(value, _Storage) else None


def write_eval_results(path: Path, images: Iterable[tuple[SceneGraph, dict[str, np.ndarray]]]) -> None:
    """Write each true graph with its prediction, which holds `bbox` and the `extra_fields`."""

    def box_list(size: tuple[int, int], bbox: np.ndarray, **fields: np.ndarray) -> Any:
        boxes = _BOX_LIST()
        boxes.bbox, boxes.size, boxes.mode = _Tensor(archive, bbox), size, "xyxy"
        boxes.extra_fields = {name: _Tensor(archive, values) for name, values in fields.items()}
        return boxes

    contents: dict[str, list[Any]] = {"groundtruths": [], "predictions": []}
    with zipfile.ZipFile(path, "w") as archive:
        for graph, prediction in images:
            truth = box_list(graph.size, graph.boxes, labels=graph.labels, relation_tuple=graph.relations)
            contents["groundtruths"].append(truth)
            contents["predictions"].append(box_list(graph.size, **prediction))
        structure = io.BytesIO()
        with mock.patch.dict(sys.modules, _MODULES):
            _Pickler(structure, 2).dump(contents)
        archive.writestr("archive/data.pkl", structure.getvalue())
        archive.writestr("archive/version", "3\n")
