import hashlib
import itertools
import json
import math
from collections import Counter

import pytest

import ovt
from ovt.multi_change import Change, parse_caption, read_references, write_caption
from ovt.multi_change.captions import TEMPLATES
from ovt.multi_change.sampling import sample_pair
from ovt.presets import MULTI_CHANGE_PRESETS
from sgbase.errors import UserError

CUBE, BALL = "large red metal cube", "small gray rubber sphere"


@pytest.fixture(scope="module")
def pairs():
    return [sample_pair(ovt.MultiChangeRecipe(seed=5), "val", index) for index in range(1200)]


def changes_between(before, after):
    """From the objects' names and positions alone."""
    old, new = ({item.name: item.position[:2] for item in scene.objects} for scene in (before, after))
    arrived = {spot: name for name, spot in new.items() if name not in old}
    for name, spot in old.items():
        if name in new:
            yield from [Change("move", name)] * (new[name] != spot)
        else:
            yield Change("replace", name, arrived.pop(spot)) if spot in arrived else Change("delete", name)
    yield from (Change("add", name) for name in arrived.values())


def test_the_changes_follow_from_the_scenes_and_every_caption_states_them(pairs):
    for pair in pairs:
        changes = tuple(sorted(changes_between(pair.before, pair.after)))
        assert tuple(sorted(pair.changes)) == changes
        assert [parse_caption(own) for own in pair.captions] == [changes] * 5


def test_the_mix_is_even(pairs):
    assert Counter(len(pair.changes) for pair in pairs) == dict.fromkeys((1, 2, 3, 4), 300)
    assert {len(pair.before.objects) for pair in pairs} == {4, 5, 6}
    types = Counter(change.type for pair in pairs for change in pair.changes)
    assert [types[kind] for kind in TEMPLATES] == pytest.approx([750] * 4, rel=0.1)


def test_scenes_are_readable_and_only_the_second_camera_moves(pairs):
    assert len({pair.before.camera for pair in pairs}) == 1
    assert max(abs(pair.after.camera.position[2] - 5.34) for pair in pairs) == pytest.approx(1.5, abs=0.02)
    for pair in pairs:
        assert (pair.before.lights, pair.before.walls) == (pair.after.lights, pair.after.walls)
        items = (*pair.before.objects, *pair.after.objects)
        assert len({item.name for item in items}) == len({item.kind for item in items})
        for item in items:
            assert item.visible >= 0.5 and min(item.box) >= 1 and max(item.box) <= 255
            assert item.size == 2 * item.position[2] == {"small": 0.8, "large": 1.3}[item.name.split()[0]]
        for a, b in itertools.combinations(items, 2):
            apart = math.dist(a.position[:2], b.position[:2])
            assert apart == 0 or apart > (2.5 if a.name == b.name else (a.size + b.size) / 2)


def test_the_mini_preset_is_frozen(tmp_path):
    preset = MULTI_CHANGE_PRESETS["v1-mini"]
    ovt.render(ovt.Plan(recipe=preset.recipe, pairs=preset.pairs, labels_only=True), tmp_path, quiet=True)
    splits = [ovt.MultiChangeSplit(tmp_path, name) for name in ("train", "val", "test")]
    assert list(map(len, splits)) == [6000, 1500, 1500]
    assert {own.name: own.fingerprint() for own in splits} == preset.fingerprints
    assert hashlib.sha256((tmp_path / "test/0000/labels.jsonl").read_bytes()).hexdigest()[:16] == "141c2789c2575320"


