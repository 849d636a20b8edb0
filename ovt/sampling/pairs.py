"""Whole pairs: a pattern, a story, cameras and lights, and a layout."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import count as count_from
from typing import NamedTuple

import msgspec
import numpy as np

from ovt import look
from ovt.patterns import parse_pattern
from ovt.rays.camera import view_row
from ovt.rays.solids import X, Y, cos_sin, solid_row
from ovt.recipe import GENERATOR, Recipe, check_split, pair_id
from ovt.sampling import layout
from ovt.sampling.draws import Draws
from ovt.sampling.sizes import SHORTEST_MOVE, SIZE, SPACING
from ovt.sampling.stories import Story, sample_story, stacks
from ovt.scene import FRAME, Camera, Light, Object, Pair, Point, Scene, Size, frame_scale
from ovt.vocabulary import GROUND
from sgbase.errors import UserError

_LAYOUT_TRIES = 400


class _Slot(NamedTuple):
    """An object in one scene, before it has a position on the ground."""

    name: str
    on: str
    height: float
    rotation: float


def sample_pair(recipe: Recipe, split: str, index: int, size: Size = FRAME) -> Pair:
    """The labels of one pair, the same on every machine. `size` is that of the images, and only scales the boxes."""
    check_split(split)
    if recipe.generator != GENERATOR:
        raise UserError(f"the recipe is for generator {recipe.generator}, and this release has generator {GENERATOR}")
    block, place = divmod(index, len(recipe.patterns))
    pattern = _block_patterns(recipe, split, block)[place]
    draws = Draws(f"{_key(recipe)} {split} pair {index}")
    least, most = recipe.objects
    story = sample_story(parse_pattern(pattern), least + draws.below(most - least + 1), draws)
    graph = story.graph.reordered(draws.shuffled(range(len(story.graph.changes))))
    return Pair(pair_id(split, index), pattern, graph.changes, graph.order, *_lay_out(story, recipe, size, draws))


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
            _lay_out(sample_story(parse_pattern(pattern), objects, draws), recipe, FRAME, draws)


@lru_cache(maxsize=16)
def _key(recipe: Recipe) -> str:
    """All of the recipe seeds each pair, so that recipes that differ only in geometry differ in fingerprint too."""
    jitters = (recipe.camera_jitter, recipe.camera_orbit, recipe.light_jitter)
    return f"ovt {recipe.generator} {recipe.seed} {recipe.patterns} {recipe.objects} {jitters}"


@lru_cache(maxsize=256)
def _block_patterns(recipe: Recipe, split: str, block: int) -> list[str]:
    return Draws(f"{_key(recipe)} {split} block {block}").shuffled(recipe.patterns)


def _lay_out(story: Story, recipe: Recipe, size: Size, draws: Draws) -> list[Scene]:
    """A layout that fails is drawn again with the same story, so geometry has no say in the mix of changes."""
    slots, starts, gaps = _plan(story, draws)
    solids = np.array([solid_row(slot.name, (0, 0, slot.height), slot.rotation, SIZE) for slot in slots])
    faults = np.zeros(len(layout.FAULTS) + 1, np.int64)
    for _ in range(_LAYOUT_TRIES):
        cameras = [_sample_camera(recipe, draws) for _ in range(2)]
        views = np.array([view_row(camera, FRAME) for camera in cameras])
        placed, boxes, visible = layout.place_spots(views, solids, starts, gaps, draws.below(1 << 53), faults)
        if placed:
            objects = _objects(slots, solids, boxes, visible, size)
            return [
                Scene(camera=camera, lights=_sample_lights(recipe, draws), objects=tuple(draws.shuffled(own)))
                for camera, own in zip(
                    cameras, (objects[: len(story.before)], objects[len(story.before) :]), strict=True
                )
            ]
    reasons = ", ".join(f"{faults[fault] / faults.sum():.0%} {text}" for fault, text in layout.FAULTS.items())
    raise UserError(
        f"no room for {len(story.before)} objects before and {len(story.after)} after, on {len(gaps)} ground spots. "
        f"The positions tried were {reasons}. Ask for fewer objects or changes, or for less camera jitter"
    )


def _plan(story: Story, draws: Draws) -> tuple[list[_Slot], np.ndarray, np.ndarray]:
    """The objects of both scenes in the order of `layout.place_spots`, with its `starts` and `gaps`."""
    scenes = [stacks(story.before), stacks(story.after)]
    spots = draws.shuffled(sorted({*scenes[0], *scenes[1]}))
    # Tall stacks have the fewest places to go. Among equals, changed and unchanged spots are placed alike.
    spots.sort(key=lambda spot: -max(len(scenes[0].get(spot, ())), len(scenes[1].get(spot, ()))))
    slots: list[_Slot] = []
    starts = []
    rotations: dict[str, float] = {}
    for scene in scenes:
        starts.append([len(slots)])
        for spot in spots:
            stack = scene.get(spot, [])
            for level, name in enumerate(stack):
                if name not in rotations:
                    rotations[name] = draws.below(1571) / 1000  # every shape repeats after a quarter turn
                height = round((level + 0.5) * SIZE, 3)
                slots.append(_Slot(name, stack[level - 1] if level else GROUND, height, rotations[name]))
            starts[-1].append(len(slots))
        for change in story.graph.changes:
            rotations.pop(change.object, None)
    gaps = np.full((len(spots), len(spots)), SPACING)
    for change in story.graph.changes:
        if change.source == change.target == GROUND:
            source, target = (spots.index(int(scene[change.object])) for scene in (story.before, story.after))
            gaps[source, target] = gaps[target, source] = SHORTEST_MOVE
    return slots, np.array(starts, np.int64), gaps


def _objects(
    slots: list[_Slot], solids: np.ndarray, boxes: np.ndarray, visible: np.ndarray, size: Size
) -> list[Object]:
    scale = frame_scale(size)
    shift = [(size[axis] - FRAME[axis] * scale) / 2 + 0.5 for axis in (0, 1, 0, 1)]
    pixel_boxes = (boxes * scale + shift).astype(np.int64).tolist()
    rows = zip(slots, solids[:, X].tolist(), solids[:, Y].tolist(), pixel_boxes, visible.tolist(), strict=True)
    return [
        Object(slot.name, slot.on, (x, y, slot.height), slot.rotation, SIZE, tuple(box), _thousandths(share))
        for slot, x, y, box, share in rows
    ]


def _sample_camera(recipe: Recipe, draws: Draws) -> Camera:
    x, y, z = _jitter(look.CAMERA.position, recipe.camera_jitter, draws)
    cos, sin = cos_sin(_thousandths(draws.within(recipe.camera_orbit) * math.pi / 180))
    position = (_thousandths(x * cos - y * sin), _thousandths(x * sin + y * cos), z)
    return msgspec.structs.replace(look.CAMERA, position=position)


def _sample_lights(recipe: Recipe, draws: Draws) -> tuple[Light, ...]:
    return tuple([Light(name, _jitter(lamp.position, recipe.light_jitter, draws)) for name, lamp in look.LAMPS.items()])


def _jitter(point: Point, limit: float, draws: Draws) -> Point:
    x, y, z = [_thousandths(value + draws.within(limit)) for value in point]
    return x, y, z


def _thousandths(value: float) -> float:
    return round(value * 1000) / 1000
