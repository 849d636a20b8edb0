"""One image's scene graph. Each relation is true with a margin, and no two objects are related twice."""

import math
from collections.abc import Iterator, Sequence

from ovt.scene import Camera, Object, Scene
from ovt.vocabulary import GROUND

Relation = tuple[int, int, str]  # the subject's and the object's place in `Scene.objects`, and the predicate

MEANINGS = {
    "on": "stands directly on the object",
    "above": "is higher in the same stack, with something between them",
    "hiding": "covers at least 15% of the object, which is the top of another stack or stands alone",
    "left of": "stands on the ground, to the left of the object in the picture",
    "right of": "stands on the ground, to the right of the object in the picture",
    "in front of": "stands on the ground, nearer to the camera than the object",
    "behind": "stands on the ground, farther from the camera than the object",
}
ON, ABOVE, HIDING, LEFT, RIGHT, FRONT, BEHIND = PREDICATES = tuple(MEANINGS)

_MOST_VISIBLE = 0.85
# A direction is clear when the offset along it is this many times the offset across it: within 27 degrees.
_CLEAR = 2.0


def scene_relations(scene: Scene) -> list[Relation]:
    """Where two rules relate the same objects, the first one holds: support, then hiding, then direction."""
    stacks = _stacks(scene.objects)
    spots = [_seen_from(scene.camera, scene.objects[stack[0]]) for stack in stacks]
    found: dict[frozenset[int], Relation] = {}
    for relation in (*_supports(stacks), *_hidings(scene.objects, stacks), *_directions(stacks, spots)):
        found.setdefault(frozenset(relation[:2]), relation)
    return sorted(found.values())


def _stacks(objects: Sequence[Object]) -> list[list[int]]:
    """The places in `objects` of each stack's members, from the ground up."""
    riders = {item.on: place for place, item in enumerate(objects) if item.on != GROUND}
    stacks = [[place] for place, item in enumerate(objects) if item.on == GROUND]
    for stack in stacks:
        while objects[stack[-1]].name in riders:
            stack.append(riders.pop(objects[stack[-1]].name))
    return stacks


def _supports(stacks: list[list[int]]) -> Iterator[Relation]:
    for stack in stacks:
        for high in range(1, len(stack)):
            for low in range(high):
                yield stack[high], stack[low], ON if high == low + 1 else ABOVE


def _hidings(objects: Sequence[Object], stacks: list[list[int]]) -> Iterator[Relation]:
    """Records say how much of an object is hidden, but not by what. That is certain where one box alone meets its own.

    A rider hides part of its support, so only the top of each stack is judged.
    """
    for stack in stacks:
        top = objects[stack[-1]]
        if top.visible <= _MOST_VISIBLE:
            others = [place for place, item in enumerate(objects) if place not in stack and _boxes_meet(item, top)]
            if len(others) == 1:
                yield others[0], stack[-1], HIDING


def _boxes_meet(first: Object, second: Object) -> bool:
    """Touching counts, since an overlap of less than a pixel may have been rounded away."""
    (left, top, right, bottom), (x0, y0, x1, y1) = first.box, second.box
    return left <= x1 and x0 <= right and top <= y1 and y0 <= bottom


def _directions(stacks: list[list[int]], spots: list[tuple[float, float, float]]) -> list[Relation]:
    """Relate each object on the ground to the nearest other one that lies in a clear direction.

    `left of` and `in front of` come first, so that they are the ones kept when two objects choose each other.
    """
    relations = []
    for stack, (column, ahead, depth) in zip(stacks, spots, strict=True):
        choices = []
        for other, (other_column, other_ahead, other_depth) in zip(stacks, spots, strict=True):
            # Sideways is measured in the picture, and scaled back to the world at the pair's depth.
            right, away = (column - other_column) * (depth + other_depth) / 2, ahead - other_ahead
            if abs(right) > _CLEAR * abs(away):
                choices.append((right * right + away * away, other[0], RIGHT if right > 0 else LEFT))
            elif abs(away) > _CLEAR * abs(right):
                choices.append((right * right + away * away, other[0], BEHIND if away > 0 else FRONT))
        if choices:
            relations.append((stack[0], *min(choices)[1:]))
    return sorted(relations, key=lambda relation: relation[2] in (RIGHT, BEHIND))


def _seen_from(camera: Camera, item: Object) -> tuple[float, float, float]:
    """An object's foot: its picture column in focal lengths, its distance ahead along the ground, and its depth."""
    x, y, z = (target - eye for target, eye in zip(camera.target, camera.position, strict=True))
    level = math.sqrt(x * x + y * y)
    east, north = item.position[0] - camera.position[0], item.position[1] - camera.position[1]
    ahead = (east * x + north * y) / level
    depth = (ahead * level - camera.position[2] * z) / math.sqrt(level * level + z * z)
    return (east * y - north * x) / level / depth, ahead, depth
