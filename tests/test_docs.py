"""Pages whose examples are small enough to run just as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    ("name", "made"), [("your-model.md", ["site/index.html", "mine.tex"]), ("multi-change.md", ["sheet.png"])]
)
def test_a_pages_examples_run_in_order(name, made, tmp_path):
    # Without Java on the path, no caption waits for METEOR.
    environment = {**os.environ, "PATH": str(Path(sys.executable).parent), "SGBENCH_DATA": ""}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / name).read_text(), re.DOTALL):
        command = ["/bin/sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        done = subprocess.run([*command, code], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert all((tmp_path / own).stat().st_size for own in made)
