"""Whole pairs: a pattern, a story, cameras and lights, and a layout."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import count as count_from

import msgspec
import numpy as np

from ovt import look
from ovt.patterns import parse_pattern
from ovt.rays.solids import cos_sin
from ovt.recipe import Recipe, pair_id
from ovt.sampling.draws import Draws
from ovt.sampling.scenes import Layout, Slot, jittered, lay_out, sample_lights, sample_rotation, thousandths
from ovt.sampling.sizes import SHORTEST_MOVE, SIZE, SPACING
from ovt.sampling.stories import Story, sample_story, stacks
from ovt.scene import FRAME, Camera, Pair, Scene, Size
from ovt.vocabulary import GROUND

MIN_PIXELS = 200


def sample_pair(recipe: Recipe, split: str, index: int, size: Size = FRAME) -> Pair:
    """The labels of one pair, the same on every machine. `size` is that of the images, and only scales the boxes."""
    recipe.check(split)
    block, place = divmod(index, len(recipe.patterns))
    pattern = _block_patterns(recipe, split, block)[place]
    draws = Draws(f"{_key(recipe)} {split} pair {index}")
    least, most = recipe.objects
    story = sample_story(parse_pattern(pattern), least + draws.below(most - least + 1), draws)
    graph = story.graph.reordered(draws.shuffled(range(len(story.graph.changes))))
    return Pair(pair_id(split, index), pattern, graph.changes, graph.order, *_scenes(story, recipe, size, draws))


def sample_pairs(
    recipe: Recipe | None = None, split: str = "train", count: int | None = None, start: int = 0
) -> Iterator[Pair]:
    """The labels of `count` pairs from index `start` on, or of endless pairs. The default recipe is `v1`'s."""
    for index in count_from(start) if count is None else range(start, start + count):
        yield sample_pair(recipe or Recipe(), split, index)


def check_feasible(recipe: Recipe) -> None:
    """Try each pattern at both ends of the object range, so that a recipe that cannot be met fails before a run."""
    for objects in set(recipe.objects):
        for pattern in recipe.patterns:
            draws = Draws(f"{_key(recipe)} trial {pattern} {objects}")
            _scenes(sample_story(parse_pattern(pattern), objects, draws), recipe, FRAME, draws)


@lru_cache(maxsize=16)
def _key(recipe: Recipe) -> str:
    """All of the recipe seeds each pair, so that recipes that differ only in geometry differ in fingerprint too."""
    jitters = (recipe.camera_jitter, recipe.camera_orbit, recipe.light_jitter)
    return f"ovt {recipe.generator} {recipe.seed} {recipe.patterns} {recipe.objects} {jitters}"


@lru_cache(maxsize=256)
def _block_patterns(recipe: Recipe, split: str, block: int) -> list[str]:
    return Draws(f"{_key(recipe)} {split} block {block}").shuffled(recipe.patterns)


def _scenes(story: Story, recipe: Recipe, size: Size, draws: Draws) -> list[Scene]:
    placed = lay_out(_plan(story, draws), lambda: [_sample_camera(recipe, draws) for _ in range(2)], size, draws)
    return [
        Scene(camera=camera, lights=sample_lights(recipe.light_jitter, draws), objects=tuple(draws.shuffled(objects)))
        for camera, objects in placed
    ]


def _plan(story: Story, draws: Draws) -> Layout:
    scenes = [stacks(story.before), stacks(story.after)]
    spots = draws.shuffled(sorted({*scenes[0], *scenes[1]}))
    # Tall stacks have the fewest places to go. Among equals, changed and unchanged spots are placed alike.
    spots.sort(key=lambda spot: -max(len(scenes[0].get(spot, ())), len(scenes[1].get(spot, ()))))
    rotations: dict[str, float] = {}

    def slot(stack: list[str], level: int) -> Slot:
        if (name := stack[level]) not in rotations:
            rotations[name] = sample_rotation(draws)
        return Slot(name, stack[level - 1] if level else GROUND, round((level + 0.5) * SIZE, 3), rotations[name], SIZE)

    slots = []
    for scene in scenes:
        slots.append([[slot(scene[spot], level) for level in range(len(scene.get(spot, ())))] for spot in spots])
        for change in story.graph.changes:
            rotations.pop(change.object, None)
    gaps = np.full((len(spots), len(spots)), SPACING)
    for change in story.graph.changes:
        if change.source == change.target == GROUND:
            source, target = (spots.index(int(scene[change.object])) for scene in (story.before, story.after))
            gaps[source, target] = gaps[target, source] = SHORTEST_MOVE
    return Layout(slots, gaps, FRAME, MIN_PIXELS)


def _sample_camera(recipe: Recipe, draws: Draws) -> Camera:
    x, y, z = jittered(look.CAMERA.position, recipe.camera_jitter, draws)
    cos, sin = cos_sin(thousandths(draws.within(recipe.camera_orbit) * math.pi / 180))
    position = (thousandths(x * cos - y * sin), thousandths(x * sin + y * cos), z)
    return msgspec.structs.replace(look.CAMERA, position=position)
