import json
import os
import pickle
import re
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import leaderboard
from leaderboard.scene_graphs import Evaluator, Settings, convert
from perf.scene_graphs_inputs import dense_images
from perf.scene_graphs_pickle import write_eval_results
from sgbase.errors import UserError


@pytest.fixture
def sample(shared_data):
    return shared_data / "golden/eval_results.pytorch"


def scored_directly(dataset, graphs, images):
    evaluator = Evaluator(dataset, "sgdet")
    for graph, image in zip(graphs, images, strict=True):
        boxes, labels, scores, pairs, dense = image.values()
        evaluator.add(graph.id, boxes=boxes, labels=labels, scores=scores, pairs=pairs, predicate_scores=dense)
    assert evaluator.compute().metrics["graph@250"] > 0
    return evaluator.compute().metrics


def test_a_real_pickle_equals_the_reference_alone_with_data_and_converted(
    sgbench, sample, shared_data, mini_folder, tmp_path
):
    expected = json.loads((shared_data / "golden/eval_results_expected.json").read_text())
    settings, out = Settings(zero_shot=shared_data / "vg150-meta/zeroshot_tang.json"), tmp_path / "out.json"
    assert sgbench("convert", sample, "--data", mini_folder, "--out", out).exit_code == 0
    for path, data in ((sample, None), (sample, mini_folder), (out, mini_folder)):
        result = leaderboard.evaluate(path, data, first=20, settings=settings)
        assert result.task == "sgcls"
        assert {name: result.metrics[name] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert "731 of 751 images are missing" in sgbench("evaluate", sample, "--data", mini_folder).stdout


def test_convert_overwrites_nothing_and_leaves_nothing_after_a_fault(
    sgbench, sample, golden, saved, mini_folder, tmp_path
):
    out = saved(b"mine", "out.json")
    assert "--force" in sgbench("convert", sample, "--data", mini_folder, "--out", out).stderr
    bad = golden("predcls", 3)
    bad["images"][2]["id"] = 5
    assert "unknown id" in sgbench("convert", saved(bad), "--data", mini_folder, "--out", out, "--force").stderr
    assert "overwrite" in sgbench("convert", out, "--data", mini_folder, "--out", out, "--force").stderr
    assert out.read_bytes() == b"mine"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_pickle_must_agree_with_the_data(sample, mini):
    test = mini.split("test")
    sizes = test.sizes.copy()
    sizes[3] = 640, 480
    for splits, message in (
        ({"test": test.take(range(1, 99))}, f"image {test.ids[1]}: .* differs from the data's in its labels"),
        ({"test": replace(test, sizes=sizes)}, f"image {test.ids[3]}: .* size, .* against 640x480"),
        ({"test": replace(test, boxes=test.boxes + 1)}, "in its boxes"),
        ({"test": test.take(range(10))}, "20 images"),
        ({"val": test.take(range(30)), "test": test.take(range(30, 99))}, "wrong split.*--split val"),
    ):
        with pytest.raises(UserError, match=message):
            leaderboard.evaluate(sample, replace(mini, splits=splits))


def test_an_sgdet_pickle_is_streamed(mini, tmp_path, monkeypatch):
    graphs, path = mini.split("test").take(range(40)), tmp_path / "eval_results.pytorch"
    write_eval_results(path, zip(graphs, dense_images(graphs, 6320), strict=True))
    tracemalloc.start()
    result = leaderboard.evaluate(path, mini)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3
    assert result.metrics == scored_directly(mini, graphs, dense_images(graphs, 6320))


def test_a_pickles_own_order_of_pairs_is_kept_even_when_converted(mini, tmp_path):
    graph, path = mini.split("test")[0], tmp_path / "eval_results.pytorch"
    subject, target, predicate = graph.relations[0]
    pairs = np.array([(subject, target), *((n, n) for n in range(16)), *((n, n + 1) for n in range(9))])
    scores = np.zeros((26, 51))
    scores[1:, 50], scores[0, predicate] = 0.9, 0.1
    fields = {"bbox": graph.boxes + 0.001, "pred_labels": graph.labels, "pred_scores": np.ones(16)}
    write_eval_results(path, [(graph, fields | {"rel_pair_idxs": pairs, "pred_rel_scores": scores})])
    convert(path, tmp_path / "out.json", mini)
    for file in (path, tmp_path / "out.json"):
        result = leaderboard.evaluate(file, mini, first=1)
        assert (result.task, result.metrics["ngR@20"]) == ("predcls", 0)
        assert result.metrics["R@20"] == result.metrics["ngR@50"] > 0


def test_a_pickle_whose_model_never_saw_an_empty_true_box_is_still_predcls(mini, tmp_path):
    graph, path = mini.split("test")[0], tmp_path / "eval_results.pytorch"
    boxes = np.vstack([[499, 10, 499, 80], graph.boxes])
    true = graph._replace(boxes=boxes, labels=np.append(7, graph.labels), relations=np.array([[1, 2, 31]]))
    fields = {"bbox": graph.boxes, "pred_labels": graph.labels, "pred_scores": np.ones(16)}
    fields |= {"rel_pair_idxs": np.array([[0, 1]]), "pred_rel_scores": np.eye(51)[[31]]}
    write_eval_results(path, [(true, fields)])
    result = leaderboard.evaluate(path)
    assert (result.task, result.metrics["ngR@20"], result.metrics["A@20"]) == ("predcls", 100, 100)
    write_eval_results(path, [(true, fields), (true, fields), (true, fields | {"bbox": graph.boxes[::-1]})])
    with pytest.raises(UserError, match="image 2: its boxes are not the true ones"):
        leaderboard.evaluate(path)


def test_a_pickle_of_another_vocabulary_is_scored_against_its_own_truth(mini, tmp_path):
    graph, path = mini.split("test")[0], tmp_path / "eval_results.pytorch"
    graph = graph._replace(labels=graph.labels + 100, relations=np.array([[0, 1, 3]]))
    fields = {"bbox": graph.boxes, "pred_labels": np.append(graph.labels[:-1], 300), "pred_scores": np.ones(16)}
    fields |= {"rel_pair_idxs": np.array([[0, 1]]), "pred_rel_scores": np.array([[0.9, 0, 0, 0.1, 0]])}
    write_eval_results(path, [(graph, fields)])
    assert [leaderboard.evaluate(path).metrics[name] for name in ("R@20", "mR@20")] == [100, 25]


def test_a_pickle_that_names_code_is_refused_and_nothing_runs(saved, refusal, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    trap = pickle.dumps({"predictions": [Trap()]}, 2)
    with zipfile.ZipFile(tmp_path / "zipped.pytorch", "w") as archive:
        archive.writestr("archive/data.pkl", trap)
    for path in (tmp_path / "zipped.pytorch", saved(trap, "old.pytorch")):
        assert re.search(r"refused: the pickle names \w+\.mkdir", refusal(path))
        assert "refused" in refusal(saved({"task": "predcls", "images": []}), "--zero-shot", path)
    assert not (tmp_path / "ran").exists()


def test_damaged_pickles_are_refused(sample, shared_data, saved, refusal):
    whole, old = sample.read_bytes(), (shared_data / "vg150-meta/zeroshot_tang.pytorch").read_bytes()
    assert "cut off" in refusal(saved(whole[:400_000]))
    assert "cut off" in refusal(saved(old[:-8]))
    assert "not an eval_results" in refusal(saved(old))
    assert re.search(r"image \d+: .*checksum", refusal(saved(whole[:400_000] + bytes(64) + whole[400_064:])))


def custom_entry(image, size, with_all_scores):
    """As Tang's code writes it: in the resized frame, and sorted by the predicate's score alone."""
    boxes, labels, scores, pairs, dense = image.values()
    frame = (800, 600) if size == (500, 375) else (600, 901) if size == (333, 500) else (1000, 562)
    order = np.argsort(-dense[:, 1:].max(axis=1))
    entry = {"bbox": boxes * np.tile(np.divide(frame, size), 2), "bbox_labels": 151 - labels, "bbox_scores": scores}
    entry |= {"rel_pairs": pairs[order], "rel_labels": dense[order, 1:].argmax(axis=1) + 1}
    entry |= {"rel_scores": dense[order, 1:].max(axis=1)} | (
        {"rel_all_scores": dense[order]} if with_all_scores else {}
    )
    return {key: values.tolist() for key, values in entry.items()}


@pytest.mark.parametrize("with_all_scores", [True, False])
def test_custom_predictions_are_rescaled_renamed_and_ranked_again(mini, saved, refusal, tmp_path, with_all_scores):
    graphs = [graph for graph in mini.split("test") if graph.size in ((500, 375), (333, 500), (500, 281))][:25]
    images = list(dense_images(graphs, 300))
    entries = [custom_entry(image, graph.size, with_all_scores) for graph, image in zip(graphs, images, strict=True)]
    path = saved(dict(enumerate(entries)), "custom_prediction.json")
    assert "custom_data_info.json" in refusal(path)
    info = {
        "idx_to_files": [f"/home/me/photos/{graph.id}.jpg" for graph in graphs],
        "ind_to_classes": ["__background__", *mini.vocabulary.objects[::-1]],
        "ind_to_predicates": ["__background__", *mini.vocabulary.predicates],
    }
    saved(info, "custom_data_info.json")
    expected = {k: v for k, v in scored_directly(mini, graphs, images).items() if with_all_scores or k[:2] != "ng"}
    by_path = saved({f"C:\\photos\\{graph.id}.jpg": entry for graph, entry in zip(graphs, entries, strict=True)})
    convert(path, tmp_path / "out.json", mini)
    for file in (path, by_path, tmp_path / "out.json"):
        assert expected.items() <= leaderboard.evaluate(file, mini).metrics.items()
    assert "--resized" in refusal(path, "--resized", 200, 333)


def test_real_custom_files_are_read_as_far_as_their_photos_and_classes_allow(shared_data, saved, refusal, mini):
    folder = shared_data / "foreign-predictions"
    assert "image COCO_train2014_000000580957: unknown id" in refusal(folder / "ietrans_custom_prediction.json")
    entry = next(iter(json.loads((folder / "ietrans_custom_prediction.json").read_text()).values()))
    path = saved({"demo/2339172.jpg": entry})
    assert "image 2339172: label 0 is 12369, out of range" in refusal(path)
    larger = replace(mini.vocabulary, objects=tuple(map(str, range(70_099))), predicates=tuple(map(str, range(1_807))))
    convert(path, path.with_name("out.json"), replace(mini, vocabulary=larger))
    (image,) = json.loads(path.with_name("out.json").read_text())["images"]
    assert image["boxes"][0] == pytest.approx(np.array(entry["bbox"][0]) * 500 / 800)
    assert image["relations"][0][3] == pytest.approx(np.prod([entry["bbox_scores"][i] for i in (36, 43)]) * 0.35408229)


@pytest.mark.parametrize("task", ["sgcls", "sgdet"])
@pytest.mark.parametrize("as_in_its_readme", [True, False])
def test_the_format_of_pypis_sgbench_scores_as_ours(golden, mini, saved, refusal, tmp_path, task, as_in_its_readme):
    submission, images = golden(task), []
    for image, graph in zip(submission["images"], mini.split("test"), strict=False):
        ranked = [[s, o, p - 1] for s, o, p, _ in sorted(image["relations"], key=lambda entry: -entry[3])]
        firsts = {}
        for triplet in ranked:
            firsts.setdefault(tuple(triplet[:2]), triplet)
        boxes, classes = image.get("boxes", graph.boxes.tolist()), [label - 1 for label in image["labels"]]
        annotation = [{"bbox": [*box, 0.9], "category": label} for box, label in zip(boxes, classes, strict=True)]
        objects = {"bboxes": boxes, "categories": classes} if as_in_its_readme else {"annotation": annotation}
        images.append({"id": str(image["id"]), "triplets": list(firsts.values()), "ng_triplets": ranked} | objects)
    path, settings = saved({"version": 1, "images": images}, "theirs.json"), Settings(task=task)
    convert(path, tmp_path / "out.json.gz", mini, settings=settings)
    expected = leaderboard.evaluate(saved(submission), mini).metrics
    for file in (path, tmp_path / "out.json.gz"):
        assert leaderboard.evaluate(file, mini, settings=settings).metrics == expected
    assert "has none" in refusal(path, "--map")
    if task == "sgdet":
        assert "image 2339172: its boxes are not the true ones" in refusal(path, "--task", "predcls")
