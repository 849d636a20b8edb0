"""What a scene is: frozen, plain data that any engine can draw.

World coordinates are Blender's: z is up, and the ground is z = 0. Pixel coordinates start at the top left corner.
"""

import msgspec

from ovt.dag import Edge
from ovt.graph import Change, Graph
from ovt.vocabulary import CHANGE_TYPES, NAMES

Point = tuple[float, float, float]
Size = tuple[int, int]  # width, height in pixels

# The frame in which scenes are judged readable. Other sizes show all of it, centred.
FRAME: Size = (320, 240)

_NAMES = frozenset(NAMES)


class Object(msgspec.Struct, frozen=True, gc=False):
    name: str  # "<colour> <material> <shape>", after "small" or "large" where sizes differ
    on: str  # the name of the object underneath, or "ground"
    position: Point  # of the centre
    rotation: float  # radians about z, anticlockwise seen from above
    size: float  # width and height
    box: tuple[int, int, int, int]  # x0, y0, x1, y1 of `image[y0:y1, x0:x1]`, hidden parts included
    visible: float  # the share of the outline's area that no other object hides

    @property
    def kind(self) -> str:
        """Its name without a size, which no other object of the scene shares."""
        return " ".join(self.name.split()[-3:])


class Camera(msgspec.Struct, frozen=True, gc=False):
    """An upright pinhole camera."""

    position: Point
    target: Point
    focal_length: float  # mm
    sensor_width: float  # mm, across `FRAME`

    def focal_pixels(self, size: Size) -> float:
        """The focal length in the pixels of an image of this size."""
        return self.focal_length / self.sensor_width * FRAME[0] * frame_scale(size)


class Light(msgspec.Struct, frozen=True, gc=False):
    """A square light aimed at the origin. `ovt.look.LAMPS[name]` has its power, side and colour."""

    name: str
    position: Point


class Scene(msgspec.Struct, frozen=True, gc=False, kw_only=True, omit_defaults=True):
    image: str | None = None  # relative to the dataset's folder
    mask: str | None = None  # 0 for the background, i + 1 for `objects[i]`
    camera: Camera
    lights: tuple[Light, ...]
    objects: tuple[Object, ...]
    walls: tuple[Point, Point] | None = None  # the linear RGB albedos of `ovt.look`'s left and right walls


class Answer(msgspec.Struct, frozen=True, gc=False):
    """The part of a pair that scoring needs."""

    id: str
    pattern: str
    changes: tuple[Change, ...]
    order: tuple[Edge, ...]

    @property
    def graph(self) -> Graph:
        return Graph(self.changes, self.order)

    def fault(self) -> str | None:
        """What makes a record that was read unusable."""
        for own in self.changes:
            if own.type not in CHANGE_TYPES or not _NAMES.issuperset((own.object, own.source, own.target)):
                return f"{str(own)[:120]!r} is not a change"
        known = all(0 <= node < len(self.changes) for edge in self.order for node in edge)
        return None if known else "`order` names a change that is not there"


class Pair(Answer, frozen=True, gc=False):
    """Two scenes and the graph between them: one line of a `labels.jsonl`."""

    before: Scene
    after: Scene


def frame_scale(size: Size) -> float:
    """Pixels of an image of this size to one pixel of `FRAME`."""
    return min(size[0] / FRAME[0], size[1] / FRAME[1])
