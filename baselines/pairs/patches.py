"""A model that sees the patches of a frozen backbone. All such models can share one backbone and its cache."""

import torch
from torch import Tensor

from baselines.model import Stage
from baselines.pairs.backbones import FrozenResNet, NamedPatches
from baselines.pairs.model import PairModel
from baselines.pairs.settings import NAMER, PatchSettings


class PatchModel(PairModel):
    def __init__(self, settings: PatchSettings, dataset: str) -> None:
        super().__init__(dataset)
        self._seeing, named = settings, settings.backbone == NAMER
        frame = self.task.recipe.FRAME
        self.backbone = NamedPatches(settings.patches, dataset) if named else FrozenResNet(settings.backbone, frame)

    @property
    def cache_key(self) -> str:
        return f"patches 1, {self.backbone.key}" + ", blind" * self._seeing.blind

    def earlier_stages(self) -> list[Stage]:
        backbone = self.backbone
        return [Stage(NAMER, backbone.namer, self._seeing.for_namer())] if isinstance(backbone, NamedPatches) else []

    def prepare(self, images: Tensor) -> Tensor:
        if self._seeing.blind:
            return self.backbone.prepare(torch.zeros_like(images[:1])).repeat(len(images), 1, 1, 1)
        return self.backbone.prepare(images)
