"""Reading and writing our own scene-graph submissions."""

import gzip
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from leaderboard.outline import Outline
from leaderboard.scene_graphs.json_arrays import Named, Row, decode_image, rows_of, values_of
from leaderboard.scene_graphs.numbering import Numbering
from leaderboard.scene_graphs.predictions import Prediction
from leaderboard.scene_graphs.protocol import RECALL_CUTS, Task
from leaderboard.scene_graphs.source import Request, Source, json_jobs
from leaderboard.scene_graphs.truth import Truth
from leaderboard.submission import Header
from sgbase.errors import UserError
from sgbase.files import StrPath, atomic_writer
from sgbase.jsonio import decode
from vg_tools.graphs import MAX_OBJECTS, image_id


class _Image(Named, gc=False):
    relations: list[Row]
    boxes: list[Row] | None = None
    labels: list[float] | None = None
    scores: list[float] | None = None
    ng_relations: list[Row] | None = None


def open_submission(outline: Outline, request: Request) -> Source:
    """Open a submission whose top level has been decoded."""
    where, images = request.path, outline.images
    if not isinstance(images, list):
        raise UserError(f"{where}: `images` is missing, or is not a list")
    for name in ("task", "split"):
        if getattr(request.settings, name) not in (None, getattr(outline, name)):
            raise UserError(f"{where}: its `{name}` is {getattr(outline, name)}, which --{name} does not change")
    truth = request.truth(outline)
    claimed = outline.fingerprint
    if claimed is not None and claimed.strip().lower() not in (truth.fingerprint, truth.split_fingerprint):
        raise UserError(
            f"{where}: its `fingerprint` is {claimed[:80]}, but the {truth.split} split of {truth.dataset} has "
            f"{truth.split_fingerprint}: the predictions are for other data"
        )
    objects, predicates = (
        decode(getattr(outline, name), list[str] | None, f"{where}: `{name}`")  # type: ignore[arg-type]
        for name in ("objects", "predicates")
    )

    def read(place: int) -> Prediction:
        image = decode_image(images[place], _Image, place)
        return Prediction(
            image_id(image.id),
            rows_of(image.boxes or (), 4),
            values_of(image.labels or ()),
            values_of(image.scores or ()),
            rows_of(image.relations, 4),
            None if image.ng_relations is None else rows_of(image.ng_relations, 4),
        )

    numbering = Numbering.of(truth.vocabulary, objects, predicates)
    return Source("submission", outline, truth, numbering, json_jobs(images, where), read)


def encode_images(images: Iterable[Prediction], task: Task) -> bytes:
    """Checked images as entries of `images`, one a line, with only the fields that `task` takes."""
    entries = []
    for image in images:
        entry: dict[str, Any] = {"id": image.id}
        if task == "sgdet":
            entry["boxes"] = image.boxes.tolist()
        if task != "predcls":
            entry |= {"labels": image.labels.astype(np.int64).tolist(), "scores": image.scores.tolist()}
        entry |= {name: _listed(rows) for name, rows in _relation_lists(image).items()}
        entries.append(msgspec.json.encode(entry))
    return b",\n".join(entries)


def _relation_lists(image: Prediction) -> dict[str, np.ndarray]:
    """The image's relations as one plain list, unless no one list ranks both as they do and as `ng_relations` do."""
    if image.ng_relations is None or np.array_equal(image.ng_relations, image.relations):
        return {"relations": image.relations}
    constrained, unconstrained = constrained_relations(image.relations), _by_score(image.ng_relations)
    both = _first_of_each(_by_score(np.concatenate([unconstrained, constrained])), 3)
    seen = max(RECALL_CUTS)
    if np.array_equal(both[:seen], unconstrained[:seen]) and np.array_equal(_first_of_each(both, 2), constrained):
        return {"relations": both}
    return {"relations": image.relations, "ng_relations": image.ng_relations}


def constrained_relations(relations: np.ndarray) -> np.ndarray:
    """One image's, ranked, with only the best of each pair."""
    return _first_of_each(_by_score(relations), 2)


def _by_score(relations: np.ndarray) -> np.ndarray:
    return relations[np.argsort(-relations[:, 3], kind="stable")]


def _first_of_each(relations: np.ndarray, columns: int) -> np.ndarray:
    """The rows that are the first with their values in the leading `columns`."""
    keys = relations[:, :columns].astype(np.int64) @ MAX_OBJECTS ** np.arange(columns, dtype=np.int64)
    return relations[np.sort(np.unique(keys, return_index=True)[1])]


def _listed(relations: np.ndarray) -> list[tuple[int, int, int, float]]:
    subjects, objects, predicates = relations[:, :3].T.astype(np.int64).tolist()
    return list(zip(subjects, objects, predicates, relations[:, 3].tolist(), strict=True))


def write_submission(
    path: StrPath,
    task: Task,
    truth: Truth,
    batches: Iterable[bytes],
    method: str | None,
    provenance: dict[str, Any] | None,
) -> None:
    """Write `encode_images` batches as they come, gzipped if the name ends in `.gz`: all of them, or nothing."""
    header = Header(
        task=task,
        split=truth.split,
        method=method,
        dataset=truth.dataset,
        fingerprint=truth.split_fingerprint,
        pictures=truth.pictures,
        provenance=provenance,
    )
    zipped = Path(path).suffix == ".gz"
    with atomic_writer(path) as raw, gzip.GzipFile("", "wb", 4, raw, 0) if zipped else nullcontext(raw) as file:
        file.write(msgspec.json.encode(header).removesuffix(b"}") + b',"images":[')
        for place, batch in enumerate(filter(None, batches)):
            file.write((b",\n" if place else b"\n") + batch)
        file.write(b"\n]}\n")
