"""The `small` recipes' backbone: a small network whose patches learn to name objects, from the graphs alone.

A change says that its object is in one image or both, and on what, but not where. So each image is read as a mixture
over its patches, and the loss is the likelihood of those facts.
"""

import torch
from torch import Tensor, nn

from baselines.layers import Residual, centred_pixels, convolution, identity_log_probabilities
from baselines.model import Tensors
from baselines.pairs.images import HALVED, halved
from baselines.pairs.model import PairLearner
from ovt.vocabulary import CHANGE_TYPES, NONE

CHANNELS = 96


class Namer(PairLearner):
    """A patch's logits are its share of the mixture, its object's attributes, and what that stands on."""

    cache_key = HALVED

    def __init__(self, dataset: str) -> None:
        super().__init__(dataset)
        self.layers = nn.Sequential(
            convolution(3, 48, 4, 4),
            Residual(48),
            convolution(48, CHANNELS, 3, 2),
            Residual(CHANNELS),
            Residual(CHANNELS),
        )
        self.head = nn.Linear(CHANNELS, 1 + self.task.fields.attributes + self.task.fields.place_logits)

    def prepare(self, images: Tensor) -> Tensor:
        return halved(images)

    def forward(self, inputs: Tensor) -> Tensors:
        """`logits` is (pairs, 2, patches, logits)."""
        return {"logits": self.head(self.features(inputs))}

    def features(self, inputs: Tensor) -> Tensor:
        """(pairs, 2, patches, channels)"""
        return self.layers(centred_pixels(inputs)).permute(0, 2, 3, 1).flatten(1, 2).unflatten(0, (-1, 2))

    def object_log_probabilities(self, logits: Tensor) -> Tensor:
        """(..., patches, identities): of a patch and its object together."""
        fields = self.task.fields
        named = identity_log_probabilities(logits[..., 1 : 1 + fields.attributes], fields.groups)
        return logits[..., :1].log_softmax(-2) + named

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensors:
        fields, logits = self.task.fields, outputs["logits"]
        changes = targets["changes"][:, : fields.most_changes(targets["changes"])]
        places = changes[..., 2:].transpose(1, 2)  # (pairs, 2, rows): from in the first image, to in the second
        kinds = changes[:, None, :, 0]
        present = (kinds != fields.no_change) & (places != fields.names.index(NONE))
        named = present & (places < len(fields.identities))  # a support, or a replacement
        stays = torch.cat([present[:, :1], present[:, 1:] & (kinds < len(CHANGE_TYPES))], 1)  # unless it is replaced

        def pick(table: Tensor, classes: Tensor) -> Tensor:
            return table.gather(3, classes[:, :, None].expand(-1, 2, table.shape[2], -1))

        objects = self.object_log_probabilities(logits)
        supports = fields.place_log_probabilities(logits[..., -fields.place_logits :])
        changed = (pick(objects, changes[:, None, :, 1]) + pick(supports, places)).logsumexp(2)
        others = pick(objects, places * named).logsumexp(2)
        return {"names": -(changed * stays + others * named).sum() / len(logits)}
