"""The Blender engine: Cycles in worker processes, because `bpy` cannot fork, prints past `sys.stdout`, and leaks."""

import importlib.util
import pickle
import platform
import queue
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import Any

from ovt.engines import Picture
from ovt.engines.filtering import soften
from ovt.manifest import EngineSettings
from ovt.running.threads import usable_cores
from ovt.scene import Scene, Size
from sgbase.errors import UserError

# Raised whenever the same scene would look different.
LOOK = 1
SAMPLES = 4
SYSTEM_PACKAGES = "libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxkbcommon0 libsm6 libice6 libgl1"

_IMAGES_PER_PROCESS = 1000
_CORES_PER_WORKER = 4  # one small render cannot keep many cores busy
_MAX_DEFAULT_WORKERS = 8  # each takes about half a gigabyte


class BlenderEngine:
    def __init__(
        self, size: Size, samples: int | None, denoise: bool | None, masks: bool, device: str, workers: int | None
    ) -> None:
        if importlib.util.find_spec("bpy") is None:
            raise UserError(_how_to_get_bpy())
        self.workers = workers or min(max(usable_cores() // _CORES_PER_WORKER, 1), _MAX_DEFAULT_WORKERS)
        threads = -(-usable_cores() // self.workers)
        samples, denoise = samples or SAMPLES, denoise is not False
        self._processes = [_Process((size, samples, denoise, device, threads)) for _ in range(self.workers)]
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
        process = self._idle.get()
        try:
            image, mask = process.draw(scene, self.settings.masks)
        finally:
            self._idle.put(process)
        return Picture(soften(image), mask)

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
        command = [sys.executable, "-P", "-m", "ovt.engines.blender_worker"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        return self._ask(self._setup)

    def draw(self, scene: Scene, mask: bool) -> Picture:
        if self._closed:
            raise UserError("the Blender engine has been closed")
        if self._child is None or self._images >= _IMAGES_PER_PROCESS:
            self.start()
        self._images += 1
        return Picture(*self._ask((scene, mask)))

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
            status = child.wait()
            self._log.seek(0)
            last_words = self._log.read()[-600:].decode(errors="replace").strip()
            self._stop()
            raise UserError(
                f"a Blender worker died with status {status}. Finished pairs are kept: repeat the command to carry on"
                + (f". Its last output was:\n{last_words}" if last_words else "")
            ) from error
        if isinstance(reply, UserError):
            raise reply
        return reply

    def _stop(self) -> None:
        child: Any
        child, self._child = self._child, None
        if child is not None:
            # A worker ends as soon as its input does, even in the middle of a render.
            with suppress(BrokenPipeError):
                child.stdin.close()
            child.wait()
            child.stdout.close()


def has_wheel() -> bool:
    """Whether a `bpy` that we support exists for this Python and processor."""
    return sys.version_info[:2] in ((3, 11), (3, 13)) and platform.machine() != "aarch64"


def _how_to_get_bpy() -> str:
    if has_wheel():
        return "Blender's module bpy is not installed. In the project's folder, run: pip install '.[render]'"
    return (
        f"Blender's module bpy has no wheel for Python {platform.python_version()} on {platform.machine()}. "
        "Use --engine analytic, or on x86-64 or macOS run: python3.11 -m pip install '.[render]' (3.13 works too)"
    )
