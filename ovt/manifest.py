"""A dataset's `manifest.json`: how it is made, and how many pairs it is to hold."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from ovt.recipe import RECIPES
from ovt.scene import Size
from sgbase.errors import UserError
from sgbase.jsonio import decode, decode_stored, read_json_bytes

FORMAT = 1
MANIFEST = "manifest.json"
EXPORT_SUMMARY = "export.json"  # holds the manifest of the dataset that was exported
MAX_PAIRS = 100_000_000

_Count = Annotated[int, msgspec.Meta(ge=1, le=MAX_PAIRS)]


class EngineSettings(msgspec.Struct, frozen=True):
    """Everything besides the scene and the size that decides a picture."""

    name: str
    version: str  # of the engine's look; Blender's includes its release
    samples: int
    denoise: bool
    masks: bool


class Pictures(msgspec.Struct, frozen=True):
    """What, beside its labels, decides a dataset's images."""

    engine: str
    version: str
    samples: int
    denoise: bool
    size: Size

    def __str__(self) -> str:
        (width, height), samples = self.size, f"{self.samples} samples" + ", denoised" * self.denoise
        return f"{self.engine}, look {self.version}, {samples}, {width}x{height}"


class Manifest[R](msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    dataset: str = "ovt"
    recipe: R
    size: Size
    engine: EngineSettings | None  # None for labels only
    pairs: Annotated[dict[str, _Count], msgspec.Meta(min_length=1)]  # by split
    versions: dict[str, str]  # of the run that began the dataset

    @property
    def pictures(self) -> Pictures | None:
        own = self.engine
        return None if own is None else Pictures(own.name, own.version, own.samples, own.denoise, self.size)


class _Named(msgspec.Struct):
    dataset: str = "ovt"


def read_manifest(root: Path) -> Manifest[Any]:
    path = root / MANIFEST
    if not path.is_file():
        raise UserError(f"{root} is not an OVT dataset: it has no {MANIFEST}. `ovt render --out {root}` makes one")
    data = read_json_bytes(path, 1 << 20)
    found = decode_stored(data, _Named, path, FORMAT)
    if found.dataset not in RECIPES:
        raise UserError(f"{path}: `dataset` is {found.dataset[:80]!r}, and this release knows {' and '.join(RECIPES)}")
    generic: Any = Manifest
    return decode(data, generic[RECIPES[found.dataset]], path)
