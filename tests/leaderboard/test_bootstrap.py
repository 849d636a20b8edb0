import json
from dataclasses import replace

import numpy as np
import pytest

import leaderboard
import ovt
from leaderboard.bootstrap import Ratios, resample
from leaderboard.evaluation import score_file
from leaderboard.ovt.metrics import percentages
from sgbase.errors import UserError


def drawn(count, number):
    """The items of a resample, by plain integer arithmetic."""
    words = np.random.PCG64(0).random_raw(count * number)[-count:].tolist()
    return [(word >> 32) * count >> 32 for word in words]


def test_a_share_has_the_binomial_spread():
    (values,) = resample(5000, [Ratios(slice(None), np.arange(5000)[:, None] < 1500, np.ones((5000, 1)))])
    assert values[0] == 30 and values[1:].mean() == pytest.approx(30, abs=0.06)
    assert values[1:].std() == pytest.approx(100 * (0.3 * 0.7 / 5000) ** 0.5, rel=0.06)


def test_a_group_that_a_resample_lacks_keeps_its_value():
    (values,) = resample(50, [Ratios(np.array([7]), np.array([[1, 0]]), np.array([[4, 0]]))])
    assert (values == [25, 0]).all()


def test_an_ovt_resample_scores_as_its_scenes_do(answer, labels):
    scored = score_file(answer(), labels)
    for number, rows in ((0, slice(None)), (1, drawn(300, 1)), (1000, drawn(300, 1000))):
        found = {name: values[number] for name, values in scored.resampled.metrics.items()}
        assert found == pytest.approx(percentages(scored.counts[rows]))


@pytest.mark.parametrize("task", ["predcls", "sgdet"])
def test_a_scene_graph_resample_scores_as_a_split_of_its_images_does(task, golden, saved, mini):
    contents, test = golden(task, 60), mini.split("test")
    data = replace(mini, splits={"train": test.take(range(60, 400)), "test": test.take(range(60))})
    scored, rows = score_file(saved(contents), data), drawn(60, 3)
    by_id = {image["id"]: image for image in contents["images"]}
    images = [by_id[test.ids[row]] | {"id": number} for number, row in enumerate(rows) if test.ids[row] in by_id]
    again = replace(data, splits=data.splits | {"test": replace(test.take(rows), ids=list(range(60)))})
    result, own = leaderboard.evaluate(saved(contents | {"images": images}), again), scored.result
    metrics = scored.resampled.metrics
    assert {name: values[0] for name, values in metrics.items()} == pytest.approx({n: own.metrics[n] for n in metrics})
    assert [metrics[name][3] for name in ("R@20", "zR@100")] == pytest.approx(
        [result.metrics["R@20"], result.metrics["zR@100"]]
    )
    recalls = [
        (found if found["relations"] else own.breakdowns["predicate"][name])["R@100"]
        for name, found in result.breakdowns["predicate"].items()
    ]
    assert metrics["mR@100"][3] == pytest.approx(np.mean(recalls))


def test_a_comparison_is_paired_and_its_patterns_add_up(answer, labels, sgbench, tmp_path):
    a, b = answer("better", 3), answer("worse", 2)
    output = sgbench("compare", a, b, "--data", labels, "--json", tmp_path / "c.json").stdout
    found = json.loads((tmp_path / "c.json").read_text())
    gains = [at % 4 == 2 and bool(pair.order) for at, pair in enumerate(ovt.Split(labels))]
    own = found["metrics"]["scene_accuracy"]
    assert own["difference"] == pytest.approx(100 * np.mean(gains)) and f"{own['difference']:+.2f}" in output
    assert np.diff(own["interval"]) == pytest.approx(3.92 * 100 * np.std(gains) / 300**0.5, rel=0.12)
    assert sum(group["contribution"] for group in found["groups"].values()) == pytest.approx(own["difference"])
    assert found["groups"]["free3"]["contribution"] == 0
    assert leaderboard.compare(a, a, labels).metrics["scene_accuracy"].interval == (0, 0)
    assert "would overwrite" in sgbench("compare", a, b, "--data", labels, "--json", b).stderr


def test_predicates_add_up_to_the_difference_in_mean_recall(golden, saved, mini):
    a, b = saved(golden("predcls", 200), "a.json"), saved(golden("predcls", 100), "b.json")
    found = leaderboard.compare(a, b, mini, first=200)
    difference = found.metrics["mR@100"].difference
    assert difference > 1 and sum(own.contribution for own in found.groups.values()) == pytest.approx(difference)
    assert "missing from B" in found.notes[-1]
    with pytest.raises(UserError, match="one's task is predcls, and the other's sgcls"):
        leaderboard.compare(a, saved(golden("sgcls")), mini)
