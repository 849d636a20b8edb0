"""What the trainer asks of a model."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from baselines.settings import Settings

Tensors = dict[str, Tensor]
Batch = dict[str, Any]  # `INPUTS`, which go to `forward`, and whatever else the loss needs
INPUTS = "inputs"


class Learner(nn.Module):
    """`forward` gives `Tensors`, which go to `loss`."""

    def given(self, batch: Batch) -> tuple[Any, ...]:
        """What `forward` takes in training."""
        return (batch[INPUTS],)

    def loss(self, outputs: Tensors, batch: Batch) -> Tensors:
        """Terms to add up. Each is a mean over examples, so that processes that share a batch train as one does."""
        return outputs

    def earlier_stages(self) -> list["Stage"]:
        return []


class Stage(NamedTuple):
    """A part of a model that is trained first, by itself, and then frozen."""

    name: str
    part: Learner
    settings: Settings


def in_float32(outputs: Tensors) -> Tensors:
    return {name: value.float() if value.is_floating_point() else value for name, value in outputs.items()}
