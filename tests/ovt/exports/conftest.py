import json

import pytest
from click.testing import CliRunner

import ovt
from leaderboard.cli import main


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """A dataset of 80 and 20 pairs at the usual size, with masks."""
    root = tmp_path_factory.mktemp("exports") / "ovt"
    ovt.render(ovt.Plan(pairs=100, engine="analytic", masks=True), root, quiet=True)
    return root


@pytest.fixture
def small(tmp_path):
    """A dataset of 8 and 2 pairs, which a test may damage."""
    ovt.render(ovt.Plan(pairs=10, engine="analytic", size=(32, 24)), tmp_path / "ovt", quiet=True)
    return tmp_path / "ovt"


@pytest.fixture
def evaluate(tmp_path):
    """Runs `sgbench evaluate` on a submission, and returns the result."""

    def run(submission, data, *options):
        path, result = tmp_path / "submission.json", tmp_path / "result.json"
        path.write_text(json.dumps(submission))
        ran = CliRunner().invoke(main, ["evaluate", *map(str, (path, "--data", data, "--json", result, *options))])
        assert ran.exit_code == 0, ran.output
        return json.loads(result.read_text())

    return run
