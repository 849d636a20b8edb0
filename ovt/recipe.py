"""Recipes: everything that decides which pairs a dataset holds."""

import msgspec

from ovt.patterns import PAPER_PATTERNS, pattern_names
from ovt.vocabulary import IDENTITIES
from sgbase.errors import UserError

# Raised whenever a recipe would give other pairs.
GENERATOR = 1
SPLITS = ("train", "test")

# Past these, the camera or a light could end up among the objects.
_LIMITS = {"camera_jitter": 2.0, "camera_orbit": 180.0, "light_jitter": 1.5}


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    """A pair depends on its recipe, split and index, and on nothing else.

    `patterns` are names or formulas, which get equal shares. `objects` is the least and the most in a before scene.
    For each image, the camera and each light shift by up to their jitter along each axis, and the camera then
    circles the scene by up to `camera_orbit` degrees either way.
    """

    generator: int = GENERATOR
    seed: int = 0
    patterns: tuple[str, ...] = tuple(PAPER_PATTERNS)
    objects: tuple[int, int] = (6, 8)
    camera_jitter: float = 0.5
    camera_orbit: float = 0.0
    light_jitter: float = 1.0

    def __post_init__(self) -> None:
        # Recipes that mean the same are made equal, because their text seeds the sampler.
        set_field = msgspec.structs.force_setattr
        set_field(self, "patterns", pattern_names(self.patterns))
        set_field(self, "seed", int(self.seed))
        least, most = map(int, self.objects)
        set_field(self, "objects", (least, most))
        if not 1 <= least <= most <= len(IDENTITIES):
            raise UserError(f"objects must be a rising range within 1-{len(IDENTITIES)}, not {least}-{most}")
        if not 0 <= self.seed < 1 << 63:
            raise UserError(f"the seed must be from 0 to 2**63 - 1, not {self.seed}")
        for name, limit in _LIMITS.items():
            value = getattr(self, name)
            if not 0 <= value <= limit:
                raise UserError(f"{name.replace('_', ' ')} must be from 0 to {limit:g}, not {value}")
            set_field(self, name, abs(float(value)))


def split_sizes(pairs: int) -> dict[str, int]:
    """Divide `pairs` 4:1."""
    return {"train": pairs - pairs // 5, "test": pairs // 5}


def pair_id(split: str, index: int) -> str:
    return f"{split}-{index:06d}"


def check_split(split: str) -> None:
    if split not in SPLITS:
        raise UserError(f"unknown split {split!r}: OVT has {' and '.join(SPLITS)}")
