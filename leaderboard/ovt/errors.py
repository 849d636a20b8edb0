"""How a predicted graph differs from the true one, in words."""

from typing import NamedTuple

from ovt import dag
from ovt.graph import Change, Graph

NO_ANSWER = "No answer, or none that parses"

_ATTRIBUTES = ("colour", "material", "shape")


class Errors(NamedTuple):
    kinds: list[str]  # one for each error. Empty exactly when the scene is right
    true_nodes: set[int]  # that the prediction lacks
    true_edges: set[dag.Edge]
    predicted_nodes: set[int]  # that the truth lacks
    predicted_edges: set[dag.Edge]


def find_errors(truth: Graph, prediction: Graph | None) -> Errors:
    """A wrong change is paired with the true one that it is most like. Order is judged between paired changes."""
    if prediction is None:
        return Errors([NO_ANSWER], set(range(len(truth.changes))), set(), set(), set())
    missed, extra = dict(enumerate(truth.changes)), dict(enumerate(prediction.changes))
    partner, errors = dict[int, int](), Errors([], set(), set(), set(), set())
    for likeness in (_same, _same_object, _similar_object):
        for node, true in list(missed.items()):
            for other, predicted in extra.items():
                if (kind := likeness(true, predicted)) is not None:
                    partner[other] = node
                    del missed[node], extra[other]
                    if kind:
                        errors.kinds.append(kind)
                        errors.true_nodes.add(node)
                        errors.predicted_nodes.add(other)
                    break
    errors.kinds.extend(["A change is missed"] * len(missed) + ["A change is invented"] * len(extra))
    errors.true_nodes.update(missed)
    errors.predicted_nodes.update(extra)
    _add_order_errors(errors, truth, prediction, partner)
    return errors


def _add_order_errors(errors: Errors, truth: Graph, prediction: Graph, partner: dict[int, int]) -> None:
    edges = {(partner[a], partner[b]): (a, b) for a, b in prediction.order if a in partner and b in partner}
    reach = dag.descendants(len(truth.changes), truth.order)
    for (a, b), own in edges.items():
        if (a, b) not in truth.order:
            errors.predicted_edges.add(own)
            implied, reversed_ = reach[a] >> b & 1, reach[b] >> a & 1
            errors.kinds.append(
                f"An order is {'implied by others' if implied else 'reversed' if reversed_ else 'invented'}"
            )
    for a, b in truth.order:
        if (a, b) not in edges and {a, b} <= set(partner.values()):
            errors.true_edges.add((a, b))
            errors.kinds.extend(["An order is missed"] * ((b, a) not in edges))


def _same(true: Change, predicted: Change) -> str | None:
    return "" if true == predicted else None


def _same_object(true: Change, predicted: Change) -> str | None:
    if true.object != predicted.object:
        return None
    return "A change has the wrong type" if true.type != predicted.type else "A change has the wrong from or to"


def _similar_object(true: Change, predicted: Change) -> str | None:
    words = zip(_ATTRIBUTES, true.object.split(), predicted.object.split(), strict=False)
    wrong = [name for name, ours, theirs in words if ours != theirs]
    alike = true.type == predicted.type and len(wrong) == 1 and len(predicted.object.split()) == len(_ATTRIBUTES)
    return f"An object has the wrong {wrong[0]}" if alike else None
