import gzip
import json

import pytest
from click.testing import CliRunner

import ovt
import vg_tools
from leaderboard.cli import main
from leaderboard.ovt import write_submission


@pytest.fixture(scope="session")
def mini_folder(shared_data, tmp_path_factory):
    return vg_tools.prepare(shared_data / "vg150-mini", tmp_path_factory.mktemp("data") / "vg150")[1]


@pytest.fixture(scope="session")
def mini(mini_folder):
    return vg_tools.load(mini_folder)


@pytest.fixture(scope="session")
def golden(shared_data):
    """A fresh copy of a task's sample submission, cut to its first images."""
    tasks = ("predcls", "sgcls", "sgdet")
    files = {task: json.loads(gzip.decompress((shared_data / f"golden/{task}.json.gz").read_bytes())) for task in tasks}
    return lambda task, images=60: json.loads(json.dumps(files[task] | {"images": files[task]["images"][:images]}))


@pytest.fixture
def saved(tmp_path):
    """Write JSON, or bytes, and give the file's path."""

    def save(contents, name="predictions.json"):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else json.dumps(contents).encode())
        return tmp_path / name

    return save


@pytest.fixture
def sgbench():
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def refusal(sgbench, mini_folder, tmp_path):
    """The one line with which the command refuses a file, having printed and written no number."""

    def refuse(path, *options):
        run = sgbench("evaluate", path, "--data", mini_folder, "--json", tmp_path / "result.json", *options)
        assert (run.exit_code, run.stdout, run.stderr.count("\n")) == (1, "", 1), run.output
        assert not (tmp_path / "result.json").exists()
        return run.stderr

    return refuse


@pytest.fixture
def answer(labels, tmp_path_factory):
    """Writes a submission. Of each four scenes, `right` are true, and the others have no order."""

    def write(method="mine", right=2, data=labels, **provenance):
        split, path = ovt.Split(data), tmp_path_factory.mktemp("answers") / "preds.json"
        graphs = {own.id: own.graph if at % 4 < right else ovt.Graph(own.changes) for at, own in enumerate(split)}
        write_submission(path, graphs, split, method, provenance)
        return path

    return write
