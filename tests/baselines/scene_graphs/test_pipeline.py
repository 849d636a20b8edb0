"""From VG150's files to scores, as the docs give it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import baselines
import leaderboard
import vg_tools
from baselines import checkpoints, training
from baselines.scene_graphs import supply
from sgbase.errors import UserError
from vg_tools.pixels import read_photo
from vg_tools.prepared import write_prepared

TASKS = ("predcls", "sgcls", "sgdet")


def scores(run, data, task="predcls", **options):
    baselines.predict(run, data, task=task, **options)
    return leaderboard.evaluate("preds.json", data)


@pytest.fixture(scope="module")
def run(vg, detector, device, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    settings = {"steps": 200, "sampler_length": 0.5, "batch": 16, "width": 64, "dropout": 0, "label_dropout": 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SGBENCH_DATA", str(out))
        baselines.train("is-ggt", vg, out, entities=detector, device=device, settings=settings | {"validations": 1})
    return out


@pytest.mark.parametrize("task", TASKS)
def test_the_detector_and_is_ggt_learn_a_few_photos(task, run, vg, detector, device):
    result = scores(run, vg, task, split="train", device=device)
    baselines.train("frequency", vg, "frequency", device=device)
    floor = scores("frequency", vg, task, split="train", entities=detector, device=device)
    assert result.metrics["R@20"] >= (98 if task == "predcls" else 80) > floor.metrics["R@20"] > 0
    assert result.provenance["detector"]["name"] == result.provenance["data"]["detector"]
    assert str(detector) not in json.dumps(result.provenance)


@pytest.mark.parametrize("task", TASKS)
def test_predictions_depend_on_no_label_that_the_task_withholds(task, run, vg, tmp_path):
    data = vg_tools.load(vg)
    test = data.split("test")
    changes = {"relations": np.tile(np.int32([0, 1, 2]), (len(test.relations), 1))}
    changes |= {"labels": test.labels + 7} if task != "predcls" else {}
    changes |= {"boxes": test.boxes + np.float32(3)} if task == "sgdet" else {}
    write_prepared(
        replace(data, splits={**data.splits, "test": replace(test, **changes)}), tmp_path / "blind", replace=False
    )
    answers = []
    for folder in (vg, "blind"):
        baselines.predict(run, folder, task=task)
        answers.append(json.loads(Path("preds.json").read_text())["images"])
    assert answers[0] == answers[1] and all(image["relations"] for image in answers[0])


def test_the_paper_recipes_take_steps(vg, device, command, tmp_path):
    """ResNet-50 stands in for ResNet-101, which has the same shapes and twice the download."""
    common = ["--data", vg, "--recipe", "paper", "--steps", 1, "--device", device]
    common += [f"--set={own}" for own in ("batch=2", "examples=2", "held_out=1", "validations=1")]
    sizes = [
        f"--set={own}"
        for own in ("backbone=resnet50.a1_in1k", "short_side=96", "proposals=4", "regions=4", "detections=4")
    ]
    assert command("train", "detector", *common, *sizes).exit_code == 0
    weights = load_file("runs/detector/model.safetensors")
    assert weights["network.backbone.0.1.running_var"].std() > 0  # as pretrained
    assert "there is no glove.6B.300d.txt" in command("train", "is-ggt", *common).output
    Path("glove.6B.300d.txt").write_text("airplane" + " 0.5" * 300 + "\n")
    assert command("train", "is-ggt", *common).exit_code == 0
    record, tensors = checkpoints.read(Path("runs/is-ggt/model.safetensors"))
    assert [record.shape[name] for name in ("features", "context", "words")] == [2048, 256, 300]
    assert tensors["classifier.words.weight"][1].min() > 1 and "sgdet R@100" in record.validation


def test_a_stopped_extraction_carries_on_and_follows_the_photos(vg, detector, tmp_path, monkeypatch):
    data = vg_tools.load(vg)
    photos = shutil.copytree(data.photo_folders[0], tmp_path / "photos")
    data = replace(data, photo_folders=(photos,))
    monkeypatch.setattr(supply, "_IMAGES_PER_FILE", 2)

    def extract():
        source = supply.open_supply(detector, data)
        files = source.files([supply.Part("test", data.split("test"))], ["detected"], torch.device("cpu"))
        times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("data/cache/entities/*-detected.*")}
        return [files.get("detected", "test", number).features.tolist() for number in data.split("test").ids], times

    first, times = extract()
    (lost := next(iter(times))).unlink()
    again, later = extract()
    assert again == first and len(times) == 3 and [path for path in times if times[path] != later[path]] == [lost]
    shutil.copy(data.photo(data.split("test")[1]), data.photo(data.split("test")[0]))
    assert extract()[0][0] == first[1] != first[0]


@pytest.mark.parametrize(
    ("spoil", "message"), [(Path.unlink, "10009.jpg is missing"), (None, "10009.jpg: not a whole")]
)
def test_a_bad_photo_is_named_before_training(spoil, message, vg, detector, tmp_path, monkeypatch):
    data = vg_tools.load(vg)
    photos = shutil.copytree(data.photo_folders[0], tmp_path / "photos")
    write_prepared(replace(data, photo_folders=(photos,)), tmp_path / "holed", replace=False)
    (spoil or (lambda path: path.write_bytes(path.read_bytes()[:-300])))(photos / "10009.jpg")
    monkeypatch.delattr(training.Trainer, "step")
    for model, entities in (("detector", None), ("is-ggt", detector)):
        with pytest.raises(UserError, match=message):
            baselines.train(model, "holed", entities=entities)


def test_photos_are_read_in_the_frame_of_their_boxes(vg, tmp_path):
    data = vg_tools.load(vg)
    inks = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255], [255, 255, 0]])
    for graph in data.split("train"):
        pixels = np.asarray(read_photo(data.photo(graph), graph)).astype(int)
        x, y = ((graph.boxes[:, :2] + graph.boxes[:, 2:]) / 2).astype(int).T
        expected = inks[graph.labels] @ [[0.299], [0.587], [0.114]] if graph.id % 8 == 5 else inks[graph.labels]
        assert abs(pixels[y, x] - expected).max() < 12
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(data.photo(graph)).rotate(90, expand=True).save("turned.png", exif=exif)
    assert np.array_equal(read_photo(tmp_path / "turned.png", graph), pixels)


def test_another_detector_or_vocabulary_is_refused(run, vg, write_truth, command, tmp_path):
    with pytest.raises(UserError, match=r"trained on the detector faster-rcnn-.* another, perfect"):
        baselines.predict(run, vg, entities=write_truth("other"))
    data = vg_tools.load(vg)
    for kind in ("objects", "predicates"):
        names = replace(data.vocabulary, **{kind: getattr(data.vocabulary, kind)[::-1]})
        write_prepared(replace(data, vocabulary=names), tmp_path / kind, replace=False)
        assert f"another vocabulary of {kind}" in command("predict", run, "--data", kind).output
    assert "Run `baselines train detector`" in command("train", "is-ggt", "--data", vg).output
    assert "width cannot be set after training" in command("predict", run, "--data", vg, "--set", "width=8").output
    assert "takes no --task" in command("predict", "state-reader", "--task", "sgdet").output


def test_a_stopped_run_resumes_to_the_same_weights(vg, write_truth, tiny, monkeypatch):
    options = {
        "entities": write_truth("entities"),
        "device": "cpu",
        "settings": tiny | {"steps": 6, "sampler_length": 0.6},
    }
    baselines.train("is-ggt", vg, "whole", **options)
    step, left = training.Trainer.step, iter(range(100))

    def stopping(*arguments):
        if next(left) % 4 == 3:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training.Trainer, "step", stopping)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            baselines.train("is-ggt", vg, "stopped", **options)
    baselines.train("is-ggt", vg, "stopped", **options)
    torch.testing.assert_close(*(load_file(f"{out}/model.safetensors") for out in ("stopped", "whole")), rtol=0, atol=0)


def test_the_sweep_of_edges_varies_what_it_says(run, vg, command):
    options = ["--data", vg, "--split", "train", "--task", "predcls", "--keep", 6, "--keep", 99, "--json"]
    rows = {(row["chooser"], row["edges"]): row for row in json.loads(command("sweep", "edges", run, *options).stdout)}
    assert len(rows) == 8 and rows["random", 99]["graph"] == 100
    assert rows["sampler", 6]["graph"] > 2 * rows["random", 6]["graph"]


def test_the_sweep_of_ablations_trains_each_row(vg, write_truth, tiny, command):
    data, folder = vg_tools.load(vg), write_truth("entities")
    for split, graphs in data.splits.items():
        context = [(number, np.full((3, 5), number % 4)) for number in graphs.ids]
        about = {"detector": "perfect", "split": split, "objects": []}
        baselines.write_entities(f"{folder}/{split}.safetensors", context, kind="context", **about)
    Path("glove.txt").write_text("airplane 1 2 3\n")
    Path("numberbatch.txt").write_text("1 2\nairplane 1 2\n")
    options = ["--data", vg, "--entities", folder, "--glove", "glove.txt", "--numberbatch", "numberbatch.txt", "--json"]
    rows = json.loads(command("sweep", "ablations", *options, *(f"--set={k}={v}" for k, v in tiny.items())).stdout)
    assert len(rows) == 10 and all(len(row) == 4 for row in rows)
    records = [checkpoints.read(path)[0] for path in Path("runs/ablations").glob("*/model.safetensors")]
    built = {
        (*(own.shape[k] for k in ("context", "features", "words")), own.settings["graph_sampling"]) for own in records
    }
    assert built == {(5, 4, words, True) for words in (0, 2, 3)} | {
        (5, 0, 3, True), (0, 4, 2, True), (0, 4, 3, True), (0, 4, 3, False), (5, 4, 3, False)
    }  # fmt: skip


def test_describe_uses_the_runs_own_detector(run, vg, command):
    data = vg_tools.load(vg)
    graph = data.split("train")[4]
    found = json.loads(command("describe", data.photo(graph), "--run", run, "--json", "--top", 1).stdout)
    (relation,) = found["relations"]
    words = (
        found["objects"][relation["subject"]]["name"],
        found["objects"][relation["object"]]["name"],
        relation["predicate"],
    )
    objects, predicates = data.vocabulary.objects, data.vocabulary.predicates
    assert words in {
        (objects[s - 1], objects[o - 1], predicates[p - 1]) for s, o, p in data.split("train").take([4]).triplets()
    }
    assert Image.open("description.png").width > 800


def test_describe_needs_no_run(shared_data, command):
    output = command("describe", shared_data / "vg150-mini/images/2338163.jpg").stdout
    assert "cake -- on -> dining table" in output and "-- wear -> tie" in output
