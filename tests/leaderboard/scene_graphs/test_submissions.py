import codecs
import gzip
import json
import random
import re
from dataclasses import replace

import numpy as np
import pytest

import leaderboard
from leaderboard.scene_graphs import source
from sgbase.errors import UserError

NAN = float("nan")


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("relations", 3, 0), 99, "relation 3 .* subject index is out of range"),
        (("relations", 3, 1), -1, "relation 3 .* object index is out of range"),
        (("relations", 3, 1), 0.5, "not a whole number"),
        (("relations", 3, 2), 51, "predicate of relation 3 is 51, out of range"),
        (("relations", 3, 2), 0, "counted from 0"),
        (("relations", 3, 3), NAN, "relation 3 .* NaN"),
        (("relations", 3, 3), "NaN", "relation 3 .* NaN"),
        (("relations", 3, 3), -float("inf"), "relation 3 .* infinite"),
        (("relations", 3, 3), None, r"got `null` - at `\$.relations\[3\]\[3\]"),
        (("relations", 3), [0, 1, 31], r"length 4.*\$.relations\[3\]"),
        (("relations",), None, "relations"),
        (("boxes", 2, 0), NAN, "box 2 .* NaN"),
        (("boxes", 2, 2), 1e300, "box 2 .* infinite"),
        (("boxes", 2), [90, 10, 40, 50], r"box 2 is \[90, 10, 40, 50\], which is reversed\."),
        (("labels", 1), 151, "label 1 is 151, out of range"),
        (("labels", 1), True, "bool"),
        (("labels",), [1], "it has 1 labels"),
        (("scores", 1), NAN, "object 1's score is NaN"),
    ],
)
def test_a_bad_value_is_refused_with_its_image_and_cause(golden, saved, refusal, place, value, cause):
    submission = golden("sgdet", 10)
    holder = image = submission["images"][7]
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    assert re.search(f"image {image['id']}: .*{cause}", refusal(saved(submission)))


def boxes_as(change):
    def apply(image, size):
        image["boxes"] = change(np.array(image["boxes"]), np.array(size)).tolist()

    return apply


def labels_from_zero(image, _):
    image["labels"] = [label - 1 for label in image["labels"]]


def labels_from_zero_with_no_zero(image, _):
    image["labels"] = [max(label - 1, 1) for label in image["labels"]]


def predicates_from_zero_with_no_zero(image, _):
    image["relations"] = [[s, o, max(p - 1, 1), score] for s, o, p, score in image["relations"]]


@pytest.mark.parametrize(
    ("mistake", "name"),
    [
        (labels_from_zero, "counted from 0"),
        (labels_from_zero_with_no_zero, "object classes look counted from 0"),
        (predicates_from_zero_with_no_zero, "predicate classes look counted from 0"),
        (boxes_as(lambda b, size: b / np.tile(size, 2)), "normalised to 0-1"),
        (boxes_as(lambda b, size: np.hstack([b[:, :2], b[:, 2:] - b[:, :2]])), "like xywh"),
        (boxes_as(lambda b, size: np.hstack([(b[:, :2] + b[:, 2:]) / 2, b[:, 2:] - b[:, :2]])), "cxcywh"),
        (boxes_as(lambda b, size: b * min(600 / size.min(), 1000 / size.max())), "resized frame .short side 600"),
        (boxes_as(lambda b, size: b * 1024 / size.max()), "resized frame .long side 1024"),
        (boxes_as(lambda b, size: b * 448 / np.tile(size, 2)), r"resized frame\."),
        (boxes_as(lambda b, size: b * 0.5), r"resized frame\."),
        (boxes_as(lambda b, size: b + np.tile(size, 2) / 2), "outside its .* resized frame"),
    ],
)
def test_common_mistakes_are_named(golden, mini, saved, refusal, mistake, name):
    submission = golden("sgdet")
    for image, graph in zip(submission["images"], mini.split("test"), strict=False):
        mistake(image, graph.size)
    assert re.search(rf"image \d+.*{name}", refusal(saved(submission)))


