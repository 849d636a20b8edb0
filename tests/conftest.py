import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import ovt


@pytest.fixture(scope="session")
def shared_data():
    """Third-party sample data, which is kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no sample data at {folder}")
    return folder


@pytest.fixture(scope="session")
def ovt_command():
    """Runs `ovt` in this process, and returns click's result."""
    from ovt.cli import main

    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def labels(tmp_path_factory):
    """The folder of an OVT dataset of 1,200 and 300 pairs, without images."""
    root = tmp_path_factory.mktemp("data") / "ovt"
    ovt.render(ovt.Plan(pairs=1500, labels_only=True), root, quiet=True)
    return root
