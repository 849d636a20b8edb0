"""The sampler that a recipe calls for."""

from ovt.multi_change import sampling as multi_change
from ovt.multi_change.records import CaptionedPair
from ovt.recipe import AnyRecipe, Recipe
from ovt.sampling import pairs
from ovt.scene import Pair, Size

AnyPair = Pair | CaptionedPair


def generate(recipe: AnyRecipe, split: str, index: int, size: Size) -> AnyPair:
    if isinstance(recipe, Recipe):
        return pairs.sample_pair(recipe, split, index, size)
    return multi_change.sample_pair(recipe, split, index, size)


def check_feasible(recipe: AnyRecipe) -> None:
    if isinstance(recipe, Recipe):
        pairs.check_feasible(recipe)
    else:
        multi_change.check_feasible(recipe)
