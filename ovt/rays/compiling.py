"""How ray code is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# For functions that only compiled code calls. Those that allocate nothing go without reference counting.
_INNER = {"error_model": "numpy", "fastmath": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined: Callable[..., Any] = numba.njit(forceinline=True, _nrt=False, **_INNER)
compiled: Callable[..., Any] = numba.njit(_nrt=False, **_INNER)
allocating: Callable[..., Any] = numba.njit(**_INNER)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point, which releases the GIL and is cached on disk.

    numba's cache notices edits to the entry point's own file only. A stale kernel would give wrong labels, so the
    name under which it is cached includes a hash of every file that it can draw on.
    """
    package = Path(__file__).parents[1]
    folders = (package / "rays", Path(function.__code__.co_filename).parent)
    sources = sorted({package / "look.py", package / "scene.py", *(path for f in folders for path in f.glob("*.py"))})
    function.__qualname__ += "_" + hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]
    return numba.njit(function, error_model="numpy", fastmath=False, nogil=True, cache=True)
