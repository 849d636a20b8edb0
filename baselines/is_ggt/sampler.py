"""The generative graph transformer: it visits entities, surest first, and emits each one's adjacency row."""

import math
from collections.abc import Iterable
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.attention import Layer, attend_causally, attend_to_cache
from baselines.is_ggt.layers import BOX_MEASURES, PAIR_MEASURES, entity_inputs, pair_measures
from baselines.is_ggt.settings import ISGGTSettings
from baselines.model import INPUTS, Batch, Learner, Tensors
from baselines.scene_graphs.scenes import Needs, Scenes

_ADJACENCY_SHARE = 0.75
_POINTER_WIDTH = 64


class Sampler(Learner):
    threshold: Tensor  # the paper's gamma, as a logit
    positions: Tensor

    def __init__(self, settings: ISGGTSettings, classes: int, needs: Needs) -> None:
        super().__init__()
        self._settings, self.needs = settings, Needs(needs.entities, needs.features)
        width, slots = settings.width, settings.max_entities
        self.entity = nn.Sequential(
            nn.Linear(needs.features + BOX_MEASURES + 1, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.label = nn.Embedding(classes + 1, width)
        nn.init.normal_(self.label.weight, std=0.3)
        self.previous = nn.Linear(slots, width, bias=False)
        self.layers = nn.ModuleList(
            Layer(settings.width, settings.heads, settings.dropout) for _ in range(settings.sampler_layers)
        )
        self.hidden = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.namer = nn.Linear(width, classes)
        self.pointer = _Pointer(width) if settings.rows == "pointer" else None
        self.slots = nn.Identity() if self.pointer else nn.Linear(width, slots)
        angles = torch.arange(slots)[:, None] * torch.logspace(0, -4, width // 2 + 1)[:-1]
        self.register_buffer("positions", torch.cat([angles.sin(), angles.cos()], 1) / 2, persistent=False)
        self.register_buffer("threshold", torch.tensor(-math.inf))

    def forward(self, scenes: Scenes) -> Tensors:
        """With teacher forcing: each entity is given the true row of the one before it."""
        return self.decode(scenes, self._true_rows(scenes))

    def decode(self, scenes: Scenes, rows: Tensor) -> Tensors:
        """Every entity's `rows` and `labels` logits at once, given (images, entities, entities) rows."""
        items = self._tokens(scenes) + self._embed_rows(functional.pad(rows.float(), (0, 0, 1, -1)))
        for layer in self.layers:
            items = layer(items, attend_causally)
        hidden = self.hidden(items)
        return {"rows": self._rows(hidden, hidden, scenes.boxes, scenes.boxes), "labels": self.namer(hidden)}

    def sample(self, scenes: Scenes) -> Tensors:
        """`decode`'s outputs, with each entity given the likeliest row of the one before it.

        All images take each step together, and a step computes one token, as keys and values are kept.
        """
        tokens, visible = self._tokens(scenes), self._visible(scenes)
        images, count, width = tokens.shape
        caches = [cast(Layer, layer).new_cache(images, count) for layer in self.layers]
        hidden, logits = tokens.new_zeros(images, count, width), tokens.new_zeros(images, count, count).float()
        row = torch.zeros_like(logits[:, :1])
        for step in range(count):
            here, so_far = slice(step, step + 1), slice(step + 1)
            items = tokens[:, here] + self._embed_rows(row)
            for layer, cache in zip(self.layers, caches, strict=True):
                items = layer(items, partial(attend_to_cache, cache, step))
            hidden[:, here] = self.hidden(items)
            own = self._rows(hidden[:, here], hidden[:, so_far], scenes.boxes[:, here], scenes.boxes[:, so_far])
            logits[:, here, : own.shape[2]] = own[..., :count]
            row = ((logits[:, here] > 0) & visible[:, here]).float()
        return {"rows": logits, "labels": self.namer(hidden)}

    def loss(self, outputs: Tensors, batch: Batch) -> Tensors:
        scenes: Scenes = batch[INPUTS]
        visible, present, count = self._visible(scenes), scenes.present, scenes.labels.shape[1]
        sizes = present.sum(1).clamp(min=1)
        truth = self._true_rows(scenes).float()
        edges = functional.binary_cross_entropy_with_logits(outputs["rows"][..., :count], truth, reduction="none")
        labels = functional.cross_entropy(
            outputs["labels"].transpose(1, 2), scenes.labels - 1, reduction="none", ignore_index=-1
        )
        return {
            "adjacency": _ADJACENCY_SHARE * ((edges * visible).sum((1, 2)) / sizes**2).mean(),
            "labels": (1 - _ADJACENCY_SHARE) * (labels.sum(1) / sizes).mean(),
        }

    def calibrate(self, batches: Iterable[Scenes]) -> None:
        """Set the threshold as high as keeps `edge_recall` of these images' related pairs."""
        logits = [edge_logits(self.sample(scenes)["rows"])[scenes.linked()] for scenes in batches]
        if len(found := torch.cat([self.threshold.new_empty(0), *logits]).sort(descending=True).values):
            self.threshold.copy_(found[max(math.ceil(self._settings.edge_recall * len(found)) - 1, 0)])

    def _tokens(self, scenes: Scenes) -> Tensor:
        labels = hide_some(scenes.labels, self._settings.label_dropout * self.training)
        inputs = torch.cat([entity_inputs(scenes), scenes.scores[..., None]], -1)
        return self.entity(inputs) + self.label(labels) + self.positions[: labels.shape[1]]

    def _embed_rows(self, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.previous.weight[:, : rows.shape[-1]])

    def _rows(self, hidden: Tensor, others: Tensor, boxes: Tensor, other_boxes: Tensor) -> Tensor:
        return self.pointer(hidden, others, boxes, other_boxes) if self.pointer else self.slots(hidden)

    def _visible(self, scenes: Scenes) -> Tensor:
        """The entries that a row holds. A pointer reaches only the entities that have been visited."""
        return scenes.pairs.tril() if self.pointer else scenes.pairs

    def _true_rows(self, scenes: Scenes) -> Tensor:
        links = scenes.linked()
        return (links | links.transpose(1, 2)) & self._visible(scenes)


class _Pointer(nn.Module):
    """Scores an entity against each other one, from both their states and their boxes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own, self.other = nn.Linear(width, _POINTER_WIDTH), nn.Linear(width, _POINTER_WIDTH)
        self.measures = nn.Linear(PAIR_MEASURES, _POINTER_WIDTH)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(_POINTER_WIDTH, _POINTER_WIDTH), nn.ReLU(), nn.Linear(_POINTER_WIDTH, 1)
        )

    def forward(self, hidden: Tensor, others: Tensor, boxes: Tensor, other_boxes: Tensor) -> Tensor:
        measures = self.measures(pair_measures(boxes[:, :, None], other_boxes[:, None]))
        return self.score(self.own(hidden)[:, :, None] + self.other(others)[:, None] + measures)[..., 0]


def edge_logits(rows: Tensor) -> Tensor:
    """Symmetric. Two entities are joined by the later one's row, which alone has seen both."""
    lower = rows[..., : rows.shape[1]].float().tril(-1)
    return lower + lower.transpose(1, 2)


def hide_some(labels: Tensor, share: float) -> Tensor:
    return labels * (torch.rand(labels.shape, device=labels.device) >= share) if share else labels
