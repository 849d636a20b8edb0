"""The optimisers of a run, and their learning rate."""

import math
from typing import Any

import torch
from torch import Tensor, nn, optim

from baselines.hardware import choose_precision
from baselines.settings import Settings

_NARROWEST_MATRIX = 64  # narrower ones are heads or embeddings
_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)  # of x, x**3 and x**5. Five rounds of it take a singular value close to 1


class Muon(optim.Optimizer):
    """Jordan et al.'s Muon, with steps the size of AdamW's.

    torch's own always computes in bfloat16, which takes seconds a step on a CPU that only emulates it.
    """

    def __init__(self, matrices: list[nn.Parameter], weight_decay: float, precision: str = "auto") -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self._type = getattr(torch, choose_precision(precision, matrices[0].device.type))

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in (own for own in group["params"] if own.grad is not None):
            if not (state := self.state[matrix]):
                state["momentum_buffer"] = torch.zeros_like(matrix)
            ahead = matrix.grad.lerp(state["momentum_buffer"].lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            matrix *= 1 - group["lr"] * group["weight_decay"]
            matrix.sub_(_flattened(ahead.to(self._type)), alpha=0.2 * math.sqrt(max(matrix.shape)) * group["lr"])


def _flattened(matrix: Tensor) -> Tensor:
    """With every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _flattened(matrix.T).T
    matrix, (linear, cubic, quintic) = matrix / matrix.norm().clamp(min=1e-7), _QUINTIC
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def make_optimizers(parameters: list[nn.Parameter], settings: Settings) -> list[optim.Optimizer]:
    """AdamW, and with `optimizer="muon"` also Muon, for the hidden layers' matrices."""
    groups: list[list[nn.Parameter]] = [[], [], []]
    matrices, decayed, plain = groups
    for own in parameters:
        hidden = settings.optimizer == "muon" and own.ndim == 2 and min(own.shape) >= _NARROWEST_MATRIX
        groups[0 if hidden else 1 if own.ndim > 1 else 2].append(own)
    decay = settings.weight_decay
    others: list[dict[str, object]] = [{"params": decayed}, {"params": plain, "weight_decay": 0.0}]
    adam = optim.AdamW(others, weight_decay=decay, fused=True)
    return [adam, Muon(matrices, decay, settings.precision)] if matrices else [adam]


def learning_rate(settings: Settings, step: int) -> float:
    rise = (step + 1) / max(settings.warmup * settings.steps, 1)
    fall = (settings.steps - step) / max((1 - settings.warmup) * settings.steps, 1) if settings.decay else 1
    return settings.learning_rate * min(rise, fall, 1)
