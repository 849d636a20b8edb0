"""The `small` recipe's backbone: a small network whose patches learn to name objects, from the graphs alone.

A change says that its object is in one image or both, and on what, but not where. So each image is read as a mixture
over its patches, and the loss is the likelihood of those facts.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from baselines.layers import ATTRIBUTES, Residual, centred_pixels, convolution, identity_log_probabilities
from baselines.model import Tensors
from baselines.pairs.model import PairLearner
from baselines.vtgen import fields
from ovt.scene import Pair
from ovt.vocabulary import IDENTITIES, NAMES, NONE

CHANNELS = 96
# A patch's logits: its share of the mixture, its object, and what that stands on.
OBJECT, SUPPORT = slice(1, 1 + ATTRIBUTES), slice(1 + ATTRIBUTES, 1 + ATTRIBUTES + fields.PLACE_LOGITS)


class Namer(PairLearner):
    cache_key = "namer 1"

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(3, 48, 4, 4),
            Residual(48),
            convolution(48, CHANNELS, 3, 2),
            Residual(CHANNELS),
            Residual(CHANNELS),
        )
        self.head = nn.Linear(CHANNELS, SUPPORT.stop)

    def prepare(self, images: Tensor) -> Tensor:
        """Pictures of half the size."""
        halves = np.array([Image.fromarray(own).reduce(2) for own in images.flatten(0, 1).numpy()])
        return torch.from_numpy(halves).unflatten(0, (-1, 2))

    @staticmethod
    def targets(pair: Pair) -> dict[str, np.ndarray]:
        return {"changes": fields.encode(pair.graph)["changes"]}

    def forward(self, inputs: Tensor) -> Tensors:
        """`logits` is (pairs, 2, patches, 30)."""
        return {"logits": self.head(self.features(inputs))}

    def features(self, inputs: Tensor) -> Tensor:
        """(pairs, 2, patches, channels)"""
        return self.layers(centred_pixels(inputs)).permute(0, 2, 3, 1).flatten(1, 2).unflatten(0, (-1, 2))

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensors:
        logits, changes = outputs["logits"], targets["changes"]
        changes = changes[:, : fields.most_changes(changes)]
        places = changes[..., 2:].transpose(1, 2)  # (pairs, 2, rows): from in the first image, to in the second
        present = (changes[:, None, :, 0] != fields.NO_CHANGE) & (places != NAMES.index(NONE))
        on_object = present & (places < len(IDENTITIES))

        def pick(table: Tensor, classes: Tensor) -> Tensor:
            return table.gather(3, classes[:, :, None].expand(-1, 2, table.shape[2], -1))

        objects, supports = object_log_probabilities(logits), fields.place_log_probabilities(logits[..., SUPPORT])
        changed = (pick(objects, changes[:, None, :, 1]) + pick(supports, places)).logsumexp(2)
        beneath = pick(objects, places * on_object).logsumexp(2)
        return {"names": -(changed * present + beneath * on_object).sum() / len(logits)}


def object_log_probabilities(logits: Tensor) -> Tensor:
    """(..., patches, 48): of a patch and its object together."""
    return logits[..., :1].log_softmax(-2) + identity_log_probabilities(logits[..., OBJECT])
