"""Blender's own Python environment. Its module `bpy` is built for one Python alone, which is older than ours."""

import os
import subprocess
import sys
from pathlib import Path

from sgbase.errors import UserError, needs_extra

PYTHON = "3.13"
PACKAGES = ("bpy==5.3.*", "msgspec", "pillow")  # and numpy, which bpy brings

_FOLDER = Path(sys.prefix, "blender")


def blender_python() -> Path:
    """The interpreter that Blender's workers run on, which may not exist yet."""
    own = _FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    return Path(os.environ.get("OVT_BLENDER_PYTHON") or own)


def install_blender(python: str = PYTHON) -> Path:
    """Make that environment inside ours, and return its folder. uv downloads `python` if the machine lacks it."""
    with needs_extra("render"):
        from uv import find_uv_bin

    variables = {**os.environ, "PYENV_VERSION": PYTHON}  # or pyenv would hide every Python but the current one
    for arguments in (
        ["venv", "--no-project", "--allow-existing", "--python", python, str(_FOLDER)],
        ["pip", "install", "--python", str(_FOLDER), *PACKAGES],
    ):
        if subprocess.run([find_uv_bin(), "--quiet", *arguments], env=variables).returncode:
            raise UserError(
                f"Blender could not be installed in {_FOLDER}. It needs Python {PYTHON}, which --python can name, and "
                "has no build for Linux on arm64. `ovt render --engine analytic` works without it"
            )
    return _FOLDER
