"""VTGen's options and recipes."""

from typing import Annotated, Literal

from msgspec import Meta

from baselines.settings import CountOrZero, Dropout, Layers, Settings, Width
from sgbase.errors import UserError

NAMER = "namer"
_NAMER_PAIRS = 40_000


class VTGenSettings(Settings, frozen=True, kw_only=True):
    # The options of the paper's Table 2.
    decoder: Literal["transformer", "gcn"] = "transformer"
    loss: Literal["matching", "cross-entropy"] = "matching"
    layers: Layers = 1  # of the node and edge decoders
    heads: Annotated[int, Meta(ge=1, le=64)] = 4

    # A small network that is trained first, or an ImageNet ResNet by its name in timm. Either is frozen.
    backbone: Annotated[str, Meta(pattern=r"^(namer|resnet\w+\.\w+)$")] = "resnet101.tv_in1k"
    namer_steps: CountOrZero = 0  # or 0 for half of `steps`
    patches: Annotated[int, Meta(ge=1, le=48)] = 12  # of each image, that the namer keeps

    width: Width = 512
    encoder_layers: Layers = 1
    query_layers: Layers = 1
    queries: Annotated[int, Meta(ge=2, le=16)] = 4
    products: bool = False  # squared ReLUs, and products within a pair of queries, which help to compare two things
    dropout: Dropout = 0.1

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise UserError(f"{self.heads} heads cannot share a width of {self.width}")

    def for_namer(self) -> Settings:
        return Settings(
            steps=self.namer_steps or -(-self.steps // 2),
            batch=min(self.batch, 32),
            learning_rate=4e-3,
            examples=min(self.examples or _NAMER_PAIRS, _NAMER_PAIRS),
            held_out=self.held_out,
            validations=0,
            precision=self.precision,
        )


RECIPES = {
    "small": VTGenSettings(
        steps=8000,
        batch=64,
        learning_rate=2e-3,
        optimizer="muon",
        backbone=NAMER,
        width=128,
        encoder_layers=3,
        query_layers=2,
        queries=8,
        products=True,
        dropout=0.0,
    ),
    "paper": VTGenSettings(
        steps=75_000, batch=64, learning_rate=1e-4, warmup=0.0, decay=False, weight_decay=0.0, clip=0.0
    ),
}
