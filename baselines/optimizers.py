"""The optimisers of a run, and their learning rate."""

from torch import nn, optim

from baselines.settings import Settings

_NARROWEST_MATRIX = 64  # narrower ones are heads or embeddings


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
    return [adam, optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw")] if matrices else [adam]


def learning_rate(settings: Settings, step: int) -> float:
    rise = (step + 1) / max(settings.warmup * settings.steps, 1)
    fall = (settings.steps - step) / max((1 - settings.warmup) * settings.steps, 1) if settings.decay else 1
    return settings.learning_rate * min(rise, fall, 1)
