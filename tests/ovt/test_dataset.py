"""Reading, describing and verifying datasets."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ovt
from sgbase.errors import UserError


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("rendered")
    ovt.render(ovt.Plan(pairs=20, engine="analytic", masks=True), root, quiet=True)
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "ovt")


def edit_record(root, change):
    path = root / "test/0000/labels.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    change(records[1])
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_a_split_reads_like_a_list(labels):
    split = ovt.Split(labels, "train")
    pairs = list(split)
    assert pairs == list(ovt.sample_pairs(count=1200))
    assert [split[index] for index in (0, 999, 1000, -1, np.int64(7))] == [pairs[i] for i in (0, 999, 1000, -1, 7)]
    assert split[998:1002] == pairs[998:1002]
    with pytest.raises(IndexError):
        split[1200]


def test_a_record_has_the_documented_keys(root):
    record = json.loads((root / "test/0000/labels.jsonl").read_text().splitlines()[0])
    assert record.keys() == {"id", "pattern", "before", "after", "changes", "order"}
    assert record["before"].keys() == {"image", "mask", "camera", "lights", "objects"}
    assert record["before"]["objects"][0].keys() == {"name", "on", "position", "rotation", "size", "box", "visible"}
    assert record["changes"][0].keys() == {"type", "object", "from", "to"}
    assert (record["id"], record["before"]["image"]) == ("test-000000", "test/0000/000000_before.png")


def test_a_dataset_of_format_1_still_opens():
    stored = Path(__file__).parent / "format-1"
    assert list(ovt.find_problems(stored)) == []
    split = ovt.Split(stored, "test")
    assert split.image(split[0].before).shape == (48, 64, 3)


def test_graphs_convert_to_networkx(labels):
    pair = next(pair for pair in ovt.Split(labels) if pair.pattern == "fork+1")
    graph = pair.graph.to_networkx()
    assert (len(graph), set(graph.edges)) == (4, set(pair.order))
    assert graph.nodes[2]["from"] == pair.changes[2].source


def test_a_split_converts_to_pandas(labels):
    table = ovt.Split(labels).to_pandas()
    assert (len(table), table.index[0]) == (300, "test-000000")
    assert (table["add"] - table["delete"] == table.objects_after - table.objects_before).all()
    assert table.layers.mean() == pytest.approx(32 / 15)


def test_stats_stand_beside_the_papers(labels, ovt_command):
    table = ovt.Split(labels).to_pandas()
    means = [f"{table[column].mean():.2f}" for column in ("changes", "layers", "add", "delete", "move")]
    lines = [" ".join(line.split()) for line in ovt_command("stats", labels).stdout.splitlines()]
    assert f"This dataset, test 300 {' '.join(means)}" in lines
    assert "Paper, train (as published) 120,000 3.26 2.13 1.35 0.76 1.15" in lines


def test_labels_resaved_on_windows_read_the_same(root, original):
    path = root / "test/0000/labels.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert [ovt.Split(root)[index] for index in range(4)] == list(ovt.Split(root)) == list(ovt.Split(original))


def test_an_unfinished_dataset_is_never_read_as_whole(root):
    path = root / "test/0000/labels.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:3]))
    with pytest.raises(UserError, match="unfinished: test-000003"):
        ovt.Split(root).fingerprint()
    assert len(list(ovt.Split(root, first=3))) == 3


def test_a_newer_format_is_named(root):
    (root / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="format 2"):
        ovt.Split(root)


def test_a_record_cannot_name_a_file_elsewhere(root):
    edit_record(root, lambda record: record["after"].update(image="../other.png"))
    with pytest.raises(UserError, match="outside the dataset"):
        ovt.Split(root).image(ovt.Split(root)[1].after)


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


IMAGE = "test/0000/000001_after.png"
DAMAGE = {
    "No such file": lambda root: (root / "test/0000/000001_before_mask.png").unlink(),
    "000001_after.png: not a whole picture": lambda root: (root / IMAGE).write_bytes(
        (root / IMAGE).read_bytes()[:-200]
    ),
    "checksum": lambda root: flip_a_byte(root / IMAGE),
    "should be 320x240": lambda root: Image.new("RGB", (8, 8)).save(root / IMAGE),
    "does not follow": lambda root: edit_record(
        root, lambda record: record["changes"][0].update(to=record["changes"][0]["object"])
    ),
    "is not a change": lambda root: edit_record(root, lambda record: record["changes"][0].update(to="red")),
    "`after` is not what": lambda root: edit_record(
        root, lambda record: record["after"]["objects"][0].update(visible=0)
    ),
    "in the place of test-000001": lambda root: edit_record(root, lambda record: record.update(id="test-000002")),
    "unfinished": lambda root: (root / "train/0000/labels.jsonl").unlink(),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_verify_names_the_damage(message, root, ovt_command):
    assert ovt_command("verify", root).exit_code == 0
    DAMAGE[message](root)
    result = ovt_command("verify", "--data", root)
    assert (result.exit_code, len(result.stdout.splitlines())) == (1, 1)
    assert message in result.stdout


def test_the_sheet_shows_the_pairs(root, tmp_path, ovt_command):
    assert ovt_command("sheet", root, "--count", 2, "--start", 3, "--out", tmp_path / "sheet.png").exit_code == 0
    sheet, split = np.array(Image.open(tmp_path / "sheet.png")), ovt.Split(root, "train")
    assert (sheet[24:264, 336:656] == split.image(split[3].after)).mean() > 0.9
    assert sheet[24:70, 672:].min() < 50  # the graph's text


def test_a_sheet_needs_images(labels, tmp_path, ovt_command):
    assert "labels only" in ovt_command("sheet", labels, "--out", tmp_path / "sheet.png").stderr
