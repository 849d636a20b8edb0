import pytest
import torch
from click.testing import CliRunner

from baselines.cli import main
from tests.drawn_genome import write_genome

GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))


@pytest.fixture(scope="session", params=["cpu", GPU])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    write_genome(folder := tmp_path_factory.mktemp("source"))
    return folder


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("SGBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def command():
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
