"""Frozen recipes, so that papers can agree on a test set."""

from typing import Any, NamedTuple

from ovt.recipe import MultiChangeRecipe, Recipe


class Preset[R](NamedTuple):
    recipe: R
    pairs: int
    fingerprints: dict[str, str]  # by split


_HARD = Recipe(
    patterns=(
        "a-c+b-c+d-e",
        "a-c-d-e+b-c",
        "a-c-d+b-c-e",
        "a-b-d-e+a-c-d",
        "a-b-c-d-e",
        "a-c+b-c+d-e+d-f",
        "a-b-e-f+c-d-e",
        "a-b-d+a-c-d+e-f",
        "a-d+b-d+b-e+c-e+f",
        "a-b-d+b-e+a-c-f",
    ),
    objects=(8, 10),
    camera_orbit=20.0,
)

PRESETS = {
    "v1": Preset(Recipe(), 150_000, {"train": "7259b5b391b05132", "test": "f86ca6c7caaa2bff"}),
    "v1-mini": Preset(Recipe(), 7_500, {"train": "c5aa692d84382e9d", "test": "7818eed1bdc11ba3"}),
    "v1-hard": Preset(_HARD, 7_500, {"train": "850c4a37104787a4", "test": "3cfab5a6fed29307"}),
}
MULTI_CHANGE_PRESETS = {
    "v1": Preset(
        MultiChangeRecipe(),
        60_000,
        {"train": "3456062236cac4fe", "val": "62c333b0d0db6dd2", "test": "9a08ac23c46342cf"},
    ),
    "v1-mini": Preset(
        MultiChangeRecipe(), 9_000, {"train": "bfecf6359ad0dace", "val": "ce961ed91013c7b4", "test": "3d6aabd7a5fdbf7c"}
    ),
}
DATASET_PRESETS: dict[str, dict[str, Preset[Any]]] = {"ovt": PRESETS, "multi-change": MULTI_CHANGE_PRESETS}


def preset_name(fingerprint: str) -> str | None:
    """The preset that has a whole split with this fingerprint."""
    presets = (item for own in DATASET_PRESETS.values() for item in own.items())
    return next((name for name, preset in presets if fingerprint in preset.fingerprints.values()), None)
