"""The sequence models' options and recipes. Each `small` recipe takes about as long on a CPU as VTGen's.

TranceNet has no namer, and gets that time too.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta

from baselines.pairs.settings import NAMER, PairSettings, PatchSettings, TransformerSettings
from baselines.settings import Layers, Weight, Width


class LSTMSettings(PatchSettings, frozen=True, kw_only=True):
    width: Width = 512
    embedding: Annotated[int, Meta(ge=1, le=2048)] = 300
    patch_width: Annotated[int, Meta(ge=0, le=2048)] = 0  # of an MLP on each patch, or 0 for none


class DUDASettings(LSTMSettings, frozen=True, kw_only=True):
    sparsity: Weight = 0.0025  # of the attention's sum, in the loss


class MCCFormersSettings(TransformerSettings, frozen=True, kw_only=True):
    encoder_layers: Layers = 2
    layers: Layers = 2  # of the decoder
    join: Literal["channels", "patches"] = "channels"  # how the decoder is given the two images


class TranceNetSettings(PairSettings, frozen=True, kw_only=True):
    width: Width = 128
    channels: Annotated[int, Meta(ge=8, le=256, multiple_of=8)] = 64  # of the first of four stages
    blocks: Layers = 2  # in each stage
    stem: Literal["resnet", "patches"] = "resnet"


_ADAM: dict[str, Any] = {"warmup": 0.0, "decay": False, "weight_decay": 0.0, "clip": 0.0}
_SMALL: dict[str, Any] = {"batch": 64, "optimizer": "muon", "dropout": 0.0}
_SMALL_LSTM: dict[str, Any] = {**_SMALL, "backbone": NAMER, "width": 192, "embedding": 48, "patch_width": 256}
_SMALL_MCC: dict[str, Any] = {
    **_SMALL,
    "backbone": NAMER,
    "width": 128,
    "encoder_layers": 3,
    "join": "patches",
    "products": True,
}

DUDA = {
    "small": DUDASettings(steps=6000, learning_rate=6e-3, **_SMALL_LSTM),
    "paper": DUDASettings(steps=37_500, batch=128, learning_rate=1e-3, **_ADAM),
}
M_VAM = {
    "small": LSTMSettings(steps=6000, learning_rate=6e-3, **_SMALL_LSTM),
    "paper": LSTMSettings(steps=37_500, batch=128, learning_rate=1e-3, **_ADAM),
}
MCCFORMERS = {
    "small": MCCFormersSettings(steps=9500, learning_rate=6e-3, **_SMALL_MCC),
    "paper": MCCFormersSettings(steps=75_000, batch=64, learning_rate=1e-4, **_ADAM),
}
TRANCENET = {
    "small": TranceNetSettings(
        steps=13_000, learning_rate=6e-3, width=256, channels=24, blocks=1, stem="patches", **_SMALL
    ),
    "paper": TranceNetSettings(steps=46_875, batch=128, learning_rate=1e-3, dropout=0.0, **_ADAM),
}
