"""The analytic engine's face to the runner."""

from ovt.engines import Picture
from ovt.engines.analytic.frames import draw_image, draw_mask
from ovt.engines.analytic.room import light_room
from ovt.engines.analytic.samples import sample_tables
from ovt.engines.analytic.stage import build_stage
from ovt.engines.filtering import soften
from ovt.manifest import EngineSettings
from ovt.rays.lanes import WIDTH
from ovt.scene import Scene, Size
from sgbase.threads import usable_cores

# Raised whenever the same scene would look different.
LOOK = 1
SAMPLES = WIDTH


class AnalyticEngine:
    """`samples` is the least for a pixel that shows an object, and is rounded up to whole packets."""

    device = "CPU"

    def __init__(self, size: Size, samples: int | None, masks: bool, workers: int | None) -> None:
        self._size = size
        self._packets = -(-(samples or SAMPLES) // WIDTH)
        self._tables = sample_tables()
        self.settings = EngineSettings("analytic", str(LOOK), self._packets * WIDTH, False, masks)
        self.workers = workers or usable_cores()

    def draw(self, scene: Scene) -> Picture:
        stage = build_stage(scene, self._size)
        room = light_room(scene.lights, scene.walls)
        image = soften(draw_image(stage, room, self._tables, self._packets, *self._size))
        return Picture(image, draw_mask(stage, *self._size) if self.settings.masks else None)

    def close(self) -> None:
        """There is nothing to release."""
