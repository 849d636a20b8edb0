import json
import pickle

import msgspec
import numpy as np
import pytest

import leaderboard
from leaderboard.scene_graphs import Evaluator, Settings
from perf.scene_graphs_inputs import detect
from sgbase.errors import UserError


def dense_arrays(rng, graph, task):
    """Scores for every predicate of many pairs, on so few levels that ties abound, and higher on the true rows."""
    boxes, labels, _ = detect(rng, graph)
    count = 36 if task == "sgdet" else len(graph.labels)
    pairs = np.argwhere(np.ones((count, count)))
    scores = rng.integers(0, 8, (len(pairs), 51)).astype(np.float32) / 16
    for subject, target, predicate in graph.relations[graph.relations[:, :2].max(axis=1) < count]:
        scores[subject * count + target, predicate] = rng.choice([7 / 16, 0.5, 1])
    order = rng.permutation(len(pairs))
    objects = {"labels": labels[:count], "scores": rng.choice([0.5, 1], count).astype(np.float32)}
    given = {"predcls": {}, "sgcls": objects, "sgdet": objects | {"boxes": boxes[:count]}}[task]
    return given | {"pairs": pairs[order], "predicate_scores": scores[order]}


def every_triplet(arrays):
    given = dict(arrays)
    pairs, scores = given.pop("pairs"), given.pop("predicate_scores")[:, 1:]
    if "scores" in given:
        scores = scores * given["scores"][pairs].prod(axis=1, keepdims=True)
    predicates = np.tile(np.arange(1, 51), len(pairs))
    return given | {"relations": np.column_stack([pairs.repeat(50, axis=0), predicates, scores.ravel()])}


@pytest.mark.parametrize("task", ["predcls", "sgcls", "sgdet"])
def test_dense_scores_equal_listing_every_triplet_and_so_does_their_file(mini, tmp_path, task):
    rng, (dense, listed, without_background) = np.random.default_rng(0), (Evaluator(mini, task) for _ in range(3))
    for graph in mini.split("test").take(range(15)):
        arrays = dense_arrays(rng, graph, task)
        dense.add(graph.id, **arrays)
        listed.add(graph.id, **every_triplet(arrays))
        without_background.add(graph.id, **arrays | {"predicate_scores": arrays["predicate_scores"][:, 1:]})
    dense.write(tmp_path / "dense.json", "my model")
    written = leaderboard.evaluate(tmp_path / "dense.json", mini)
    assert listed.compute().metrics["ngR@100"] > 0
    assert (
        listed.compute().metrics == dense.compute().metrics == written.metrics == without_background.compute().metrics
    )
    assert dense.compute().counts["repeated_pairs"] == 0
    submission = json.loads((tmp_path / "dense.json").read_text())
    assert (submission["method"], submission["fingerprint"]) == ("my model", mini.fingerprint("test"))
    assert not any("ng_relations" in image for image in submission["images"])


def test_ranks_with_padding_merge_to_the_result_of_one_file(golden, mini, saved, tmp_path):
    submission = golden("sgdet", 200)
    expected = leaderboard.evaluate(saved(submission), mini, settings=Settings(detection_map=True))
    ranks = [Evaluator(mini, "sgdet", detection_map=True) for _ in range(3)]
    for place, image in enumerate([*submission["images"], submission["images"][0]]):
        ranks[place % 3].add(**image)
    first, *others = pickle.loads(pickle.dumps(ranks))
    result = first.merge(*others).compute("stand-in")
    assert msgspec.structs.replace(result, data=expected.data) == expected
    first.write(tmp_path / "merged.json.gz", "stand-in")
    assert leaderboard.evaluate(tmp_path / "merged.json.gz", mini, settings=Settings(detection_map=True)) == expected
    with pytest.raises(UserError, match="merged only if"):
        first.merge(Evaluator(mini, "sgcls"))


def test_arrays_are_copied_and_a_refused_image_leaves_no_trace(golden, mini):
    image = golden("predcls", 1)["images"][0]
    evaluator, relations = Evaluator(mini, "predcls", first=1), np.array(image["relations"])
    with pytest.raises(UserError, match=r"image 2339172: relation 0 .* out of range"):
        evaluator.add(image["id"], relations=[[0, 99, 1, 1]])
    evaluator.add(np.array([image["id"]]), relations=relations)
    relations[:] = 0
    assert evaluator.compute().metrics["R@100"] > 0
    with pytest.raises(UserError, match="image 2339172: repeated id"):
        evaluator.add(**image)
    evaluator.reset()
    assert evaluator.compute().counts["missing"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"relations": [[0, 1, 1, 1]]}, "give either"),
        ({"predicate_scores": None}, "give either"),
        ({"predicate_scores": np.ones((1, 49))}, r"shape \(1, 49\)"),
        ({"predicate_scores": np.full((1, 51), -2.0)}, "not logits"),
        ({"predicate_scores": [[1] * 50 + [np.nan]]}, "NaN"),
        ({"pairs": [[0, 2]]}, "out of range"),
        ({"pairs": [[0, 1], [2]]}, "not an array of numbers"),
        ({"boxes": [0, 0, 9, 9]}, r"must be \(n, 4\)"),
    ],
)
def test_bad_arrays_are_refused_at_once(mini, change, message):
    sound = {"boxes": [[0, 0, 9, 9]] * 2, "labels": [1, 2], "scores": [1, 1]}
    sound |= {"pairs": [[0, 1]], "predicate_scores": np.ones((1, 51))}
    with pytest.raises(UserError, match=f"image 2339172: .*{message}"):
        Evaluator(mini, "sgdet").add(2339172, **sound | change)


def test_empty_images_and_those_without_true_relations_are_taken(mini, tmp_path):
    evaluator = Evaluator(mini, "sgdet", keep=False)
    for number in (2339172, mini.unrelated["test"].ids[0]):
        evaluator.add(number, pairs=[], predicate_scores=[])
    assert [evaluator.compute().counts[name] for name in ("empty", "unscored")] == [1, 1]
    with pytest.raises(UserError, match="keep=False"):
        evaluator.write(tmp_path / "predictions.json")
