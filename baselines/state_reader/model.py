"""The state reader's network: a small detector that sees one picture at a time."""

import numpy as np
import torch
from torch import Tensor, nn

from baselines.layers import Residual, centred_pixels, convolution
from baselines.model import Tensors
from baselines.pairs.model import PairModel
from baselines.pairs.tasks import Answer
from baselines.state_reader.cells import CHANNELS, FOUND, STRIDE, cell_losses, find_objects, object_rows
from baselines.state_reader.pairing import likeliest_graph
from baselines.state_reader.settings import StateReaderSettings
from ovt.scene import FRAME, Pair


class StateReader(PairModel):
    cache_key = "state-reader 1"
    batch = 16  # larger ones are no faster on a CPU

    def __init__(self, settings: StateReaderSettings) -> None:
        super().__init__()
        width, wide, norm = settings.width, settings.width * 3 // 2, settings.batch_norm
        self.fine = nn.Sequential(
            convolution(3, width // 2, 4, 4, norm), convolution(width // 2, width, 3, 2, norm), Residual(width, norm)
        )
        self.shrink = convolution(width, wide, 3, 2, norm)
        # An object's depth follows from its size only if perspective is allowed for.
        self.positions = nn.Parameter(torch.zeros(1, wide, FRAME[1] // (2 * STRIDE), FRAME[0] // (2 * STRIDE)))
        self.coarse = nn.Sequential(
            Residual(wide, norm), Residual(wide, norm), nn.Conv2d(wide, width, 1), nn.Upsample(scale_factor=2)
        )
        self.merge = convolution(width, width, batch_norm=norm)
        self.head = nn.Linear(width, CHANNELS)
        self.head.bias.data[FOUND] = -4  # about one cell in fifty is near a centre

    def targets(self, pair: Pair) -> dict[str, np.ndarray]:
        return {"objects": np.stack([object_rows(pair.before), object_rows(pair.after)])}

    def forward(self, inputs: Tensor) -> Tensors:
        """`cells` is (pairs, 2, 30, 40, channels)."""
        fine = self.fine(centred_pixels(inputs))
        features = self.merge(fine + self.coarse(self.shrink(fine) + self.positions.to(fine.dtype)))
        return {"cells": self.head(features.permute(0, 2, 3, 1)).unflatten(0, (-1, 2))}

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensors:
        return cell_losses(outputs["cells"].flatten(0, 1), targets["objects"].flatten(0, 1))

    def answer(self, inputs: Tensor) -> list[Answer]:
        return [likeliest_graph(*map(find_objects, cells)) for cells in self(inputs)["cells"].float().cpu().numpy()]
