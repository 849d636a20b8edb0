"""Graphs against an oracle that knows no ordering rules: it plays every permutation, and keeps the legal ones."""

import random
from collections import Counter
from itertools import permutations

import networkx as nx
import pytest

import ovt
from ovt.ordering import ImpossibleChange, derive_graph, places
from ovt.patterns import PAPER_PATTERNS, parse_pattern, pattern_of


def playable(before, after, order):
    state = dict(before)
    for name in order:
        if name in state.values():
            return False
        state.pop(name, None)
        if name in after:
            target = after[name]
            if target in state.values() or (isinstance(target, str) and target not in state):
                return False
            state[name] = target
    return state == after


def oracle(before, after):
    """The changes, and the edges between their objects; None if no order works."""
    changed = [name for name in {*before, *after} if before.get(name) != after.get(name)]
    legal = [order for order in permutations(changed) if playable(before, after, order)]
    if not legal:
        return None
    always = [(a, b) for a, b in permutations(changed, 2) if all(o.index(a) < o.index(b) for o in legal)]

    def under(scene, name):
        return "none" if name not in scene else scene[name] if isinstance(scene[name], str) else "ground"

    kinds = {name: "add" if name not in before else "delete" if name not in after else "move" for name in changed}
    changes = {(kinds[name], name, under(before, name), under(after, name)) for name in changed}
    return changes, set(nx.transitive_reduction(nx.DiGraph(always)).edges)


def plain(graph):
    changes = {(change.type, change.object, change.source, change.target) for change in graph.changes}
    return changes, {(graph.changes[a].object, graph.changes[b].object) for a, b in graph.order}


def random_scene(rng):
    scene, tops = {}, {spot: spot for spot in range(3)}
    for name in rng.sample("abcde", rng.randint(2, 4)):
        spot = rng.randrange(3)
        scene[name], tops[spot] = tops[spot], name
    return scene


def test_any_two_scenes_give_the_oracles_graph_or_are_rejected_with_it():
    rng = random.Random(0)
    outcomes = Counter()
    for _ in range(3000):
        before, after = random_scene(rng), random_scene(rng)
        expected = oracle(before, after)
        outcomes[expected is None] += 1
        if expected is None:
            with pytest.raises(ImpossibleChange):
                derive_graph(before, after)
        else:
            assert plain(derive_graph(before, after)) == expected
    assert min(outcomes[True], outcomes[False]) > 300


@pytest.mark.parametrize("scene", [{"a": 0, "b": 0}, {"a": "b"}, {"a": "b", "b": "a"}, {"a": 0, "b": "a", "c": "a"}])
def test_scenes_that_cannot_stand_are_rejected(scene):
    with pytest.raises(ImpossibleChange):
        derive_graph(scene, scene)


@pytest.fixture(scope="module")
def pairs():
    return list(ovt.sample_pairs(ovt.Recipe(seed=5), "train", 10_005))


def test_sampled_graphs_equal_the_oracles(pairs):
    for pair in [*pairs, *ovt.sample_pairs(ovt.PRESETS["v1-hard"].recipe, "train", 300)]:
        assert plain(pair.graph) == oracle(places(pair.before), places(pair.after)), pair.id
        assert pattern_of(len(pair.changes), pair.order) == parse_pattern(pair.pattern)


def test_each_block_holds_every_pattern_once_in_its_own_order(pairs):
    blocks = [tuple(pair.pattern for pair in pairs[start : start + 15]) for start in range(0, len(pairs), 15)]
    assert all(sorted(block) == sorted(PAPER_PATTERNS) for block in blocks)
    assert len(set(blocks)) == len(blocks)


def test_the_mix_of_changes_is_the_papers(pairs):
    types = Counter(change.type for pair in pairs for change in pair.changes)
    means = [types[kind] / len(pairs) for kind in ("add", "delete", "move")]
    assert means == pytest.approx([1.35, 0.76, 1.15], abs=0.03)


def test_list_order_leaks_nothing(pairs):
    edges = [first < second for pair in pairs for first, second in pair.order]
    assert sum(edges) / len(edges) == pytest.approx(0.5, abs=0.02)
    ranks = [
        rank / (len(pair.before.objects) - 1)
        for pair in pairs
        for rank, item in enumerate(pair.before.objects)
        if any(change.object == item.name for change in pair.changes)
    ]
    assert sum(ranks) / len(ranks) == pytest.approx(0.5, abs=0.02)


def test_a_stack_does_not_give_a_change_away(pairs):
    changed = [
        any(change.object == item.name for change in pair.changes)
        for pair in pairs
        for item in pair.before.objects
        if item.on != "ground"
    ]
    assert 0.25 < sum(changed) / len(changed) < 0.55
