"""The detector's options and recipes."""

from typing import Annotated

from msgspec import Meta

from baselines.scene_graphs.settings import Entities
from baselines.settings import Settings, Share

TINY = "tiny"

_Side = Annotated[int, Meta(ge=32, le=4096)]
_Regions = Annotated[int, Meta(ge=2, le=4096)]


class DetectorSettings(Settings, frozen=True, kw_only=True):
    # A small network that starts from nothing, or an ImageNet ResNet by its name in timm.
    backbone: Annotated[str, Meta(pattern=r"^(tiny|resnet\w+\.\w+)$")] = "resnet101.tv_in1k"
    short_side: _Side = 600  # photos are scaled to this, or less to keep within `long_side`
    long_side: _Side = 1000
    proposals: _Regions = 300  # of an image
    regions: _Regions = 128  # of those, that a step trains on
    detections: Entities = 64  # of an image, at most
    least_score: Share = 0.05


RECIPES = {
    "small": DetectorSettings(
        steps=4000,
        batch=8,
        learning_rate=3e-3,
        validations=4,
        held_out=250,
        backbone=TINY,
        short_side=240,
        long_side=400,
        proposals=48,
        regions=32,
    ),
    "paper": DetectorSettings(steps=50_000, batch=8, learning_rate=1e-4, weight_decay=1e-4, warmup=0.01),
}