def test_shards_and_an_extended_run_make_the_same_files(ovt_command, tmp_path):
    options = ["render", "--dataset", "multi-change", "--engine", "analytic", "--size", 64, "--masks", "--out"]
    for pairs in (6, 12):
        assert ovt_command(*options, tmp_path / "a", "--pairs", pairs).exit_code == 0
    for shard in ("1/2", "0/2"):
        ovt_command(*options, tmp_path / "b", "--pairs", 12, "--shard", shard)
    a, b = ({own.name + own.parts[-3]: own.read_bytes() for own in (tmp_path / name).glob("*/0*/*")} for name in "ab")
    assert a == b and len(a) == 12 * 4 + 3
    assert "all 12 pairs" in ovt_command("verify", tmp_path / "a").output
    assert "Replace" in ovt_command("stats", tmp_path / "a").output
    assert ovt_command("sheet", tmp_path / "a", "--out", tmp_path / "sheet.png").exit_code == 0
    assert "holds multi-change" in ovt_command("render", "--labels-only", "--out", tmp_path / "a").output
    assert "this needs ovt" in ovt_command("export", tmp_path / "a", "--to", "coco").output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--patterns", "fork"], "--patterns is for OVT"),
        (["--camera-orbit", 5], "--camera-orbit is for OVT"),
        (["--size", "320x240"], "square"),
        (["--size", 0], "each side"),
        (["--objects", 2], "within 4-"),
        (["--objects", 44], "no room"),
        (["--preset", "v1-hard"], "no preset v1-hard"),
        (["--preset", "v1", "--seed", 1], "frozen"),
    ],
)
def test_options_that_do_not_apply_are_refused(options, message, ovt_command, tmp_path):
    done = ovt_command("render", "--dataset", "multi-change", "--labels-only", "--out", tmp_path / "out", *options)
    assert done.exit_code == 1 and message in done.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", TEMPLATES)
def test_each_template_parses_however_it_is_typed(kind):
    change = Change(kind, CUBE, BALL * (kind == "replace"))
    for text in (write_caption([change], [number]) for number in range(5)):
        forms = (
            text,
            text.upper(),
            text.replace(" .", "."),
            text[:-1],
            text.replace(" ", " \n").replace("ay ", "ay  "),
        )
        assert {parse_caption(own.replace("gray", "grey")) for own in forms} == {(change,)}


@pytest.mark.parametrize(
    "text",
    [
        "",
        " . ",
        f"The {CUBE} .",
        f"The {CUBE} has not moved .",
        f"The {CUBE} wasn't removed .",
        f"The {CUBE} was added or removed .",
        "The red metal cube is gone .",
        f"The {CUBE} is gone . Hello .",
        f"The {CUBE} is gone the {BALL} is gone",
        f"The {CUBE} replaced the {BALL} .",
    ],
)
def test_an_unclear_caption_does_not_parse(text):
    assert parse_caption(text) is None


def test_the_original_annotations_parse_as_their_own_record_says(shared_data):
    path = shared_data / "captions/multi_change_sample.json"
    references = read_references(path)
    for record in json.loads(path.read_text()):
        assert references[record["image_id"]] == [" ".join(record["change_captions"])]
        assert [parse_caption(own)[0].type for own in record["change_captions"]] == record["change_record"]
    for text in (
        f"A {BALL} replaced the {CUBE} .",
        f"The {CUBE} was replaced by a {BALL} .",
        f"Someone replaced the {CUBE} with a {BALL} .",
    ):
        assert parse_caption(text) == (Change("replace", CUBE, BALL),)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([{"image_id": 1, "change_captions": [["a .", "b ."], ["c ."]]}], {"1": ["a . b .", "c ."]}),
        ({" 1": ["a", "b"]}, {"1": ["a", "b"]}),
        ({"annotations": [{"image_id": 1, "caption": "a"}, {"image_id": "1", "caption": "b"}]}, {"1": ["a", "b"]}),
        ([{"image_id": 1, "change_captions": ["a", ["b"]]}], "mixes"),
        ([{"image_id": 1, "change_captions": ["a . b .", "b . a ."]}], "several sentences"),
        ([{"image_id": own, "change_captions": ["a"]} for own in (1, "1")], "twice"),
        ([{"image_id": 1, "caption": "a"}], "change_captions"),
        ({"1": [" "]}, "empty"),
        ({"1": []}, "no reference"),
        ([], "no reference"),
    ],
)
def test_forms_of_reference_file(content, expected, tmp_path):
    (path := tmp_path / "references.json").write_text(json.dumps(content), "utf-8-sig")
    if isinstance(expected, str):
        with pytest.raises(UserError, match=expected):
            read_references(path)
    else:
        assert read_references(path) == expected
