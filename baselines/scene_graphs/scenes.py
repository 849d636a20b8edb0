"""Images' entities as padded batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from baselines.model import INPUTS, Batch
from baselines.scene_graphs.datasets import Part
from baselines.scene_graphs.entities import Entities, EntityFiles, Kind
from leaderboard.scene_graphs.boxes import iou
from leaderboard.scene_graphs.protocol import MIN_IOU
from vg_tools import SceneGraph

NO_RELATIONS = np.empty((0, 3), np.int64)

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93, 1], np.uint64)


class Scenes(NamedTuple):
    """Entities stand surest first, and padding has score -1. Shapes start (images, entities)."""

    boxes: Tensor  # as shares of the photo's width and height
    labels: Tensor  # 0 is an unknown class
    scores: Tensor
    features: Tensor
    places: Tensor  # among the entities as they were given
    luck: Tensor  # from 0 to 1, a hash of the box
    context: Tensor  # (images, tokens, width)
    relations: Tensor  # (rows, 4) image, subject, object, predicate. Empty unless training

    @property
    def present(self) -> Tensor:
        return self.scores >= 0

    @property
    def pairs(self) -> Tensor:
        """(images, entities, entities): whether both are there, and differ."""
        present = self.present
        return present[:, :, None] & present[:, None] & ~torch.eye(present.shape[1], device=present.device).bool()

    def to(self, device: torch.device) -> "Scenes":
        return Scenes(*(own.to(device) for own in self))

    def linked(self) -> Tensor:
        """(images, entities, entities): whether a relation runs from the one to the other."""
        links = torch.zeros_like(self.pairs)
        links[self.relations[:, :3].unbind(1)] = True
        return links


class Sight(NamedTuple):
    """What a model is given of one image."""

    entities: Entities
    size: tuple[int, int]  # or zeros
    context: np.ndarray = np.empty((0, 0), np.float16)
    relations: np.ndarray = NO_RELATIONS  # among `entities`


def collate(sights: Sequence[Sight], most: int, width: int) -> Scenes:
    """Keeps each image's `most` surest entities. `width` is that of the features.

    Ties go by a hash, never by the given order: annotators list a relation's two ends together.
    """
    shape = len(sights), max(min(max(len(own.entities.labels) for own in sights), most), 2)
    boxes, features = np.zeros((*shape, 4), np.float32), np.zeros((*shape, width), np.float16)
    (labels, places), (scores, luck) = np.zeros((2, *shape), np.int64), np.full((2, *shape), -1, np.float32)
    relations = []
    for image, (entities, size, _, rows) in enumerate(sights):
        drawn = _luck(entities)
        order = np.lexsort((drawn, -entities.scores))[:most]
        if kept := len(order):
            frame = size if all(size) else entities.boxes[:, 2:].max(0).clip(1)
            boxes[image, :kept] = entities.boxes[order] / np.tile(frame, 2)
            features[image, :kept] = entities.features[order, :width]
            labels[image, :kept], scores[image, :kept] = entities.labels[order], entities.scores[order]
            places[image, :kept], luck[image, :kept] = order, drawn[order]
        slots = np.full(len(drawn), -1)
        slots[order] = range(kept)
        own = np.column_stack([np.full(len(rows), image), slots[rows[:, :2]], rows[:, 2]])
        relations.append(own[(own >= 0).all(1) & (own[:, 1] != own[:, 2])])
    context = np.stack([own.context for own in sights])
    arrays = boxes, labels, scores, features, places, luck, context, np.unique(np.concatenate(relations), axis=0)
    return Scenes(*map(torch.from_numpy, arrays))


def _luck(entities: Entities) -> np.ndarray:
    whole = np.column_stack([entities.boxes.clip(0, 1e9) * 16, entities.labels]).astype(np.uint64)
    mixed = whole @ _MIXERS
    mixed = (mixed ^ mixed >> np.uint64(32)) * _MIXERS[0]
    return (mixed >> np.uint64(40)) / (1 << 24)


def matched_relations(entities: Entities, graph: SceneGraph) -> np.ndarray:
    """The true relations, between every two detections that match their ends by label and overlap."""
    overlaps = iou(entities.boxes.T[:, :, None], graph.boxes.T[:, None])
    matches = (overlaps >= MIN_IOU) & (entities.labels[:, None] == graph.labels)
    subjects, objects, rows = (matches[:, None, graph.relations[:, 0]] & matches[:, graph.relations[:, 1]]).nonzero()
    return np.column_stack([subjects, objects, graph.relations[rows, 2]])


@dataclass(frozen=True)
class Needs:
    """What a model reads."""

    entities: int  # at most
    features: int = 0  # their width
    context: bool = False

    def kinds(self, tasks: Sequence[str]) -> list[Kind]:
        wanted: dict[Kind, bool] = {
            "detected": "sgdet" in tasks,
            "true": "sgcls" in tasks or ("predcls" in tasks and self.features > 0),
            "context": self.context,
        }
        return [kind for kind, needed in wanted.items() if needed]


@dataclass(frozen=True)
class SceneReader:
    """Example n is image n // len(tasks), as one of `tasks` gives it. Relations are read only if `teaching`."""

    part: Part
    tasks: Sequence[str]
    needs: Needs
    files: EntityFiles | None
    teaching: bool = False

    def __call__(self, examples: Sequence[int]) -> Batch:
        sights = [self._sight(*divmod(example, len(self.tasks))) for example in examples]
        return {INPUTS: collate(sights, self.needs.entities, self.needs.features)}

    def entities(self, graph: SceneGraph, task: str, features: bool) -> Entities:
        found = Entities(graph.boxes, graph.labels, np.ones(len(graph.labels), np.float32), graph.boxes[:, :0])
        if self.files is None or (task == "predcls" and not features):
            return found
        seen = self.files.get("detected" if task == "sgdet" else "true", self.part.split, graph.id, features)
        return found._replace(features=seen.features) if task == "predcls" else seen

    def _sight(self, image: int, view: int) -> Sight:
        graph, task = self.part.graphs[image], self.tasks[view]
        sight = Sight(self.entities(graph, task, self.needs.features > 0), graph.size)
        if self.files and self.needs.context:
            sight = sight._replace(context=self.files.context(self.part.split, graph.id))
        if not self.teaching:
            return sight
        return sight._replace(
            relations=matched_relations(sight.entities, graph) if task == "sgdet" else graph.relations
        )
