import json
import random

import numpy as np
import pytest

import leaderboard
import sgbase
import vg_tools
from leaderboard.scene_graphs import Evaluator, Settings
from tests.leaderboard.scene_graphs import plain_scorer
from vg_tools import Dataset, SceneGraph, SceneGraphs, Vocabulary

TASKS = ("predcls", "sgcls", "sgdet")


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("triplets", ["zeroshot_tang.json", "zeroshot_tang.pytorch"])
def test_the_command_equals_the_reference_evaluator(sgbench, shared_data, mini, tmp_path, task, triplets):
    options = "--data", shared_data / "vg150-mini", "--zero-shot", shared_data / "vg150-meta" / triplets
    run = sgbench("evaluate", shared_data / f"golden/{task}.json.gz", *options, "--json", tmp_path / "result.json")
    result = json.loads((tmp_path / "result.json").read_text())
    expected = json.loads((shared_data / "golden/expected.json").read_text())[task]
    assert {name: result["metrics"][name] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert f"{expected['mR@100']:.2f}" in run.stdout
    assert (result["fingerprint"], result["version"]) == (mini.fingerprint("test"), sgbase.__version__)
    assert result["protocol"]["zero_shot"]["triplets"] == 5971
    assert triplets in result["protocol"]["zero_shot"]["source"]


def grid_box(rng):
    """Sides of 10, 20 or 40 pixels on a grid, so that many overlaps are exactly a half. Some miss it by a hair."""
    x, y = rng.choice([0, 10]), rng.choice([0, 10])
    return [x, y, x + rng.choice([9, 19, 19, 39, 19.01]), y + rng.choice([9, 19])]


def random_graph(rng, number):
    count = rng.choice([1, 2, 5, 14])
    rows = [[rng.randrange(count), rng.randrange(count), rng.randint(1, 3)] for _ in range(rng.choice([1, 3, 25]))]
    boxes, labels = [grid_box(rng) for _ in range(count)], [rng.randint(1, 4) for _ in range(count)]
    return SceneGraph(number, "", (60, 40), np.array(boxes), np.array(labels), np.array(rows + rows[:2]))


def random_prediction(rng, graph, task):
    count = rng.choice([0, 1, 4, 16]) if task == "sgdet" else len(graph.labels)
    image = {"id": graph.id}
    if task == "sgdet":
        image["boxes"] = [grid_box(rng) for _ in range(count)]
    if task != "predcls":
        true = graph.labels.tolist() * 16
        image["labels"] = [rng.choice([true[place], rng.randint(1, 4)]) for place in range(count)]
        image["scores"] = [rng.choice([0.25, 0.5, 1.0]) for _ in range(count)]
    levels = rng.choice([1, 3, 1000])
    image["relations"] = [
        [rng.randrange(count), rng.randrange(count), rng.randint(1, 4), rng.randrange(levels) / 8 - 1]
        for _ in range(rng.choice([0, 1, 30, 160]) if count else 0)
    ]
    if rng.random() < 0.5:
        image["relations"].sort(key=lambda entry: -entry[3])
    return image


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", range(12))
def test_generated_cases_equal_the_plain_scorer(saved, task, seed):
    rng = random.Random(seed)
    splits = {
        name: SceneGraphs.of([random_graph(rng, f"{name}{number}") for number in range(size)])
        for name, size in (("train", 2), ("test", 12))
    }
    dataset = Dataset("grid", "generated", Vocabulary(tuple("abcd"), tuple("vwxyz")), splits, {})
    images = [random_prediction(rng, graph, task) for graph in splits["test"] if rng.random() < 0.9]
    rng.shuffle(images)
    expected, recalls = plain_scorer.score(dataset, images, task)
    if task == "sgdet":
        expected["mAP50"] = plain_scorer.mean_average_precision(dataset, images)

    evaluator = Evaluator(dataset, task, detection_map=task == "sgdet")
    for image in images:
        evaluator.add(**image)
    path, settings = saved({"task": task, "images": images}), Settings(detection_map=task == "sgdet")
    for result in (evaluator.compute(), leaderboard.evaluate(path, dataset, settings=settings)):
        assert result.metrics == pytest.approx(expected, abs=1e-9)
        assert result.counts["missing"] == 12 - len(images)
        pairs = [[tuple(entry[:2]) for entry in image["relations"]] for image in images]
        assert result.counts["repeated_pairs"] == sum(len(own) - len(set(own)) for own in pairs)
        for name, values in recalls.items():
            assert [row[name] for row in result.breakdowns["predicate"].values()] == pytest.approx(values, abs=1e-9)
        for group, names in result.data["groups"].items():
            mean = np.mean([recalls["ngR@50"]["vwxyz".index(name)] for name in names])
            assert result.breakdowns["group"][group]["ngmR@50"] == pytest.approx(mean, abs=1e-9)


@pytest.mark.parametrize(("right_edge", "recall"), [(19, 100), (19.001, 0)])
def test_an_overlap_of_exactly_a_half_is_a_hit(right_edge, recall):
    graph = SceneGraph(1, "", (50, 50), np.array([[0, 0, 9, 9]]), np.array([1]), np.array([[0, 0, 1]]))
    dataset = Dataset("one", "generated", Vocabulary(("a",), ("p",)), {"test": SceneGraphs.of([graph])}, {})
    evaluator = Evaluator(dataset, "sgdet")
    evaluator.add(1, boxes=[[0, 0, right_edge, 9]], labels=[1], scores=[1], relations=[[0, 0, 1, 1]])
    assert evaluator.compute().metrics["R@20"] == recall


def test_real_images_equal_the_plain_scorer(golden, mini, saved):
    submission = golden("sgdet", 40)
    head = Dataset("vg150", "hdf5", mini.vocabulary, {"test": mini.split("test").take(range(40))}, {})
    expected = plain_scorer.score(head, submission["images"], "sgdet")[0]
    expected["mAP50"] = plain_scorer.mean_average_precision(head, submission["images"])
    result = leaderboard.evaluate(saved(golden("sgdet")), mini, first=40, settings=Settings(detection_map=True))
    assert result.metrics == pytest.approx(expected, abs=1e-9)
    assert (result.fingerprint, result.protocol["first"]) == (head.fingerprint("test"), 40)
    assert any("Zero-shot recall is left out" in note for note in result.notes)


def test_vrd_is_scored_with_its_file_names_as_ids_and_its_own_zero_shot_rows(shared_data, saved):
    dataset = vg_tools.load(shared_data / "vrd")
    images = [{"id": g.id, "relations": [[*row, 1] for row in g.relations.tolist()]} for g in dataset.split("test")]
    result = leaderboard.evaluate(saved({"task": "predcls", "images": images}), shared_data / "vrd")
    assert result.metrics["ngR@100"] == result.metrics["ngzR@100"] == 100 > result.metrics["R@100"]
    assert result.protocol["zero_shot"]["source"] == "train split"
    assert result.protocol["zero_shot"]["triplets"] == len(dataset.zero_shot_triplets())