def test_the_resized_frame_is_named_in_any_part_of_the_split(golden, mini, saved, refusal):
    submission = golden("sgdet", 751)
    for image, graph in zip(submission["images"], mini.split("test"), strict=True):
        image["boxes"] = (np.array(image["boxes"]) * 640 / max(graph.size)).tolist()
    assert "resized frame (long side 640)" in refusal(saved(submission | {"images": submission["images"][500:520]}))


def test_a_weak_model_gets_its_low_score_and_no_accusation(golden, mini, saved):
    submission, rng = golden("sgdet", 200), random.Random(0)
    for image in submission["images"]:
        corners = [(rng.uniform(0, 400), rng.uniform(0, 400)) for _ in image["boxes"]]
        image["boxes"] = [[x, y, x + rng.uniform(0, 300), y + rng.uniform(0, 300)] for x, y in corners]
        image["labels"] = [rng.randint(1, 150) for _ in image["labels"]]
        image["relations"] = [[s, o, 30, score] for s, o, _, score in image["relations"]]
    assert leaderboard.evaluate(saved(submission), mini).metrics["R@100"] < 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s["images"][2].update(id=5), "image 5: unknown id"),
        (lambda s: s["images"][2].update(id="2339172"), "image 2339172: repeated id"),
        (lambda s: s["images"][2].__delitem__("id"), r"images\[2\]: .*`id`"),
        (lambda s: s["images"][2].update(id="7\n\x1b[2J"), "printable characters"),
        (lambda s: s.update(split="val"), "no 'val' split"),
        (lambda s: s.update(task="sgcls"), "image 2339172: it has 30 boxes, but sgcls takes one for each true object"),
        (lambda s: s.update(task="phrdet"), "unknown `task`"),
        (lambda s: s.__delitem__("task"), "`task` is missing"),
        (lambda s: s.__delitem__("images"), "`images` is missing"),
        (lambda s: s.update(format=2), "`format` is 2"),
        (lambda s: s.update(fingerprint="0123"), "for other data"),
        (lambda s: s.update(predicates=["__background__", "on"]), "background"),
        (lambda s: s.update(objects=["{0} <b>"] * 150), "image 2339172: label 0 is 57, named '{0} <b>'"),
    ],
)
def test_a_bad_header_or_id_is_refused(golden, saved, refusal, change, message):
    submission = golden("sgdet", 5)
    change(submission)
    assert re.search(message.replace("{0}", r"\{0\}"), refusal(saved(submission)))


def test_an_image_of_another_split_is_named_as_such(golden, mini, saved):
    halves = {"val": mini.split("test").take(range(3)), "test": mini.split("test").take(range(3, 9))}
    with pytest.raises(UserError, match="image 2339172: wrong split: it is in val"):
        leaderboard.evaluate(saved(golden("predcls", 3)), replace(mini, splits=halves))


def test_broken_files_are_refused(golden, saved, refusal, monkeypatch):
    submission = golden("predcls", 5)
    text = json.dumps(submission).encode()
    assert re.search(f"cut off.*{submission['images'][4]['id']}", refusal(saved(text[:-300])))
    assert "cut off" in refusal(saved(gzip.compress(text)[:-300]))
    assert re.search(f"malformed.*{submission['images'][4]['id']}", refusal(saved(text[:-3] + b",}]}")))
    assert "nested too deeply" in refusal(saved(b'{"task": "sgdet", "images": [' + b"[" * 20_000_000))
    deep = b'{"task": "sgdet", "images": [], "provenance": {"a": %s}}' % (b"[" * 2000 + b"]" * 2000)
    assert "nested too deeply" in refusal(saved(deep))
    assert "Expected `object`" in refusal(saved(submission["images"]))
    assert "JSON" in refusal(saved(b""))
    monkeypatch.setattr(source, "MAX_IMAGE_BYTES", 1000)
    assert "limit" in refusal(saved(text))


def as_floats(value):
    if isinstance(value, dict):
        return {key: as_floats(item) for key, item in value.items()}
    return list(map(as_floats, value)) if isinstance(value, list) else float(value) if isinstance(value, int) else value


