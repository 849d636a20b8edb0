"""A model that relates entities."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from baselines.model import Learner
from baselines.scene_graphs.scenes import Needs, Scenes
from vg_tools import SceneGraphs


class Relations(NamedTuple):
    edges: Tensor  # (edges, 3) image, subject, object, in rising order
    probabilities: Tensor  # (edges, predicates)
    labels: Tensor  # (images, entities)


class Relater(Learner, ABC):
    needs: Needs

    @abstractmethod
    def study(self, graphs: SceneGraphs) -> None:
        """Count what is to be counted in the training images."""

    @abstractmethod
    def relate(self, scenes: Scenes) -> Relations: ...


def predicate_counts(graphs: SceneGraphs, predicates: int) -> Tensor:
    """(predicates,), each at least 1."""
    return torch.from_numpy(graphs.relations[:, 2] - 1).bincount(minlength=predicates).clamp(min=1).float()


def balanced(logits: Tensor, counts: Tensor, balance: float) -> Tensor:
    """From (edges, 1 + predicates) logits, the background's first, to (edges, predicates) probabilities.

    A right answer adds to mean recall in inverse proportion to its predicate's count, so each share is weighted by
    what it would add to R + `balance` * mR. The chance of any relation stays as it was.
    """
    related = 1 - logits.float().softmax(1)[:, :1]
    return related * (logits[:, 1:].float() + (balance * counts.mean() / counts).log1p()).softmax(1)
