"""Each JSON file that we read, with one value changed or removed at random: it is read, or refused with a message."""

import copy
import json
import random
import shutil
from pathlib import Path

import pytest

import leaderboard
import ovt
import vg_tools
from leaderboard.captions.oracle import write_oracle_submission
from leaderboard.ovt.chance import write_chance_submission
from sgbase.errors import UserError
from sgbase.jsonio import read_json_bytes

ODD = [None, True, 0, -1, 2.5, 10**6, 10**30, 1e308, "", " ", "7", "é/..", [], [[]], [None], [-1, 99], {}, {"a": 1}]
TRIALS = 120


def damaged(value, draws):
    """Descends at random, so that a large list gets no more attention than a short header."""
    parent = root = [copy.deepcopy(value)]
    key = 0
    while isinstance(child := parent[key], dict | list) and child and (parent is root or draws.random() < 0.8):
        parent, key = child, draws.choice(list(child) if isinstance(child, dict) else range(len(child)))
    if draws.random() < 0.15:
        del parent[key]
    else:
        parent[key] = draws.choice(ODD)
    return root[0]


def survives(path, read):
    first, *rest = read_json_bytes(path).splitlines() if path.suffix == ".jsonl" else [read_json_bytes(path)]
    read()
    refused = 0
    for seed in range(TRIALS):
        path.write_bytes(b"\n".join([json.dumps(damaged(json.loads(first), random.Random(seed))).encode(), *rest]))
        try:
            read()
        except UserError:
            refused += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert refused


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("leaderboard.bootstrap.RESAMPLES", 10)
    monkeypatch.setattr("leaderboard.captions.overlap.METRICS", {})


@pytest.fixture(params=["ovt", "multi-change"])
def data(request, pictures, walled):
    """With its answers in preds.json."""
    root = shutil.copytree(pictures if request.param == "ovt" else walled, Path("data"))
    (write_chance_submission if request.param == "ovt" else write_oracle_submission)("preds.json", root)
    return root


@pytest.mark.parametrize("name", ["preds.json", "data/manifest.json", "data/test/0000/labels.jsonl"])
def test_submissions_and_datasets(name, data):
    def read():
        leaderboard.evaluate("preds.json", data, intervals=True)
        ovt.write_sheet(ovt.dataset.open_split(data), "sheet.png", 1)

    survives(Path(name), read if name.endswith("l") else lambda: leaderboard.evaluate("preds.json", data))


@pytest.mark.parametrize("pattern", ["*/*/result.json", "*/truth-*"])
def test_boards(pattern, data):
    leaderboard.submit("preds.json", data)

    def read():
        failed = [own for own in leaderboard.verify() if own.state == "failed"]
        leaderboard.build_site()
        if failed:
            raise UserError(failed[0].reason)

    survives(next(Path("board").glob(pattern)), read)


@pytest.fixture
def graphs(pictures):
    return ovt.export_coco(pictures, "coco", pairs=10)


@pytest.mark.parametrize("name", ["test.json", "rel.json"])
def test_coco_style_graphs(name, graphs):
    survives(graphs / name, lambda: vg_tools.load(graphs, check_photos=()).fingerprint("test"))


def test_scene_graph_submissions(graphs):
    data = vg_tools.load(graphs)
    images = [
        {"id": own.id, "boxes": own.boxes.tolist(), "labels": own.labels.tolist(), "scores": [1] * len(own.labels)}
        | {"relations": [[*row, 0.5] for row in own.relations.tolist()]}
        for own in data.split("test")
    ]
    Path("preds.json").write_text(json.dumps({"format": 1, "task": "sgdet", "split": "test", "images": images}))
    survives(Path("preds.json"), lambda: leaderboard.evaluate("preds.json", data))
