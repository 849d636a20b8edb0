"""`custom_prediction.json` with `custom_data_info.json`, which Tang's code base writes for a folder of photos."""

from pathlib import Path

import msgspec
import numpy as np

from leaderboard.scene_graphs.boxes import rescaled, resized
from leaderboard.scene_graphs.dense import pair_weights, with_dense
from leaderboard.scene_graphs.json_arrays import Row, rows_of, values_of
from leaderboard.scene_graphs.numbering import Numbering
from leaderboard.scene_graphs.predictions import Prediction, about_image
from leaderboard.scene_graphs.source import Request, Source, json_jobs
from leaderboard.scene_graphs.truth import UNSCORED
from sgbase.errors import UserError
from sgbase.jsonio import decode, read_json
from vg_tools.readers.reading import json_file

RESIZED = (600, 1000)
_INFO = "custom_data_info.json"


class _Info(msgspec.Struct):
    idx_to_files: list[str]
    ind_to_classes: list[str]  # the background first, in both
    ind_to_predicates: list[str]


class _Image(msgspec.Struct, gc=False):
    bbox: list[Row]
    bbox_labels: list[float]
    bbox_scores: list[float]
    rel_pairs: list[tuple[float, float]]
    rel_labels: list[float]
    rel_scores: list[float]
    rel_all_scores: list[list[float]] | None = None


def open_custom(text: bytes, request: Request) -> Source:
    """Open a JSON object with no `task` and no `images`. Its keys are photos' paths, or places in the info file."""
    where = Path(request.path)
    entries = decode(text, dict[str, msgspec.Raw], where)
    if not entries or b'"rel_pairs"' not in bytes(next(iter(entries.values()))):
        raise UserError(f"{where}: `task` is missing, and it is not a custom_prediction.json either")
    header, images = request.header("sgdet"), list(entries.values())
    if header.task != "sgdet":
        raise UserError(f"{where}: custom_prediction.json reorders its boxes, so it can be scored only as sgdet")
    info_path = json_file(where.parent, _INFO)
    info = read_json(info_path, _Info) if info_path else None
    photos = [_photo(key, info, where) for key in entries]
    truth, frame = request.truth(header), request.settings.resized or RESIZED
    names = (info.ind_to_classes[1:], info.ind_to_predicates[1:]) if info else (None, None)
    numbering = Numbering.of(truth.vocabulary, *names)

    def read(place: int) -> Prediction:
        number = truth.id_of_photo(photos[place])
        if (position := truth.position(number)) == UNSCORED:
            return Prediction(number)
        with about_image(number):
            image, size = decode(images[place], _Image, "bad field"), truth.graphs[position].size
            if not all(size):
                raise UserError("the data gives no size for it, so its boxes cannot leave the resized frame")
            boxes = rescaled(rows_of(image.bbox, 4), resized(size, *frame), size)
            objects = Prediction(number, boxes, values_of(image.bbox_labels), values_of(image.bbox_scores))
            return _with_relations(objects, image, len(numbering.predicates.names))

    notes = (
        f"Read as custom_prediction.json: boxes were rescaled from a short side of {frame[0]} and a long side of at "
        f"most {frame[1]}, and relations were ranked again by the whole triplet's score.",
        f"Classes were matched by name through {info_path}." if info else f"With no {_INFO}, class ids are the data's.",
    )
    advice = f"They were rescaled as for --resized {frame[0]} {frame[1]}: give the sides that the model was run with"
    return Source("custom_prediction.json", header, truth, numbering, json_jobs(images, where), read, notes, advice)


def _photo(key: str, info: _Info | None, where: Path) -> str:
    if not key.isdecimal():
        return key
    if info is None:
        raise UserError(f"{where}: its images are numbered, so {_INFO}, which names them, must lie beside it")
    if len(key) > 9 or int(key) >= len(info.idx_to_files):
        raise UserError(f"{where}: it has an image {key[:80]}, and {_INFO} lists only {len(info.idx_to_files):,} files")
    return info.idx_to_files[int(key)]


def _with_relations(objects: Prediction, image: _Image, predicates: int) -> Prediction:
    pairs, scores = rows_of(image.rel_pairs, 2), values_of(image.rel_scores)
    if not len(pairs) == len(scores) == len(image.rel_labels):
        raise UserError("rel_pairs, rel_labels and rel_scores differ in length")
    if image.rel_all_scores:
        if len(set(map(len, image.rel_all_scores))) > 1:
            raise UserError("the rows of rel_all_scores differ in length")
        return with_dense(objects, "sgdet", pairs, np.array(image.rel_all_scores), predicates)
    whole = pair_weights(pairs, objects.scores, scores) * scores
    return objects._replace(relations=np.column_stack([pairs, values_of(image.rel_labels), whole]))
