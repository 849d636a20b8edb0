import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import vg_tools
from sgbase.errors import UserError
from vg_tools.cli import main
from vg_tools.dataset import VG150_SIZES
from vg_tools.vocabulary import name_key


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_prepare_then_stats_in_the_default_place(shared_data, mini, tmp_path, monkeypatch):
    monkeypatch.setenv("SGBENCH_DATA", str(tmp_path))
    assert run("prepare", shared_data / "vg150-mini").exit_code == 0
    printed = run("stats").stdout
    assert "751" in printed
    assert "not the canonical VG150" in printed
    stats = json.loads(run("stats", "--json").stdout)
    assert stats["splits"]["test"]["fingerprint"] == mini.fingerprint("test")
    assert next(iter(stats["predicate_counts"])) == "on"
    prepared = vg_tools.load(tmp_path / "vg150")
    assert prepared.unrelated["test"].ids == mini.unrelated["test"].ids
    assert [prepared.photo(graph) for graph in prepared.split("test")] == list(map(mini.photo, mini.split("test")))


def test_the_sample_has_a_pinned_fingerprint(mini):
    # Results record fingerprints, so the hash must never change for the same data.
    assert mini.fingerprint("test") == "15e16bf1e1970157"


def test_only_the_standard_sizes_count_as_canonical(mini):
    splits = {name: mini.split("test").take(np.zeros(size)) for name, size in VG150_SIZES.items()}
    assert replace(mini, splits=splits).departures_from_vg150() == []
    assert replace(mini, splits=splits | mini.splits).departures_from_vg150() == ["test has 751 images, not 26,446"]


def test_nothing_is_overwritten_unasked(shared_data, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert "holds other files" in run("prepare", shared_data / "vg150-mini", "--out", tmp_path, "--force").stderr
    out = tmp_path / "out"
    for _ in range(2):
        assert run("prepare", shared_data / "vg150-mini", "--out", out).exit_code == 0
    assert "--force" in run("prepare", shared_data / "vrd", "--out", out).stderr
    assert vg_tools.load(out).name == "vg150"
    assert run("prepare", shared_data / "vrd", "--out", out, "--force").exit_code == 0
    assert vg_tools.load(out).fingerprint("test") == vg_tools.load(shared_data / "vrd").fingerprint("test")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("scene-graphs.npz", lambda data: data[:-100], "cut off"),
        ("scene-graphs.npz", lambda data: data[:5000] + bytes(64) + data[5064:], "damaged"),
        ("scene-graphs.json", lambda data: data.replace(b"2339172", b"2339"), "damaged"),
        ("scene-graphs.json", lambda data: data.replace(b'"format":1', b'"format":2'), "format 2"),
    ],
)
def test_a_changed_folder_is_refused(shared_data, tmp_path, name, change, message):
    vg_tools.prepare(shared_data / "vg150-mini", tmp_path)
    (tmp_path / name).write_bytes(change((tmp_path / name).read_bytes()))
    with pytest.raises(UserError, match=message):
        vg_tools.load(tmp_path)


def test_wrong_sources_and_options_get_one_line(shared_data, tmp_path):
    for arguments, message in [
        ([tmp_path], "holds no scene graphs"),
        ([tmp_path / "absent"], "no such file"),
        ([shared_data / "vrd", "--objects", 5], "raw Visual Genome"),
        ([shared_data / "vrd", "--fix-sizes"], "needs the photos"),
    ]:
        result = run("prepare", *arguments, "--out", tmp_path / "out")
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_names_match_however_their_accents_are_encoded():
    assert name_key("Caf\u00e9_table") == name_key("cafe\u0301 table") != name_key("cafe table")
