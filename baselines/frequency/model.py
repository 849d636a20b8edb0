"""P(predicate | subject's class, object's class), with a background count of unrelated pairs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from baselines.frequency.settings import FrequencySettings
from baselines.scene_graphs.model import Relater, Relations, balanced
from baselines.scene_graphs.scenes import Needs, Scenes
from sgbase.errors import UserError
from vg_tools import SceneGraphs, ragged

_MAX_CELLS = 1 << 28


class FrequencyPrior(Relater):
    counts: Tensor  # (subject, object, predicate), each from 0

    def __init__(self, settings: FrequencySettings, objects: Sequence[str], predicates: Sequence[str]) -> None:
        super().__init__()
        self._settings, self.needs = settings, Needs(settings.max_entities)
        shape = len(objects) + 1, len(objects) + 1, len(predicates) + 1
        if np.prod(shape) > _MAX_CELLS:
            raise UserError(
                f"{len(objects):,} classes and {len(predicates):,} predicates need over {_MAX_CELLS:,} counts"
            )
        self.register_buffer("counts", torch.zeros(shape, dtype=torch.int32))

    def study(self, graphs: SceneGraphs) -> None:
        counts, classes = self.counts.numpy(), len(self.counts)
        np.add.at(counts, tuple(graphs.triplets().T), 1)
        members = np.zeros((len(graphs), classes))
        np.add.at(members, (ragged.owners(graphs.box_offsets), graphs.labels), 1)
        counts[..., 0] = members.T @ members - np.diag(members.sum(0))
        related = np.unique(np.column_stack(graphs.ends()), axis=0)
        np.subtract.at(counts[..., 0], tuple(graphs.labels[related[related[:, 0] != related[:, 1]]].T), 1)

    def relate(self, scenes: Scenes) -> Relations:
        edges = scenes.pairs.nonzero()
        subjects, objects = (scenes.labels[edges[:, 0], edges[:, end]] for end in (1, 2))
        totals = self.counts.sum((0, 1)).clamp(min=1).float()
        smoothed = self.counts[subjects, objects] + self._settings.smoothing * totals / totals[1:].sum()
        return Relations(edges, balanced(smoothed.log(), totals[1:], self._settings.balance), scenes.labels)
