"""Recipes: everything that decides which pairs a dataset holds."""

from typing import Any, ClassVar

import msgspec
from msgspec.structs import force_setattr

from ovt.multi_change.records import MAX_CHANGES
from ovt.patterns import PAPER_PATTERNS, pattern_names
from ovt.scene import FRAME, Size
from ovt.vocabulary import IDENTITIES
from sgbase.errors import UserError

SPLITS = ("train", "val", "test")


class BaseRecipe(msgspec.Struct, frozen=True, kw_only=True):
    """A pair depends on its recipe, split and index, and on nothing else."""

    DATASET: ClassVar[str]
    GENERATOR: ClassVar[int]  # raised whenever a recipe would give other pairs
    SHARES: ClassVar[dict[str, int]]  # of the splits
    FRAME: ClassVar[Size]  # the default size of images
    OBJECTS: ClassVar[range]  # the numbers of them that may be asked for
    LIMITS: ClassVar[dict[str, float]]  # past these, the camera or a light could end up among the objects or walls

    generator: int = 1
    seed: int = 0

    def __post_init__(self: Any) -> None:
        # Recipes that mean the same are made equal, because their text seeds the sampler.
        force_setattr(self, "seed", int(self.seed))
        least, most = map(int, self.objects)
        force_setattr(self, "objects", (least, most))
        if not (allowed := self.OBJECTS)[0] <= least <= most <= allowed[-1]:
            raise UserError(f"objects must be a rising range within {allowed[0]}-{allowed[-1]}, not {least}-{most}")
        if not 0 <= self.seed < 1 << 63:
            raise UserError(f"the seed must be from 0 to 2**63 - 1, not {self.seed}")
        for name, limit in self.LIMITS.items():
            value = getattr(self, name)
            if not 0 <= value <= limit:
                raise UserError(f"{name.replace('_', ' ')} must be from 0 to {limit:g}, not {value}")
            force_setattr(self, name, abs(float(value)))

    @classmethod
    def split_sizes(cls, pairs: int) -> dict[str, int]:
        others = {name: pairs * share // sum(cls.SHARES.values()) for name, share in cls.SHARES.items()}
        return others | {"train": pairs - sum(others.values()) + others["train"]}

    @classmethod
    def check_split(cls, split: str) -> None:
        if split not in cls.SHARES:
            raise UserError(f"unknown split {split!r}: {cls.DATASET} has {', '.join(cls.SHARES)}")

    def check(self, split: str) -> None:
        """That this release can sample the split."""
        self.check_split(split)
        if self.generator != self.GENERATOR:
            raise UserError(
                f"the recipe is for generator {self.generator}, and this release has generator {self.GENERATOR}"
            )


class Recipe(BaseRecipe, frozen=True, kw_only=True):
    """Of OVT.

    `patterns` are names or formulas, which get equal shares. `objects` is the least and the most in a before scene.
    For each image, the camera and each light shift by up to their jitter along each axis, and the camera then
    circles the scene by up to `camera_orbit` degrees either way.
    """

    DATASET = "ovt"
    GENERATOR = 1
    SHARES: ClassVar = {"train": 4, "test": 1}
    FRAME = FRAME
    OBJECTS = range(1, len(IDENTITIES) + 1)
    LIMITS: ClassVar = {"camera_jitter": 2.0, "camera_orbit": 180.0, "light_jitter": 1.5}

    patterns: tuple[str, ...] = tuple(PAPER_PATTERNS)
    objects: tuple[int, int] = (6, 8)
    camera_jitter: float = 0.5
    camera_orbit: float = 0.0
    light_jitter: float = 1.0

    def __post_init__(self) -> None:
        force_setattr(self, "patterns", pattern_names(self.patterns))
        super().__post_init__()


class MultiChangeRecipe(BaseRecipe, frozen=True, kw_only=True):
    """Of CLEVR-Multi-Change. The camera shifts for the after image alone, and both images share their lights."""

    DATASET = "multi-change"
    GENERATOR = 1
    SHARES: ClassVar = {"train": 4, "val": 1, "test": 1}
    FRAME = (256, 256)
    OBJECTS = range(MAX_CHANGES, len(IDENTITIES) - MAX_CHANGES + 1)
    LIMITS: ClassVar = {"camera_jitter": 2.0, "light_jitter": 1.0}

    objects: tuple[int, int] = (4, 6)
    camera_jitter: float = 1.5
    light_jitter: float = 1.0


AnyRecipe = Recipe | MultiChangeRecipe
RECIPES: dict[str, type[AnyRecipe]] = {kind.DATASET: kind for kind in (Recipe, MultiChangeRecipe)}


def pair_id(split: str, index: int) -> str:
    return f"{split}-{index:06d}"
