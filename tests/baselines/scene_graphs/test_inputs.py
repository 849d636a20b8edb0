"""Entity files and word vectors, which other programs write."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import baselines
import leaderboard
import vg_tools
from baselines.scene_graphs.words import read_word_vectors, word_vectors
from sgbase.errors import UserError


def recall(data, entities):
    baselines.train("frequency", data, "run")
    baselines.predict("run", data, task="sgdet", entities=entities)
    return leaderboard.evaluate("preds.json", data).metrics


def test_a_file_written_from_the_docs_alone_scores_as_ours_does(vg, write_truth):
    data = vg_tools.load(vg)
    test = data.split("test")
    names = [name.upper() for name in data.vocabulary.objects[2::-1]]
    arrays = {"offsets": test.box_offsets, "boxes": test.boxes.astype(float), "labels": 4 - test.labels}
    arrays |= {"scores": np.full(len(test.labels), 0.9), "features": np.zeros((len(test.labels), 0), np.float32)}
    header = {"format": 1, "kind": "detected", "detector": "mine", "split": "test", "objects": names}
    save_file(
        arrays, "mine.safetensors", {"ovt-sgbench-entities": json.dumps(header | {"ids": list(map(str, test.ids))})}
    )
    assert recall(vg, "mine.safetensors") == recall(vg, write_truth("ours"))
    assert recall(vg, "ours")["graph_labelled@100"] == 100


def test_images_with_no_detection_or_one_train_and_predict(vg, write_truth, tiny):
    folder = write_truth("few", spoil=lambda graph, columns: [own[: graph.id % 3] for own in columns])
    baselines.train("is-ggt", vg, "run", entities=folder, settings=tiny | {"edge_recall": 1})
    baselines.predict("run", vg, task="sgdet", settings={"graph_sampling": False})
    images = json.loads(Path("preds.json").read_text())["images"]
    assert [(len(own["boxes"]), bool(own["relations"])) for own in images] == [
        (own["id"] % 3, own["id"] % 3 == 2) for own in images
    ]


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        (0, lambda boxes: boxes[:, ::-1], "reversed"),
        (0, lambda boxes: boxes * np.nan, "not finite"),
        (0, lambda boxes: boxes[:, :3], "must have shapes"),
        (1, lambda labels: labels * 0, "label is not from 1"),
        (2, lambda scores: scores * 100, "score is not from 0 to 1"),
        (3, lambda features: features[:, :3], r"must be \(rows, [34]\)"),
        (3, lambda features: features + np.inf, "a feature is NaN or infinite"),
    ],
)
def test_bad_entities_are_named(column, change, message, vg, write_truth, tiny):
    folder = write_truth("bad", spoil=lambda _, own: [*own[:column], change(own[column]), *own[column + 1 :]])
    with pytest.raises(UserError, match=message):
        baselines.train("is-ggt", vg, entities=folder, settings=tiny)


def test_files_that_do_not_belong_together_are_named(vg, write_truth):
    path = Path(write_truth("one"), "test-detected.safetensors")
    whole = path.read_bytes()
    spoilers = {
        "other files are from": lambda: Path(write_truth("two", "other"), path.name).replace(path),
        "no `detected` for test image": path.unlink,
        "not a whole entity file": lambda: path.write_bytes(whole[:-9]),
        "has format 2": lambda: path.write_bytes(whole.replace(b'format\\":1', b'format\\":2')),
        "neither an entity file": lambda: save_file(load_file(path), path),
        "not in the data's vocabulary": lambda: write_truth("one", objects=["dodo"] * 3),
    }
    for message, spoil in spoilers.items():
        write_truth("one")
        spoil()
        with pytest.raises(UserError, match=message):
            recall(vg, "one")


NAMES = ["Traffic_Light", "t shirt", "trash can", "can", "dodo"]
GLOVE = "the 9 9\ncan 1 2\ncan name@domain.com 7 7\ntrash 3 4\nt-shirt 5 6\ntraffic 0 0\nlight 2 -2e0\n"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("glove.txt", GLOVE.encode()),
        ("saved.txt", GLOVE.replace("\n", " \r\n\r\n").encode("utf-8-sig")),
        ("en.txt.gz", gzip.compress(b"5 2\ntraffic 8 8\ntraffic_light 1 -1\nt_shirt 5 6\ntrash_can 2 3\ncan 1 2\n")),
        ("all.txt", b"/c/fr/can 0 0\n/c/en/can 1 2\n/c/en/trash 3 4\n/c/en/traffic_light 1 -1\n/c/en/t_shirt 5 6"),
    ],
)
def test_word_vectors_of_each_layout(name, data, tmp_path, capsys):
    (tmp_path / name).write_bytes(data)
    assert read_word_vectors(tmp_path / name, NAMES).tolist() == [[1, -1], [5, 6], [2, 3], [1, 2], [0, 0]]
    assert "no vector for dodo" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"can 1 2\ntrash 3", "line 2 has 1 numbers"),
        (b"can 1 nan", "line 1"),
        (b"can 1,5 2", "line 1"),
        (b"", "none of the class names"),
        (b"\xff\xfec\0", "not a whole UTF-8"),
    ],
)
def test_bad_word_vectors_are_named(data, message, tmp_path):
    (tmp_path / "bad.txt").write_bytes(data)
    with pytest.raises(UserError, match=message):
        read_word_vectors(tmp_path / "bad.txt", NAMES)


def test_a_text_encoder_puts_like_names_together():
    vectors = word_vectors(
        "hf:sentence-transformers/all-MiniLM-L6-v2", ["sofa", "traffic light", "couch", "street lamp"]
    )
    assert (vectors @ vectors.T - 1e9 * np.eye(4)).argmax(1).tolist() == [2, 3, 0, 1]
