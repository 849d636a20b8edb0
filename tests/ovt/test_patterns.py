import random
from itertools import product

import networkx as nx
import pytest

import ovt
from ovt import dag
from ovt.patterns import PAPER_PATTERNS, parse_pattern, pattern_names, pattern_of
from sgbase.errors import UserError


def as_networkx(count, edges):
    graph = nx.empty_graph(count, nx.DiGraph)
    graph.add_edges_from(edges)
    return graph


def random_edges(rng, count):
    nodes = rng.sample(range(count), count)
    return [(nodes[a], nodes[b]) for a in range(count) for b in range(a + 1, count) if rng.random() < 0.35]


def test_the_papers_patterns_are_all_forests_of_up_to_four_changes():
    forests = {
        pattern_of(count, tuple((parent, node) for node, parent in enumerate(parents) if parent >= 0))
        for count in range(1, 5)
        for parents in product(*(range(-1, node) for node in range(count)))
        if all(parents.count(node) <= 2 for node in range(count))
    }
    assert sorted(pattern.name for pattern in forests) == sorted(PAPER_PATTERNS)
    assert sum(pattern.changes for pattern in forests) / 15 == pytest.approx(3.267, abs=1e-3)
    assert sum(pattern.layers for pattern in forests) / 15 == pytest.approx(2.133, abs=1e-3)


def test_patterns_are_equal_exactly_when_graphs_are_isomorphic():
    rng = random.Random(0)
    graphs = [dag.reduction(5, random_edges(rng, 5)) for _ in range(70)]
    for one, other in product(graphs, graphs):
        assert (pattern_of(5, one) == pattern_of(5, other)) == nx.is_isomorphic(
            as_networkx(5, one), as_networkx(5, other)
        )


def test_small_graph_functions_agree_with_networkx():
    rng = random.Random(1)
    for _ in range(300):
        edges = random_edges(rng, 7)
        graph = as_networkx(7, edges)
        assert set(dag.reduction(7, edges)) == set(nx.transitive_reduction(graph).edges)
        assert sorted(sorted(nodes) for nodes, _ in dag.components(7, edges)) == sorted(
            map(sorted, nx.weakly_connected_components(graph))
        )
        assert max(dag.depths(7, edges)) == nx.dag_longest_path_length(graph)
        assert dag.reduction(7, [*edges, (0, 1), (1, 0)]) is None


@pytest.mark.parametrize(
    "text", ["fork+1", " Fork+1 ,", "x-y+x-z+w", "b->a b->c d", "a → b + a→c + d", ["fork+1", "d+a>b+a>c"]]
)
def test_every_spelling_gives_one_name(text):
    assert pattern_names(text) == ("fork+1",)


def test_a_formula_reads_back_as_its_pattern():
    for name in (*PAPER_PATTERNS, *ovt.PRESETS["v1-hard"].recipe.patterns):
        assert parse_pattern(parse_pattern(name).formula).name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chain9", "unknown pattern"),
        ("a-", "unknown pattern"),
        ("", "no pattern"),
        ("a-b-a", "cycle"),
        ("a-b+a-c+a-d", "a has 3 children"),
        ("a-d+b-d+c-d", "d has 3 parents"),
        ("+".join("abcdefghijk"), "limit is 10"),
    ],
)
def test_bad_patterns_say_why(text, message):
    with pytest.raises(UserError, match=message):
        pattern_names(text)


def test_the_command_draws_patterns(ovt_command):
    assert all(f"\n{name} " in ovt_command("patterns").stdout for name in PAPER_PATTERNS)
    assert [line[54:] for line in ovt_command("patterns", "fork-chain").stdout.splitlines()[2:]] == [
        "a ─┬→ b ──→ d",
        "   └→ c",
    ]
