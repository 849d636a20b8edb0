"""A scene graph of any photo."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from baselines.scene_graphs.datasets import check_names
from baselines.scene_graphs.description import Description, Relation, Thing, draw
from baselines.scene_graphs.detr import Detr
from baselines.scene_graphs.entities import Entities
from baselines.scene_graphs.scenes import Sight, collate
from baselines.scene_graphs.supply import check_detector, detector_name
from baselines.trained import Trained, check_not_input
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.pictures import in_rgb, opened
from vg_tools.vocabulary import name_key, numbering

_LEAST_SCORES = {"detr": 0.8, "own": 0.3}
_MOST_OBJECTS = 20
_LEAST_RELATION = 0.05
# Other vocabularies' words for COCO's classes, likeliest first.
_SYNONYMS = {
    "backpack": ["bag"],
    "bicycle": ["bike"],
    "cell phone": ["phone"],
    "couch": ["sofa"],
    "dining table": ["table"],
    "fire hydrant": ["hydrant"],
    "handbag": ["bag"],
    "potted plant": ["plant"],
    "skis": ["ski"],
    "sports ball": ["ball"],
    "teddy bear": ["bear"],
    "tennis racket": ["racket"],
    "tv": ["monitor", "screen"],
    "wine glass": ["glass", "cup"],
}


def describe(
    photo: StrPath,
    out: StrPath | None = None,
    *,
    run: StrPath = "is-ggt",
    detector: StrPath | None = None,
    top: int = 10,
    device: str = "auto",
) -> Description:
    """The objects of a photo, and the `top` likeliest relations. With `out`, also draws them, as a PNG.

    Objects come from `detector`, or from the one that the run was trained with, or else from pretrained DETR.
    """
    with opened(photo) as file:
        picture = in_rgb(ImageOps.exif_transpose(file))
    # Balancing buys mean recall with rare words. A reader wants the likeliest one.
    model = Trained(run, device, {"balance": 0})
    model.expect("is-ggt", "frequency")
    if out is not None:
        check_not_input(out, photo, model.path)
    needs = model.model.needs
    detector = detector or (model.record.entities if needs.features else None)
    entities, names = _own_entities(picture, model, Path(detector)) if detector else _detr_entities(picture, model)
    sight = Sight(entities, picture.size)
    if needs.context:
        sight = sight._replace(context=Detr(model.device).context(picture))
    scenes = collate([sight], needs.entities, needs.features)
    with model.inferring():
        edges, probabilities, _ = model.model.relate(scenes.to(model.device))
    pairs = scenes.places[0].numpy()[edges[:, 1:].cpu().numpy()]
    best, predicates = (own.cpu().numpy() for own in probabilities.max(1))
    scores = best * entities.scores[pairs].prod(1)
    relations: dict[frozenset[int], Relation] = {}
    for row in np.argsort(-scores, kind="stable")[: int((scores >= _LEAST_RELATION).sum())]:
        (first, second), word = pairs[row].tolist(), model.record.shape["predicates"][predicates[row]]
        relations.setdefault(frozenset((first, second)), Relation(first, word, second, float(scores[row])))
    things = list(map(Thing, names, entities.boxes.tolist(), entities.scores.tolist()))
    description = Description(things, list(relations.values())[:top])
    if out is not None:
        draw(description, picture, out)
    return description


def _detr_entities(picture: Image.Image, model: Trained) -> tuple[Entities, list[str]]:
    """A class that the model's vocabulary lacks keeps its name, and is related as an unknown one."""
    boxes, names, scores = (own[:_MOST_OBJECTS] for own in Detr(model.device).detect(picture, _LEAST_SCORES["detr"]))
    known = numbering(model.record.shape["objects"])
    choices = ([name_key(name), *_SYNONYMS.get(name, ())] for name in names)
    labels = [next((known[word] for word in words if word in known), 0) for words in choices]
    corners = np.asarray(boxes)
    return Entities(corners, np.array(labels, np.int64), np.asarray(scores), corners[:, :0]), list(names)


def _own_entities(picture: Image.Image, model: Trained, path: Path) -> tuple[Entities, list[str]]:
    try:
        detector = Trained(path, model.device.type)
    except UserError as error:
        raise UserError(f"a photo needs a detector's run, which --detector names: {error}") from error
    detector.expect("detector")
    objects = model.record.shape["objects"]
    check_names(detector.record.shape["objects"], objects, "objects", path, model.path)
    check_detector(model, detector_name(detector), path)
    with detector.inferring():
        found = detector.model.entities([picture], [np.empty((0, 4), np.float32)])[0][0]
    count = min(int((found.scores >= _LEAST_SCORES["own"]).sum()), _MOST_OBJECTS)
    return Entities(*(own[:count] for own in found)), [objects[label - 1] for label in found.labels[:count]]
