import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Third-party sample data, which is kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no sample data at {folder}")
    return folder
