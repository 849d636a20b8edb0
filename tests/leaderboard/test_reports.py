import random
from collections import Counter
from dataclasses import replace

import pytest

import leaderboard
import ovt
from leaderboard.evaluation import score_file
from leaderboard.ovt import write_submission
from leaderboard.ovt.errors import find_errors
from leaderboard.ovt.metrics import count_scene
from leaderboard.scene_graphs import errors
from ovt.graph import Change, Graph
from ovt.pages.drawing import draw_graph
from vg_tools import SceneGraph, SceneGraphs

A = Change("delete", "red metal cube", "ground", "none")
B = Change("add", "blue rubber sphere", "none", "ground")
C = Change("move", "gray metal cylinder", "ground", "blue rubber sphere")
CHAIN = ((0, 1), (1, 2))


@pytest.mark.parametrize(
    ("changes", "order", "kinds"),
    [
        ((C, B, A), ((2, 1), (1, 0)), []),
        ((A, B), ((0, 1),), ["A change is missed"]),
        ((A, B, C, A), CHAIN, ["A change is invented"]),
        ((Change("delete", "red rubber cube", "ground", "none"), B, C), CHAIN, ["An object has the wrong material"]),
        ((Change("move", A.object, "ground", "ground"), B, C), CHAIN, ["A change has the wrong type"]),
        ((A, B, Change("move", C.object, "ground", "ground")), CHAIN, ["A change has the wrong from or to"]),
        ((A, B, C), ((0, 1),), ["An order is missed"]),
        ((A, B, C), ((0, 1), (2, 1)), ["An order is reversed"]),
        ((A, B, C), (*CHAIN, (0, 2)), ["An order is implied by others"]),
        ((A, B, C), (*CHAIN, (1, 1)), ["An order is invented"]),
    ],
)
def test_each_kind_of_ovt_error(changes, order, kinds):
    assert find_errors(Graph((A, B, C), CHAIN), Graph(changes, order)).kinds == kinds


def test_a_scene_has_errors_exactly_when_it_scores_wrong_and_any_graph_is_drawn(labels):
    generator, pairs, verdicts = random.Random(0), list(ovt.Split(labels)), Counter()
    for pair in pairs * 5:
        changes = [own if generator.random() < 0.9 else generator.choice(pairs).changes[0] for own in pair.changes]
        added = [
            (generator.randrange(len(changes)), generator.randrange(len(changes)))
            for _ in range(generator.randrange(3))
        ]
        graph = Graph(tuple(changes), (*(own for own in pair.order if generator.random() < 0.9), *added))
        verdicts[count_scene(pair.graph, graph).exact, not find_errors(pair.graph, graph).kinds] += 1
        assert len({node[1:3] for node in draw_graph(graph).nodes}) == len(changes)
    assert set(verdicts) == {(True, True), (False, False)}


def test_each_kind_of_scene_graph_error(mini, saved):
    boxes = [[20 * n, 0, 20 * n + 10, 10] for n in range(14)]
    relations = [(0, 1, 1), (2, 3, 2), (1, 0, 3), (0, 13, 1), (1, 2, 1)]
    graphs = SceneGraphs.of(
        [SceneGraph(n, "", (300, 20), boxes, [1] * 14, relations[:size]) for n, size in ((1, 5), (2, 1))]
    )
    filler = [(a, b, 9, 0.5) for a in range(2, 13) for b in range(2, 13) if a != b and (a, b) != (2, 3)]
    said = [(0, 1, 1, 0.9), (1, 0, 7, 0.8), (1, 0, 3, 0.7), (0, 13, 1, 0.6), *filler, (2, 3, 2, 0.1)]
    image = {"id": 1, "labels": [1] * 13 + [5], "scores": [1] * 14, "relations": said}
    scored = score_file(saved({"task": "sgcls", "images": [image]}), replace(mini, splits={"test": graphs}))
    kinds = errors.error_kinds(scored.tally)
    assert kinds.tolist() == list(range(len(errors.KINDS)))
    assert errors.read_again(scored, kinds, ())[0] == {(3, 7): 1}


def test_the_ovt_report(pictures, sgbench, page, fits_a_phone, tmp_path):
    split, path, report = ovt.Split(pictures), tmp_path / "preds.json", tmp_path / "report.html"
    answers = {pair.id: pair.graph for pair in split}
    answers |= {split[3].id: Graph(split[3].changes * 9), split[4].id: "no idea"}
    write_submission(path, answers, split, "</title><b>x")
    assert "must end in .html" in sgbench("evaluate", path, "--data", pictures, "--report", path).stderr
    assert "95% intervals" in sgbench("evaluate", path, "--data", pictures, "--report", report).stdout
    page.goto(report.as_uri())
    assert page.title() == "</title><b>x" and "2 of 10 scenes are wrong" in page.text_content("main")
    worst = page.locator(".case").first
    assert split[3].id in worst.text_content() and worst.locator("image[href^='data:image/png']").count() == 2
    assert worst.locator(".graph").first.locator(".change").count() == len(split[3].changes)
    worst.locator(".change").first.hover()
    assert worst.locator(".lit").first.get_attribute("data-target") == split[3].changes[0].object
    assert fits_a_phone(page)


def test_a_report_needs_no_images_and_no_errors(answer, labels, tmp_path):
    for right, words in ((2, "the dataset has no images"), (4, "0 of 300 scenes are wrong")):
        leaderboard.evaluate(answer(right=right), labels, report=tmp_path / "r.html")
        assert words in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("task", ["predcls", "sgcls", "sgdet"])
def test_the_scene_graph_report(task, golden, saved, mini, page, fits_a_phone, tmp_path):
    test = mini.split("test")
    shown = test.take([at for at, graph in enumerate(test) if mini.photo(graph)])
    contents = golden(task, 1000)
    contents["images"] = [
        own | {"relations": own["relations"][:3]} for own in contents["images"] if own["id"] in shown.ids
    ]
    leaderboard.evaluate(saved(contents), replace(mini, splits={"test": shown}), report=tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    case = page.locator(".case").first
    case.locator("li").first.focus()
    assert case.locator("image[href^='data:image/jpeg']").count() == case.locator("path.lit").count() == 2
    assert fits_a_phone(page)


def test_a_pickle_is_reported_with_no_dataset(shared_data, tmp_path, monkeypatch):
    monkeypatch.setenv("SGBENCH_DATA", str(tmp_path))
    leaderboard.evaluate(shared_data / "golden/eval_results.pytorch", report=tmp_path / "r.html")
    assert "The photo is not at hand" in (tmp_path / "r.html").read_text()
