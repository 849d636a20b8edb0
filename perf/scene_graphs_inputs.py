"""Generated stand-ins, at full size, for the files that the scene-graph timings read.

The real training split and real models' predictions cannot be shipped. These have the same layouts and counts, a
long tail of classes, and enough hits to exercise the matcher. Their scores mean nothing.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np

from vg_tools import SceneGraph, SceneGraphs, ragged, vg150
from vg_tools.dataset import VG150_SIZES

BOXES, RELATIONS = 80, 200
RAW_IMAGES, RAW_OBJECTS, RAW_RELATIONS = 108_077, 3_800_000, 2_300_000
_TRAIN_IMAGES = VG150_SIZES["train"] + VG150_SIZES["val"]


def long_tail(rng: np.random.Generator, classes: int, count: int) -> np.ndarray:
    weights = np.arange(1, classes + 1) ** -1.2
    return rng.choice(classes, count, p=weights / weights.sum()) + 1


def write_hdf5(folder: Path, test_images: int = VG150_SIZES["test"], train_images: int = _TRAIN_IMAGES) -> None:
    """VG150's three files, with about 12 objects and 7 relations an image."""
    rng = np.random.default_rng(0)
    images = train_images + test_images
    objects, relations = rng.integers(2, 23, images), rng.integers(1, 14, images)
    boxes, rows = ragged.offsets_of(objects), ragged.offsets_of(relations)
    room = np.repeat(objects, relations)
    subjects = rng.integers(0, room)
    ends = np.column_stack([subjects, (subjects + rng.integers(1, room)) % room])
    extent = rng.integers(30, 500, (boxes[-1], 2))
    centres = rng.integers(0, (1024, 768) - extent) + extent // 2
    folder.mkdir(parents=True, exist_ok=True)
    with h5py.File(folder / "VG-SGG.h5", "w") as file:
        file["split"] = np.where(np.arange(images) < train_images, 0, 2)
        file["img_to_first_box"], file["img_to_last_box"] = boxes[:-1], boxes[1:] - 1
        file["img_to_first_rel"], file["img_to_last_rel"] = rows[:-1], rows[1:] - 1
        file["labels"] = long_tail(rng, 150, boxes[-1])[:, None]
        file["boxes_1024"] = np.hstack([centres, extent]).astype(np.int32)
        file["relationships"] = (ends + np.repeat(boxes[:-1], relations)[:, None]).astype(np.int32)
        file["predicates"] = long_tail(rng, 50, rows[-1])[:, None]
    numbers = [{name: at for at, name in enumerate(names, 1)} for names in (vg150().objects, vg150().predicates)]
    (folder / "VG-SGG-dicts.json").write_text(json.dumps({"label_to_idx": numbers[0], "predicate_to_idx": numbers[1]}))
    listing = [{"image_id": 2_000_000 + number, "width": 500, "height": 375} for number in range(images)]
    (folder / "image_data.json").write_text(json.dumps(listing))


