"""The project's own board."""

from pathlib import Path

import leaderboard
import ovt
import vg_tools
from leaderboard.ovt.scoring import Truth
from sgbase.jsonio import read_json

BOARD = Path(leaderboard.__file__).with_name("entries")


def test_every_entry_verifies(shared_data):
    assert [own for own in leaderboard.verify(BOARD, [shared_data / "vrd"]) if own.state != "verified"] == []


def test_the_ovt_truth_is_the_generators():
    truths = [read_json(path, Truth) for path in BOARD.glob("*/truth-*.json.gz")]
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
