"""The fast scorer against a plain one, and against figures worked out by hand."""

import random
from collections import Counter

import networkx as nx
import pytest

import ovt
from leaderboard.ovt import score
from leaderboard.ovt.metrics import count_scene
from ovt import Change, Graph


def labelled(graph):
    result = nx.DiGraph(graph.order)
    result.add_nodes_from((node, {"change": change}) for node, change in enumerate(graph.changes))
    return result


def same(one, other):
    return nx.is_isomorphic(one, other, node_match=lambda a, b: a == b)


def parts(graph):
    return [graph.subgraph(nodes) for nodes in nx.weakly_connected_components(graph)]


def plain_metrics(truths, predictions):
    sums = Counter()
    for truth, prediction in zip(truths, predictions, strict=True):
        true, predicted = labelled(truth), labelled(prediction)
        sums["scene"] += same(true, predicted)
        if nx.is_directed_acyclic_graph(predicted):
            sums["reduced"] += same(
                true, labelled(Graph(prediction.changes, list(nx.transitive_reduction(predicted).edges)))
            )
        sums["ordered"] += sum(len(part) for part in parts(true) if any(same(part, own) for own in parts(predicted)))
        sums.update(f"right {change.type}" for change in Counter(truth.changes) & Counter(prediction.changes))
        sums.update(change.type for change in prediction.changes)
        fields = {"object": lambda c: c.object, "location": lambda c: (c.source, c.target), "type": lambda c: c.type}
        for name, field in fields.items():
            sums[name] += (Counter(map(field, truth.changes)) & Counter(map(field, prediction.changes))).total()
    true, predicted = (sum(len(graph.changes) for graph in graphs) for graphs in (truths, predictions))
    right = sums["right add"] + sums["right delete"] + sums["right move"]
    return {
        "scene_accuracy": 100 * sums["scene"] / len(truths),
        "reduced_scene_accuracy": 100 * sums["reduced"] / len(truths),
        "ordered_accuracy": 100 * sums["ordered"] / predicted,
        "ordered_recall": 100 * sums["ordered"] / true,
        "unordered_accuracy": 100 * right / predicted,
        "unordered_recall": 100 * right / true,
        **{f"{kind}_accuracy": 100 * sums[f"right {kind}"] / max(sums[kind], 1) for kind in ("add", "delete", "move")},
        **{f"{name}_accuracy": 100 * sums[name] / predicted for name in ("object", "location", "type")},
    }


def spoiled(graph, rng):
    changes, order = list(graph.changes), list(graph.order)
    for fault in rng.choices(range(7), k=rng.randrange(3)):
        node, other = rng.randrange(len(changes)), rng.randrange(len(changes))
        if fault == 0:
            order.append((node, other))  # a repeat, a loop, a cycle, an implied edge or a new one
        elif fault == 1:
            order = list(nx.transitive_closure(nx.DiGraph(order)).edges)
        elif fault == 2:
            order = order[1:]
        elif fault == 3:
            changes.append(changes[node])
        elif fault == 4:
            order += [(a + len(changes), b + len(changes)) for a, b in order]
            changes *= 2
        elif fault == 5:
            changes[node] = Change(changes[other].type, changes[node].object, "ground", changes[node].target)
        elif len(changes) > 1:
            changes.pop()
            order = [edge for edge in order if len(changes) not in edge]
    return Graph(tuple(changes), tuple(order)).reordered(rng.sample(range(len(changes)), len(changes)))


@pytest.mark.parametrize("preset", ["v1", "v1-hard"])
def test_every_metric_and_breakdown_equals_a_plain_scorers(preset, tmp_path):
    ovt.render(ovt.Plan(recipe=ovt.PRESETS[preset].recipe, pairs=3000, split="test", labels_only=True), tmp_path)
    split, rng = ovt.Split(tmp_path), random.Random(0)
    truth = list(split.answers())
    answers = {answer.id: spoiled(answer.graph, rng) for answer in truth if rng.random() < 0.95}

    def expected(own):
        return plain_metrics([answer.graph for answer in own], [answers.get(answer.id, Graph()) for answer in own])

    result = score(answers, split)
    assert result.metrics == pytest.approx(expected(truth), abs=1e-9)
    assert 30 < result.metrics["scene_accuracy"] < result.metrics["reduced_scene_accuracy"] < 70
    for grouping, key in (("pattern", lambda own: own.pattern), ("changes", lambda own: str(len(own.changes)))):
        assert result.breakdowns[grouping].keys() == set(map(key, truth))
        for group, metrics in result.breakdowns[grouping].items():
            own = [answer for answer in truth if key(answer) == group]
            assert metrics == pytest.approx({"scenes": len(own), **expected(own)}, abs=1e-9)


def test_a_scene_worked_by_hand():
    move = Change("move", "red metal cube", "blue rubber sphere", "ground")
    delete = Change("delete", "blue rubber sphere", "ground", "none")
    add = Change("add", "gray rubber cube", "none", "ground")
    wrong = Change("add", "red metal cube", "none", "ground")
    counts = count_scene(Graph((move, delete, add), ((0, 1),)), Graph((add, delete, move, wrong), ((1, 2),)))
    assert (counts.exact, counts.true, counts.predicted, counts.ordered, counts.right) == (0, 3, 4, 1, 3)
    assert (counts.right_adds, counts.adds, counts.objects, counts.locations, counts.types) == (1, 2, 3, 3, 3)


def test_no_answers_score_zero_everywhere(labels):
    result = score({}, ovt.Split(labels))
    assert set(result.metrics.values()) == {0}
    assert result.counts["missing"] == 300
