"""The options that models of image pairs share."""

from typing import Annotated

from msgspec import Meta

from baselines.settings import CountOrZero, Dropout, Layers, Settings, Width, check_heads

NAMER = "namer"
_NAMER_PAIRS = 40_000


class PairSettings(Settings, frozen=True, kw_only=True):
    blind: bool = False  # see black images, in training and after
    dropout: Dropout = 0.1


class PatchSettings(PairSettings, frozen=True, kw_only=True):
    # A small network that is trained first, or an ImageNet ResNet by its name in timm. Either is frozen.
    backbone: Annotated[str, Meta(pattern=r"^(namer|resnet\w+\.\w+)$")] = "resnet101.tv_in1k"
    namer_steps: CountOrZero = 0  # or 0 for half of `steps`
    patches: Annotated[int, Meta(ge=1, le=48)] = 12  # of each image, that the namer keeps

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


class TransformerSettings(PatchSettings, frozen=True, kw_only=True):
    width: Width = 512
    heads: Annotated[int, Meta(ge=1, le=64)] = 4
    encoder_layers: Layers = 1
    products: bool = False  # squared ReLUs, and in VTGen products within a pair of queries, which help to compare

    def __post_init__(self) -> None:
        check_heads(self.heads, self.width)
