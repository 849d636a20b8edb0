"""The Blender engine: Cycles in worker processes, because `bpy` needs an older Python, cannot fork, and leaks."""

import pickle
import queue
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ovt.engines import Picture
from ovt.engines.blender_install import blender_python
from ovt.engines.blender_worker import NOT_INSTALLED
from ovt.engines.filtering import soften
from ovt.engines.shots import Shot
from ovt.engines.window import BACKDROP_SCALE, backdrop_size, combine, find_window, suits_backdrop
from ovt.manifest import EngineSettings
from ovt.scene import Scene, Size
from sgbase.errors import UserError
from sgbase.threads import usable_cores

# Raised whenever the same scene would look different.
LOOK = 1
SAMPLES = 4

_MAX_WINDOW_SAMPLES = 8  # whoever asks for more gets every pixel traced in full
_IMAGES_PER_PROCESS = 1000
_CORES_PER_WORKER = 4  # one small render cannot keep many cores busy
_MAX_DEFAULT_WORKERS = 8  # each takes about half a gigabyte
# Our source goes last on the worker's path, as packages that were built for another Python may lie beside it.
_START = "import sys; sys.path.append(sys.argv[2]); from ovt.engines.blender_worker import main; main()"


class BlenderEngine:
    def __init__(
        self, size: Size, samples: int | None, denoise: bool | None, masks: bool, device: str, workers: int | None
    ) -> None:
        if not blender_python().is_file():
            raise UserError(f"there is no {blender_python()}. {NOT_INSTALLED}")
        self.workers = workers or min(max(usable_cores() // _CORES_PER_WORKER, 1), _MAX_DEFAULT_WORKERS)
        threads = -(-usable_cores() // self.workers)
        self._size = size
        samples, denoise = samples or SAMPLES, denoise is not False
        self._processes = [_Process((denoise, device, threads)) for _ in range(self.workers)]
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue()
        for process in reversed(self._processes):
            self._idle.put(process)
        try:
            release, self.device = self._processes[0].start()
        except BaseException:
            self.close()
            raise
        self.settings = EngineSettings("blender", f"{LOOK} (Blender {release})", samples, denoise, masks)

    def draw(self, scene: Scene) -> Picture:
        size, samples, focal = self._size, self.settings.samples, scene.camera.focal_pixels(self._size)
        window, shots = None, []
        if self.settings.denoise and samples <= _MAX_WINDOW_SAMPLES and suits_backdrop(size):
            window = find_window(scene, size)
            # Cycles' noise depends on the most samples that it has yet been asked for. So that no picture depends
            # on earlier ones, the backdrop comes first, and even if this scene has no use for it.
            shots.append(Shot(backdrop_size(size), focal * BACKDROP_SCALE, _MAX_WINDOW_SAMPLES))
        shots.append(Shot(size, focal, samples, window))
        if self.settings.masks:
            shots.append(Shot(size, focal, 1, mask=True))
        process = self._idle.get()
        try:
            pixels = process.draw(scene, shots)
        finally:
            self._idle.put(process)
        mask = pixels.pop() if self.settings.masks else None
        return Picture(soften(combine(pixels[0], pixels[1], window, size) if window else pixels[-1]), mask)

    def close(self) -> None:
        for process in self._processes:
            process.close()


class _Process:
    """One `ovt.engines.blender_worker`, started when it is first needed and replaced before its leaks add up."""

    def __init__(self, setup: tuple[Any, ...]) -> None:
        self._setup = setup
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False

    def start(self) -> tuple[str, str]:
        """Returns Blender's release and the device that it chose."""
        self._stop()
        self._images = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._scratch = tempfile.TemporaryDirectory(prefix="ovt-", ignore_cleanup_errors=True)
        command = [str(blender_python()), "-I", "-c", _START, self._scratch.name, str(Path(__file__).parents[2])]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        return self._ask(self._setup)

    def draw(self, scene: Scene, shots: list[Shot]) -> list[np.ndarray]:
        if self._closed:
            raise UserError("the Blender engine has been closed")
        if self._child is None or self._images >= _IMAGES_PER_PROCESS:
            self.start()
        self._images += 1
        return self._ask((scene, shots))

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _ask(self, request: object) -> Any:
        child: Any = self._child
        try:
            pickle.dump(request, child.stdin)
            child.stdin.flush()
            reply = pickle.load(child.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            with suppress(subprocess.TimeoutExpired):
                child.wait(2)  # so that the status is its own
            self._stop()
            self._log.seek(0)
            last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2][-300:]
            raise UserError(
                f"a Blender worker died ({last_words or f'status {child.wait()}'}). "
                "Finished pairs are kept: repeat the command to carry on"
            ) from error
        if isinstance(reply, UserError):
            raise reply
        return reply

    def _stop(self) -> None:
        child: Any
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            child.wait()
            with suppress(BrokenPipeError):
                child.stdin.close()
            child.stdout.close()
            self._scratch.cleanup()
