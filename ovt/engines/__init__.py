"""How a scene is drawn. An engine takes a scene and returns pixels; labels never depend on it."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from ovt.manifest import EngineSettings
from ovt.scene import FRAME, Scene, Size
from sgbase.errors import UserError, needs_extra

if TYPE_CHECKING:
    import numpy

ENGINES = ("blender", "analytic")
DEVICES = ("auto", "cpu", "gpu")
MAX_SAMPLES = 1 << 16
SIDES = range(16, 4097)


class Picture(NamedTuple):
    image: "numpy.ndarray"  # uint8 sRGB, (height, width, 3)
    mask: "numpy.ndarray | None"  # uint8, (height, width): 0 for the background, i + 1 for object i


class Engine(Protocol):
    """`draw` may be called from `workers` threads at once."""

    settings: EngineSettings
    device: str
    workers: int

    def draw(self, scene: Scene) -> Picture: ...

    def close(self) -> None: ...


def open_engine(
    name: str = "blender",
    *,
    size: Size = FRAME,
    samples: int | None = None,
    denoise: bool | None = None,
    masks: bool = False,
    device: str = "auto",
    workers: int | None = None,
) -> Engine:
    """Start an engine; `close` it afterwards. `None` leaves a setting to the engine."""
    check_size(size)
    if name not in ENGINES:
        raise UserError(f"unknown engine {name!r}: choose {' or '.join(ENGINES)}")
    if device not in DEVICES:
        raise UserError(f"unknown device {device!r}: choose one of {', '.join(DEVICES)}")
    if samples is not None and not 1 <= samples <= MAX_SAMPLES:
        raise UserError(f"samples must be from 1 to {MAX_SAMPLES:,}, not {samples}")
    if name == "blender":
        from ovt.engines.blender import BlenderEngine

        return BlenderEngine(size, samples, denoise, masks, device, workers)
    if device == "gpu" or denoise:
        raise UserError("the analytic engine runs on the CPU and has no denoiser. Leave out --device gpu and --denoise")
    with needs_extra("render"):
        from ovt.engines.analytic.engine import AnalyticEngine

    return AnalyticEngine(size, samples, masks, workers)


def check_size(size: Size) -> None:
    if not all(side in SIDES for side in size):
        raise UserError(f"each side of an image must be from {SIDES[0]} to {SIDES[-1]} pixels, not {size[0]}x{size[1]}")
