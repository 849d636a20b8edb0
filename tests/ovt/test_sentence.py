import pytest

import ovt
from ovt import Change, Graph, parse_sentence, to_sentence
from sgbase.errors import UserError

A = Change("move", "red metal cube", "blue rubber sphere", "ground")
B = Change("add", "gray rubber cube", "none", "red metal cube")
C = Change("delete", "blue rubber sphere", "ground", "none")


def test_a_fork_is_written_in_preorder_with_sorted_siblings():
    assert to_sentence(Graph((C, A, B), ((1, 0), (1, 2)))) == f"{A}: {B}; {C};"


def test_every_pattern_reads_back():
    for pair in ovt.sample_pairs(count=300):
        assert parse_sentence(to_sentence(pair.graph)).canonical() == pair.graph.canonical()


@pytest.mark.parametrize(
    "sentence", [f"{A}: {C}; {B};", f"  {A} :\n{B} ;{C}.".upper(), f"{A}:{B};{C}".replace("gray", "grey")]
)
def test_any_order_spacing_and_case_is_read(sentence):
    assert parse_sentence(sentence).canonical() == Graph((A, B, C), ((0, 1), (0, 2))).canonical()


@pytest.mark.parametrize(
    "sentence", ["", ";", f"{A},", f"{A}: {B};", f"{A} {B};", f"{A}; and", "add pink metal cube none ground;"]
)
def test_anything_else_does_not_parse(sentence):
    assert parse_sentence(sentence) is None


@pytest.mark.parametrize("order", [((0, 2), (1, 2)), ((0, 1), (1, 0))])
def test_joins_and_cycles_have_no_sentence(order):
    with pytest.raises(UserError, match="no sentence form"):
        to_sentence(Graph((A, B, C), order))
