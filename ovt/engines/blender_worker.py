"""A process that draws scenes for `ovt.engines.blender`: pickled requests on stdin, and pickled replies on stdout."""

import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from pathlib import Path
from typing import Any, BinaryIO

from sgbase.errors import UserError

SYSTEM_PACKAGES = "libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxkbcommon0 libsm6 libice6 libgl1"
NOT_INSTALLED = "Run `ovt install-blender`, or use --engine analytic"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent alone answers Ctrl-C
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    scratch = Path(sys.argv[1])
    os.environ["TMPDIR"] = str(scratch)  # so that Blender's own temporary files go with ours
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, scratch), daemon=True).start()
    try:
        _serve(requests, replies, scratch)
    except UserError as error:
        _send(replies, error)
    except (OSError, RuntimeError, ValueError) as error:
        _send(replies, UserError(f"Blender failed to draw a picture ({str(error).strip()}). Is {scratch.parent} full?"))


def _serve(requests: queue.SimpleQueue[Any], replies: BinaryIO, scratch: Path) -> None:
    try:
        from ovt.engines import cycles
    except ModuleNotFoundError as error:
        raise UserError(f"Blender's Python, {sys.executable}, lacks {error.name}. {NOT_INSTALLED}") from error
    except ImportError as error:
        raise UserError(
            f"Blender could not be loaded ({error}). On Debian or Ubuntu, run: sudo apt-get install {SYSTEM_PACKAGES}"
        ) from error
    studio = cycles.Studio(scratch, *requests.get())
    _send(replies, (cycles.release(), studio.device))
    while True:
        _send(replies, studio.draw(*requests.get()))


def _listen(requests: queue.SimpleQueue[Any], scratch: Path) -> None:
    """Pass requests on, and end the process if the parent dies."""
    try:
        with os.fdopen(os.dup(sys.stdin.fileno()), "rb") as source:
            while True:
                requests.put(pickle.load(source))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _send(replies: BinaryIO, reply: object) -> None:
    pickle.dump(reply, replies)
    replies.flush()
