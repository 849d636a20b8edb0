"""The project's own board."""

from pathlib import Path

import leaderboard
import ovt
import vg_tools
from leaderboard.captions import scoring as captions
from leaderboard.ovt.scoring import Truth
from ovt.multi_change.sampling import sample_pair
from sgbase.jsonio import read_json

BOARD = Path(leaderboard.__file__).with_name("entries")


def test_every_entry_verifies(shared_data, monkeypatch):
    """But for METEOR, whose Java takes half a minute an entry."""
    monkeypatch.setenv("PATH", "")
    verdicts = leaderboard.verify(BOARD, [shared_data / "vrd"])
    assert {own[1:] for own in verdicts} == {
        ("verified", ""),
        ("unchecked", "METEOR is not checked: there is no `java` on the PATH"),
    }


def test_the_multi_change_truth_is_the_generators():
    (path,) = BOARD.glob("multi-change-*/truth-*.json.gz")
    truth = read_json(path, captions.Truth)
    pairs = (sample_pair(truth.recipe, truth.split, index) for index in range(len(truth.references)))
    assert {own.id: list(own.captions) for own in pairs} == truth.references


def test_the_ovt_truth_is_the_generators():
    truths = [read_json(path, Truth) for path in BOARD.glob("ovt-*/truth-*.json.gz")]
    assert truths
    for truth in truths:
        pairs = ovt.sample_pairs(truth.recipe, truth.split, len(truth.answers))
        assert [(own.id, own.pattern, own.graph) for own in pairs] == [
            (own.id, own.pattern, own.graph) for own in truth.answers
        ]


def test_the_exported_truth_is_the_generators(ovt_command, tmp_path):
    (kept,) = map(vg_tools.load, BOARD.glob("*/truth-*/"))
    ovt_command("render", "--preset", "v1", "--pairs", 2500, "--engine", "analytic", "--out", tmp_path / "pairs")
    made = vg_tools.load(ovt.export_coco(tmp_path / "pairs"), check_photos=())
    assert {name: kept.fingerprint(name) for name in kept.splits} == {
        name: made.fingerprint(name) for name in made.splits
    }