def detect(rng: np.random.Generator, graph: SceneGraph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """80 boxes with labels and scores: noisy copies of the true ones, which come first and then repeat."""
    source = np.arange(BOXES) % len(graph.labels)
    true = graph.boxes[source].astype(np.float64)
    boxes = np.maximum(true + rng.normal(0, 0.1, (BOXES, 4)) * np.tile(true[:, 2:] - true[:, :2], 2), 0)
    labels = np.where(rng.random(BOXES) < 0.6, graph.labels[source], rng.integers(1, 151, BOXES))
    return boxes.round(1), labels, rng.random(BOXES).round(4)


def sgdet_images(graphs: SceneGraphs, count: int = RELATIONS) -> Iterator[dict[str, Any]]:
    """One submission entry an image: 80 boxes and `count` ranked relations, some of them true."""
    rng = np.random.default_rng(1)
    for graph in graphs:
        boxes, labels, scores = detect(rng, graph)
        rows = np.column_stack([rng.integers(0, BOXES, (count, 2)), rng.integers(1, 51, count)])
        rows[rng.choice(count, len(graph.relations), replace=False)] = graph.relations[:count]
        ranked = np.sort(rng.random(count).round(8))[::-1]
        relations = list(zip(*rows.T.tolist(), ranked.tolist(), strict=True))
        yield {"id": graph.id, "boxes": boxes.tolist(), "labels": labels.tolist(), "scores": scores.tolist()} | {
            "relations": relations
        }


def dense_images(graphs: SceneGraphs, pairs: int) -> Iterator[dict[str, np.ndarray]]:
    """For each image, 80 boxes and 51 scores for each of its best `pairs`, under the names that Tang's code uses."""
    rng, every_pair = np.random.default_rng(3), np.argwhere(~np.eye(BOXES, dtype=bool))
    pool = rng.dirichlet([0.2] * 51, 2 * len(every_pair)).astype(np.float32)
    for graph in graphs:
        boxes, labels, scores = detect(rng, graph)
        chosen, dense = every_pair[rng.permutation(len(every_pair))[:pairs]], pool[rng.integers(0, len(pool), pairs)]
        order = np.argsort(-scores[chosen].prod(axis=1) * dense[:, 1:].max(axis=1))
        objects = {"bbox": boxes, "pred_labels": labels, "pred_scores": scores.astype(np.float32)}
        yield objects | {"rel_pair_idxs": chosen[order], "pred_rel_scores": dense[order]}


def write_list(path: Path, start: bytes, items: Iterable[Any], end: bytes) -> None:
    with path.open("wb") as file:
        file.write(start)
        for place, item in enumerate(items):
            file.write((b"," if place else b"") + msgspec.json.encode(item))
        file.write(end)


def write_sgdet(path: Path, graphs: SceneGraphs, relations: int = RELATIONS) -> None:
    start = b'{"format":1,"task":"sgdet","split":"test","method":"generated","images":['
    write_list(path, start, sgdet_images(graphs, relations), b"]}")


def write_for_pypi(truth: Path, predictions: Path, graphs: SceneGraphs) -> None:
    """The same truth and predictions in the formats of PyPI's sgbench, whose classes start at 0."""

    def true(graph: SceneGraph) -> dict[str, Any]:
        objects = zip(graph.boxes.tolist(), graph.labels.tolist(), strict=True)
        annotations = [{"bbox": box, "category_id": label - 1} for box, label in objects]
        return {"image_id": graph.id, "annotations": annotations, "relations": (graph.relations - (0, 0, 1)).tolist()}

    def predicted(image: dict[str, Any]) -> dict[str, Any]:
        objects = zip(image["boxes"], image["labels"], strict=True)
        annotation = [{"bbox": box, "category": label - 1} for box, label in objects]
        return {
            "id": image["id"],
            "annotation": annotation,
            "triplets": [(s, o, p - 1) for s, o, p, _ in image["relations"]],
        }

    header = msgspec.json.encode({"predicate_classes": vg150().predicates, "test_image_ids": graphs.ids})
    write_list(truth, header[:-1] + b',"data":[', map(true, graphs), b"]}")
    write_list(predictions, b'{"version":1,"images":[', map(predicted, sgdet_images(graphs)), b"]}")


def write_raw(folder: Path, images: int = RAW_IMAGES) -> None:
    """Raw Visual Genome's three files, with as many objects and relationships an image as release 1.2 has."""
    rng = np.random.default_rng(2)
    things, links = RAW_OBJECTS * images // RAW_IMAGES, RAW_RELATIONS * images // RAW_IMAGES
    nouns = [*vg150().objects, *(f"thing {number}" for number in range(75_000))]
    verbs = [*(name.upper() for name in vg150().predicates), *(f"doing {number}" for number in range(40_000))]
    objects = ragged.offsets_of(rng.multinomial(things - images, rng.dirichlet([3] * images)) + 1)
    relations = ragged.offsets_of(rng.multinomial(links, rng.dirichlet([2] * images)))
    names, predicates = long_tail(rng, len(nouns), things) - 1, long_tail(rng, len(verbs), links) - 1
    extent = rng.integers(5, 250, (things, 2))
    boxes = np.hstack([rng.integers(0, (500, 375) - extent), extent])

    def thing(number: int) -> dict[str, Any]:
        x, y, w, h = boxes[number].tolist()
        name = nouns[names[number]]
        return {"object_id": number, "x": x, "y": y, "w": w, "h": h, "names": [name], "synsets": [f"{name}.n.01"]}

    def related(image: int) -> Iterator[dict[str, Any]]:
        rows = range(*relations[image : image + 2])
        ends = rng.integers(objects[image], objects[image + 1], (len(rows), 2)).tolist()
        for row, (subject, target) in zip(rows, ends, strict=True):
            about = {"relationship_id": row, "predicate": verbs[predicates[row]], "synsets": ["along.r.01"]}
            yield about | {"subject": thing(subject), "object": thing(target)}

    folder.mkdir(parents=True, exist_ok=True)
    for name, fields in {
        "image_data": lambda image: {"width": 500, "height": 375},
        "objects": lambda image: {"objects": [thing(number) for number in range(*objects[image : image + 2])]},
        "relationships": lambda image: {"relationships": list(related(image))},
    }.items():
        write_list(folder / f"{name}.json", b"[", ({"image_id": i + 1} | fields(i) for i in range(images)), b"]")
