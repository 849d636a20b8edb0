import os
import shutil
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner

import ovt
from ovt.engines.blender_install import blender_python

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("blender") and not blender_python().is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Blender is not installed")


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


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """A dataset of 40 train and 10 test pairs."""
    root = tmp_path_factory.mktemp("data") / "ovt"
    ovt.render(ovt.Plan(recipe=ovt.Recipe(seed=11), pairs=50, engine="analytic"), root, quiet=True)
    return root


@pytest.fixture(scope="session")
def walled(tmp_path_factory):
    """A multi-change dataset of 40 train, 10 val and 10 test pairs."""
    root = tmp_path_factory.mktemp("data") / "multi-change"
    ovt.render(ovt.Plan(recipe=ovt.MultiChangeRecipe(seed=11), pairs=60, engine="analytic"), root, quiet=True)
    return root


@pytest.fixture
def page():
    """A tab of Chromium. The test fails if a page has an error, or asks for anything that is not local."""
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=program).new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        local = ("file:", "data:", "blob:", "http://127.0.0.1:")
        tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield tab
    assert not faults


@pytest.fixture(scope="session")
def fits_a_phone():
    def check(page):
        page.set_viewport_size({"width": 360, "height": 700})
        return page.evaluate("document.documentElement.scrollWidth") <= 360

    return check
