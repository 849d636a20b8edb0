"""VRD (Lu et al. 2016): `annotations_{train,test}.json`, `objects.json` and `predicates.json`."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from sgbase.jsonio import decode, read_json
from vg_tools.dataset import SPLITS
from vg_tools.graphs import SceneGraph, SceneGraphs, image_id
from vg_tools.readers.reading import Options, Reading, Side, json_file, needed_file
from vg_tools.vocabulary import Vocabulary

_Class = Annotated[int, msgspec.Meta(ge=0, lt=2**30)]


class _Object(msgspec.Struct, frozen=True, gc=False):
    category: _Class
    bbox: tuple[float, float, float, float]  # ymin, ymax, xmin, xmax


class _Relation(msgspec.Struct, gc=False):
    subject: _Object
    object: _Object
    predicate: _Class


class _Size(msgspec.Struct):
    width: Side
    height: Side


def annotation_files(folder: Path) -> dict[str, Path]:
    """The annotation file of each split that has one."""
    return {name: path for name in SPLITS if (path := json_file(folder, f"annotations_{name}.json"))}


def read(folder: Path, options: Options) -> Reading:
    """Read VRD. An image's id is its file name; sizes come from `<split>_image_metadata.json`, if it is there."""
    names = (read_json(needed_file(folder, name), tuple[str, ...]) for name in ("objects.json", "predicates.json"))
    splits = {}
    for name, path in annotation_files(folder).items():
        images = read_json(path, dict[str, msgspec.Raw])
        metadata = json_file(folder, f"{name}_image_metadata.json")
        listed = read_json(metadata, dict[str, _Size]) if metadata else {}
        sizes = [(size.width, size.height) if (size := listed.get(file)) else (0, 0) for file in images]
        graphs = [
            _graph(file, size, decode(images[file], list[_Relation], f"{path}: image {file}"))
            for file, size in zip(images, options.settled(list(images), sizes).tolist(), strict=True)
        ]
        splits[name] = SceneGraphs.of(graphs)
    return Reading(Vocabulary(*names), splits)


def _graph(file: str, size: tuple[int, int], relations: list[_Relation]) -> SceneGraph:
    """VRD lists no objects: equal (class, box) pairs are one, numbered as they first appear, subject before object."""
    places: dict[_Object, int] = {}
    rows = [
        (places.setdefault(row.subject, len(places)), places.setdefault(row.object, len(places)), row.predicate + 1)
        for row in relations
    ]
    boxes = np.array([entry.bbox for entry in places]).reshape(-1, 4)[:, [2, 0, 3, 1]]
    labels = np.array([entry.category + 1 for entry in places], np.int32)
    return SceneGraph(image_id(file), file, size, boxes, labels, np.array(rows, np.int32))
