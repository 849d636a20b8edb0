"""Multi-change pairs: objects on the ground before two walls, their changes, and five captions."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ovt import look, vocabulary
from ovt.multi_change.captions import TEMPLATES, write_caption
from ovt.multi_change.records import CHANGE_TYPES, MAX_CHANGES, REFERENCES, REPLACE, SIZES, CaptionedPair, Change
from ovt.recipe import MultiChangeRecipe, pair_id
from ovt.sampling.draws import Draws
from ovt.sampling.scenes import Layout, Slot, jittered, lay_out, sample_lights, sample_rotation
from ovt.scene import Camera, Scene, Size
from ovt.vocabulary import ADD, DELETE, GROUND, MOVE

_CAMERA = replace(look.CAMERA, target=(0.0, 0.0, 0.0))
_MIN_PIXELS = 120  # a small sphere at the back covers about 200
_CLEARANCE = 0.2  # between the circles that two spots' objects can reach
_SHORTEST_MOVE = 2.5
_TRIES = 10_000  # ten large objects can take hundreds
_CUBE_REACH = 0.68  # from its centre over the ground, in its sizes


class _Spot(NamedTuple):
    """The names of what stands there, if anything."""

    before: str
    after: str


def sample_pair(recipe: MultiChangeRecipe, split: str, index: int, size: Size | None = None) -> CaptionedPair:
    """The labels of one pair, the same on every machine. `size` only scales the boxes."""
    recipe.check(split)
    block, place = divmod(index, MAX_CHANGES)
    draws = Draws(f"{_key(recipe)} {split} pair {index}")
    least, most = recipe.objects
    count = 1 + _block_counts(recipe, split, block)[place]
    changes, spots = _sample_changes(count, least + draws.below(most - least + 1), draws)
    captions = [
        write_caption(order := draws.shuffled(changes), [draws.below(len(TEMPLATES[own.type])) for own in order])
        for _ in range(REFERENCES)
    ]
    scenes = _scenes(draws.shuffled(spots), recipe, size or recipe.FRAME, draws)
    return CaptionedPair(pair_id(split, index), tuple(draws.shuffled(changes)), tuple(captions), *scenes)


def check_feasible(recipe: MultiChangeRecipe) -> None:
    """Try the most crowded pair that the recipe allows, so that it fails before a run."""
    draws, count = Draws(f"{_key(recipe)} trial"), recipe.objects[1]
    names = [f"large {name}" for name in draws.sample(vocabulary.IDENTITIES, count + MAX_CHANGES)]
    _scenes([_Spot(name * (at < count), name) for at, name in enumerate(names)], recipe, recipe.FRAME, draws)


@lru_cache(maxsize=16)
def _key(recipe: MultiChangeRecipe) -> str:
    jitters = f"{recipe.camera_jitter} {recipe.light_jitter}"
    return f"multi-change {recipe.generator} {recipe.seed} {recipe.objects} {jitters}"


@lru_cache(maxsize=256)
def _block_counts(recipe: MultiChangeRecipe, split: str, block: int) -> list[int]:
    return Draws(f"{_key(recipe)} {split} block {block}").shuffled(range(MAX_CHANGES))


def _sample_names(count: int, draws: Draws) -> list[str]:
    """No two differ in size alone."""
    return [f"{draws.sample(list(SIZES), 1)[0]} {name}" for name in draws.sample(vocabulary.IDENTITIES, count)]


def _sample_changes(count: int, objects: int, draws: Draws) -> tuple[list[Change], list[_Spot]]:
    names = _sample_names(objects + count, draws)
    untouched, newcomers = names[:objects], names[objects:]
    changes, spots = [], []
    for new in newcomers:
        kind = CHANGE_TYPES[draws.below(len(CHANGE_TYPES))]
        old = "" if kind == ADD else untouched.pop()
        changes.append(Change(kind, old or new, new * (kind == REPLACE)))
        spots += [_Spot(old, "" if kind in (DELETE, MOVE) else new), *[_Spot("", old)] * (kind == MOVE)]
    return changes, spots + [_Spot(name, name) for name in untouched]


def _scenes(spots: list[_Spot], recipe: MultiChangeRecipe, size: Size, draws: Draws) -> list[Scene]:
    # The largest have the fewest places to go.
    spots = sorted(spots, key=lambda spot: -max(map(_size, spot)))
    slots: list[list[list[Slot]]] = [[], []]
    for spot in spots:
        rotations = {name: sample_rotation(draws) for name in spot}
        for scene, name in zip(slots, spot, strict=True):
            scene.append([Slot(name, GROUND, _size(name) / 2, rotations[name], _size(name))] * bool(name))
    reach = np.array([max(map(_reach, spot)) for spot in spots])
    moves = np.array([[bool(a.before) and a.before == b.after for b in spots] for a in spots])
    gaps = np.where(moves | moves.T, _SHORTEST_MOVE, reach[:, None] + reach + _CLEARANCE)
    lights = sample_lights(recipe.light_jitter, draws)
    left, right = draws.sample(look.WALL_ALBEDOS, 2)

    def cameras() -> list[Camera]:
        return [_CAMERA, replace(_CAMERA, position=jittered(_CAMERA.position, recipe.camera_jitter, draws))]

    return [
        Scene(camera=camera, lights=lights, objects=tuple(draws.shuffled(objects)), walls=(left, right))
        for camera, objects in lay_out(Layout(slots, gaps, recipe.FRAME, _MIN_PIXELS, _TRIES), cameras, size, draws)
    ]


def _size(name: str) -> float:
    return SIZES.get(name.partition(" ")[0], 0.0)


def _reach(name: str) -> float:
    return _size(name) * (_CUBE_REACH if name.endswith("cube") else 0.5)