@pytest.mark.parametrize("task", ["predcls", "sgcls", "sgdet"])
def test_files_as_people_save_them_score_the_same(golden, mini, saved, task):
    clean = golden(task, 20)
    expected = leaderboard.evaluate(saved(clean), mini)
    extras = {"notes": 'a "NaN", a NaN and a \\', "loss": NAN, "version": [1]}
    for variant in (
        clean | {"images": [image | {"id": str(image["id"])} for image in clean["images"]]},
        clean | extras | {"images": [extras | image for image in clean["images"][::-1]]},
        clean | {"task": f" {task.upper()}", "fingerprint": mini.fingerprint("test"), "objects": None},
        as_floats(clean),
        codecs.BOM_UTF8 + json.dumps(clean, indent=2, sort_keys=True).replace("\n", "\r\n").encode(),
        gzip.compress(codecs.BOM_UTF8 + json.dumps(clean).encode()),
    ):
        assert leaderboard.evaluate(saved(variant), mini) == expected


def test_batches_on_several_cores_change_nothing(golden, mini, saved, refusal, monkeypatch):
    submission = golden("sgdet")
    expected = leaderboard.evaluate(saved(submission), mini)
    monkeypatch.setattr(source, "_BYTES_PER_JOB", 1)
    assert leaderboard.evaluate(saved(submission), mini) == expected
    submission["images"].append(submission["images"][0])
    assert "image 2339172: repeated id" in refusal(saved(submission))


def test_name_lists_remap_another_numbering(golden, mini, saved):
    submission = golden("sgdet")
    expected = leaderboard.evaluate(saved(submission), mini)
    submission["objects"] = ["unused", *(name.title() for name in mini.vocabulary.objects)]
    submission["predicates"] = [name.replace(" ", "_") for name in mini.vocabulary.predicates[::-1]]
    for image in submission["images"]:
        image["labels"] = [label + 1 for label in image["labels"]]
        image["relations"] = [[s, o, 51 - p, score] for s, o, p, score in image["relations"]]
    assert leaderboard.evaluate(saved(submission), mini) == expected


def test_missing_and_empty_images_count_as_zero_and_are_reported(golden, mini, saved, sgbench, mini_folder):
    submission = golden("sgcls")
    own = leaderboard.evaluate(saved(submission), mini, first=60)
    unrelated = {"id": mini.unrelated["test"].ids[0], "relations": []}
    submission["images"] += [{"id": mini.split("test").ids[60], "relations": []}, unrelated]
    result = leaderboard.evaluate(saved(submission), mini)
    assert result.metrics["R@50"] == pytest.approx(own.metrics["R@50"] * 60 / 751)
    assert [result.counts[name] for name in ("missing", "empty", "unscored")] == [690, 1, 1]
    assert "690 of 751 images are missing" in sgbench("evaluate", saved(submission), "--data", mini_folder).stdout
    for images in ([], [unrelated]):
        nothing = leaderboard.evaluate(saved(submission | {"images": images}), mini)
        assert set(nothing.metrics.values()) == {0}
        assert any("No pair has a second predicate" in note for note in nothing.notes)
    assert not any("second predicate" in note for note in result.notes)


def test_the_data_folder_defaults_to_the_submissions(golden, saved, sgbench, mini_folder, monkeypatch):
    monkeypatch.setenv("SGBENCH_DATA", str(mini_folder.parent))
    assert sgbench("evaluate", saved(golden("predcls", 2))).exit_code == 0
    assert "vg-tools prepare" in sgbench("evaluate", saved(golden("predcls", 2) | {"dataset": "vrd"})).stderr


def test_options_that_cannot_apply_are_refused(golden, saved, refusal):
    path = saved(golden("predcls", 2))
    assert "mAP is for sgdet" in refusal(path, "--map")
    assert "--split does not change" in refusal(path, "--split", "val")
    assert "custom_prediction.json" in refusal(path, "--resized", 600, 1000)
    assert "triplet 0 is" in refusal(path, "--zero-shot", saved([[1, 2, 51]], "triplets.json"))
