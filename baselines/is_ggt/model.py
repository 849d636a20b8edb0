"""IS-GGT: the sampler proposes edges, the edge prior keeps the best of them, and the classifier names those."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor

from baselines.is_ggt.predicates import PredicateClassifier
from baselines.is_ggt.sampler import Sampler, edge_logits, hide_some
from baselines.is_ggt.settings import ISGGTSettings
from baselines.model import INPUTS, Batch, Stage, Tensors
from baselines.scene_graphs.model import Relater, Relations, balanced, predicate_counts
from baselines.scene_graphs.scenes import Needs, Scenes
from vg_tools import SceneGraphs


class ISGGT(Relater):
    counts: Tensor  # of each predicate in training

    def __init__(
        self,
        settings: ISGGTSettings,
        objects: Sequence[str],
        predicates: Sequence[str],
        detector: str | None,
        features: int,
        context: int,
        words: int,
    ) -> None:
        """`detector` names the one whose features it reads. The last three are widths, or 0 for none."""
        super().__init__()
        self.settings, self.needs = settings, Needs(settings.max_entities, features, context > 0)
        self.sampler = Sampler(settings, len(objects), self.needs)
        self.classifier = PredicateClassifier(settings, len(objects), len(predicates), features, context, words)
        self.register_buffer("counts", torch.ones(len(predicates)))

    def earlier_stages(self) -> list[Stage]:
        """The sampler is always trained, so that any run can predict with it or without."""
        return [Stage("sampler", self.sampler, self.settings.for_sampler())]

    def train(self, mode: bool = True) -> Self:
        super().train(mode).sampler.eval()
        return self

    def study(self, graphs: SceneGraphs) -> None:
        self.counts.copy_(predicate_counts(graphs, len(self.counts)))

    def forward(self, scenes: Scenes) -> Tensors:
        """It trains on the true edges, and on the others that the sampler proposes under teacher forcing."""
        rows = self.sampler(scenes)["rows"] if self.settings.graph_sampling else None
        chosen = self.choose_edges(scenes, rows, scenes.linked())
        hidden = scenes._replace(labels=hide_some(scenes.labels, self.settings.label_dropout))
        return {"logits": self.classifier(hidden, chosen.nonzero()), "chosen": chosen}

    def loss(self, outputs: Tensors, batch: Batch) -> Tensors:
        """A true relation weighs 1 on average, and an edge with none weighs as the commonest predicate does."""
        scenes, chosen, logs = batch[INPUTS], outputs["chosen"], outputs["logits"].log_softmax(1)
        weights = self.counts**-self.settings.class_weights
        weights = weights * self.counts.sum() / (weights * self.counts).sum()
        *ends, predicates = scenes.relations[chosen[scenes.relations[:, :3].unbind(1)]].unbind(1)
        rows = chosen.flatten().cumsum(0).view_as(chosen)[tuple(ends)] - 1
        named = logs.flatten().index_select(0, rows * logs.shape[1] + predicates) * weights[predicates - 1]
        unrelated = logs[:, 0] * ~scenes.linked()[chosen] * weights.min()
        return {"predicates": -named.sum() / len(chosen), "background": -unrelated.sum() / len(chosen)}

    def relate(self, scenes: Scenes) -> Relations:
        settings = self.settings
        sampled = self.sampler.sample(scenes) if settings.graph_sampling or settings.node_sampling else {}
        if settings.node_sampling:
            scenes = scenes._replace(labels=sampled["labels"].argmax(-1) + 1)
        edges = self.choose_edges(scenes, sampled["rows"] if settings.graph_sampling else None).nonzero()
        return Relations(edges, balanced(self.classifier(scenes, edges), self.counts, settings.balance), scenes.labels)

    def choose_edges(self, scenes: Scenes, rows: Tensor | None, forced: Tensor | None = None) -> Tensor:
        """(images, entities, entities): of the edges that pass the sampler, the best `max_edges` by the edge prior.

        The sampler's logits break ties. With no sampler every edge passes, and chance breaks them.
        """
        allowed, luck, scores = scenes.pairs, scenes.luck, scenes.scores
        if rows is None:
            ties = (luck[:, :, None] * 97 + luck[:, None] * 61).frac()
        else:
            ties = edge_logits(rows)
            allowed = allowed & (ties >= self.sampler.threshold)
        priority = (scores[:, :, None] * scores[:, None] * self.settings.edge_prior).sigmoid() * allowed
        priority = (priority if forced is None else priority + forced).flatten(1)
        order = ties.flatten(1).argsort(descending=True, stable=True)
        order = order.gather(1, priority.gather(1, order).argsort(descending=True, stable=True))
        best = torch.zeros_like(priority, dtype=torch.bool).scatter_(1, order[:, : self.settings.max_edges], True)
        return (best & (priority > 0)).view_as(allowed)
