"""The frequency prior's options."""

from typing import Annotated

from msgspec import Meta

from baselines.scene_graphs.settings import Balance, Entities
from baselines.settings import BaseSettings


class FrequencySettings(BaseSettings, frozen=True, kw_only=True):
    LATE = ("balance", "smoothing", "max_entities")

    balance: Balance = 0.0  # 0 is the plain prior
    smoothing: Annotated[float, Meta(ge=1e-9, le=1e9)] = 1.0  # imagined relations for each pair of classes
    max_entities: Entities = 128


RECIPES = dict.fromkeys(("small", "paper"), FrequencySettings())
