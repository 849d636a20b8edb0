"""The JSON format of PyPI's `sgbench` (Lorenz et al. 2024): classes from 0, and triplets ranked without scores."""

from typing import Annotated

import msgspec
import numpy as np

from leaderboard.outline import Outline
from leaderboard.scene_graphs.foreign.given_boxes import on_true_objects
from leaderboard.scene_graphs.json_arrays import Named, Row, decode_image, rows_of, values_of
from leaderboard.scene_graphs.numbering import Numbering
from leaderboard.scene_graphs.predictions import Prediction
from leaderboard.scene_graphs.source import Request, Source, json_jobs
from sgbase.errors import UserError
from sgbase.jsonio import decode
from vg_tools.graphs import image_id

_Triplet = tuple[float, float, float]


class _Object(msgspec.Struct, gc=False):
    bbox: Annotated[list[float], msgspec.Meta(min_length=4)]  # its own reader ignores any further entries
    category: float


class _Image(Named, gc=False):
    triplets: list[_Triplet]
    ng_triplets: list[_Triplet] | None = None
    annotation: list[_Object] | None = None  # what its code reads
    bboxes: tuple[Row, ...] = ()  # what its README describes
    categories: tuple[float, ...] = ()


def open_pypi(outline: Outline, request: Request) -> Source:
    """Open a file whose top level has been decoded. It is sgdet unless the settings say otherwise."""
    where, images = request.path, outline.images
    if decode(outline.version, int, f"{where}: `task` is missing, and `version`") != 1 or not isinstance(images, list):
        raise UserError(f"{where}: `task` is missing, and it is not version 1 of the format of PyPI's sgbench either")
    if request.settings.detection_map:
        raise UserError(f"{where}: mAP needs scores for the boxes, and the format of PyPI's sgbench has none")
    header = request.header("sgdet")
    truth = request.truth(header)

    def read(place: int) -> Prediction:
        image = decode_image(images[place], _Image, place)
        if image.annotation is None:
            boxes, labels = rows_of(image.bboxes, 4), values_of(image.categories)
        else:
            boxes = rows_of([tuple(entry.bbox[:4]) for entry in image.annotation], 4)
            labels = values_of([entry.category for entry in image.annotation])
        unconstrained = _ranked(image.ng_triplets) if image.ng_triplets else None
        found = Prediction(
            image_id(image.id), boxes, labels, np.ones(len(labels)), _ranked(image.triplets), unconstrained
        )
        return on_true_objects(found, truth, header.task)

    note = f"Read as {header.task} from the format of PyPI's sgbench, and scored by our protocol, not by its own."
    numbering = Numbering.of(truth.vocabulary, first=0)
    return Source("pypi-sgbench", header, truth, numbering, json_jobs(images, where), read, (note,))


def _ranked(triplets: list[_Triplet]) -> np.ndarray:
    return np.column_stack([rows_of(triplets, 3), np.arange(len(triplets), 0, -1)])
