import shutil

import pytest

import vg_tools


@pytest.fixture(scope="session")
def mini(shared_data):
    return vg_tools.load(shared_data / "vg150-mini")


@pytest.fixture
def mini_copy(shared_data, tmp_path):
    """A copy of the sample HDF5 folder that a test may damage."""
    folder = shutil.copytree(shared_data / "vg150-mini", tmp_path / "mini", copy_function=shutil.copyfile)
    for place in (folder, folder / "images"):
        place.chmod(0o755)
    return folder
