"""What stands on what, before and after, so that the changes form a given pattern. There is no geometry here."""

from functools import cache
from typing import NamedTuple

from ovt import dag
from ovt.graph import Graph
from ovt.ordering import ImpossibleChange, derive_graph
from ovt.patterns import Pattern
from ovt.sampling.draws import Draws
from ovt.vocabulary import ADD, DELETE, IDENTITIES, MOVE
from sgbase.errors import UserError

MAX_STACK = 4

# The three reasons for which change a precedes change b. Each uses up one role of a and one of b.
_UNCOVERS = ("leaves", "is freed")  # a's object stood on b's
_CARRIES = ("carries", "lands")  # b puts its object on a's
_VACATES = ("leaves", "lands")  # b puts its object where a's was
_Link = tuple[int, int, tuple[str, str]]

# These weights give the mix of adds, deletes and moves in the paper's Table 1.
_REASONS = ((_UNCOVERS, 30), (_CARRIES, 42), (_VACATES, 28))
_TYPE_WEIGHTS = {ADD: 104, DELETE: 63, MOVE: 33}
_SECOND_REASON = 0.1  # the chance of one more link between ordered changes, as when a stack is turned upside down
_STACKED = 0.3  # the chance that an unchanged object stands on another, where it can
_ON_UNCHANGED = 0.35  # the chance that a change starts or ends on an unchanged object, where it can
_TRIES = 20_000


class Story(NamedTuple):
    """Each scene maps an object to what it stands on: another object's name, or the number of a ground spot."""

    before: dict[str, str | int]
    after: dict[str, str | int]
    graph: Graph


def sample_story(pattern: Pattern, objects: int, draws: Draws) -> Story:
    """A story with `objects` objects before."""
    for _ in range(_TRIES):
        if (links := _sample_links(pattern, draws)) is None:
            continue
        types = _sample_types(pattern, links, draws)
        adds = types.count(ADD)
        if len(types) - adds > objects or objects + adds > len(IDENTITIES):
            continue
        names = draws.sample(IDENTITIES, objects + adds)
        # Trying the same changes again keeps the mix of types from drifting towards those that fit easily.
        for _ in range(4):
            if (story := _arrange(names, types, links, draws)) and _has_edges(story.graph, names, pattern):
                return story
    raise UserError(
        f"found no scenes for pattern {pattern.name} with {objects} objects, in stacks of at most {MAX_STACK} "
        f"and with no more than {len(IDENTITIES)} objects in a pair. Change --objects or the pattern"
    )


def stacks(scene: dict[str, str | int]) -> dict[int, list[str]]:
    """The objects on each occupied spot, from the ground up."""
    rider = {place: name for name, place in scene.items()}
    found = {place: [name] for place, name in rider.items() if isinstance(place, int)}
    for stack in found.values():
        while stack[-1] in rider:
            stack.append(rider[stack[-1]])
    return found


def _sample_links(pattern: Pattern, draws: Draws) -> list[_Link] | None:
    """A reason for each edge, or None if two reasons need the same role."""
    links: list[_Link] = []
    taken: set[tuple[int, str]] = set()
    optional = [edge for edge in _ordered_pairs(pattern) if draws.fraction() < _SECOND_REASON]
    for number, (first, second) in enumerate((*pattern.edges, *optional)):
        reason = draws.weighted(_REASONS)
        roles = {(first, reason[0]), (second, reason[1])}
        if taken.isdisjoint(roles):
            taken |= roles
            links.append((first, second, reason))
        elif number < len(pattern.edges):
            return None
    return links


@cache
def _ordered_pairs(pattern: Pattern) -> list[dag.Edge]:
    reach = dag.descendants(*pattern)
    return [(a, b) for a in range(pattern.changes) for b in range(pattern.changes) if reach[a] >> b & 1]


def _sample_types(pattern: Pattern, links: list[_Link], draws: Draws) -> list[str]:
    weights = [dict(_TYPE_WEIGHTS) for _ in range(pattern.changes)]
    for first, second, reason in links:
        for node, role in zip((first, second), reason, strict=True):
            weights[node].pop(ADD if role in _UNCOVERS else DELETE, None)
    return [draws.weighted(list(own.items())) for own in weights]


def _arrange(names: list[str], types: list[str], links: list[_Link], draws: Draws) -> Story | None:
    """The first names are the changes' objects, and the others stay as they are."""
    spots = iter(range(2 * len(names)))
    bare: list[str] = []  # unchanged objects with nothing on them in either scene

    def free_place(chance: float) -> str | int:
        return bare.pop(draws.below(len(bare))) if bare and draws.fraction() < chance else next(spots)

    before: dict[str, str | int] = {}
    for name in names[len(types) :]:
        before[name] = free_place(_STACKED)
        bare.append(name)
    after = dict(before)
    under = {first: names[second] for first, second, reason in links if reason == _UNCOVERS}
    for node in draws.shuffled(range(len(types))):
        if types[node] != ADD:
            before[names[node]] = under.get(node) or free_place(_ON_UNCHANGED)
        if types[node] != DELETE and all(second != node or reason == _UNCOVERS for _, second, reason in links):
            after[names[node]] = free_place(_ON_UNCHANGED)
    for first, second, reason in links:
        if reason != _UNCOVERS:
            after[names[second]] = names[first] if reason == _CARRIES else before[names[first]]
    if any(len(stack) > MAX_STACK for scene in (before, after) for stack in stacks(scene).values()):
        return None
    try:
        return Story(before, after, derive_graph(before, after))
    except ImpossibleChange:
        return None


def _has_edges(graph: Graph, names: list[str], pattern: Pattern) -> bool:
    nodes = [names.index(change.object) for change in graph.changes]
    edges = {(nodes[first], nodes[second]) for first, second in graph.order}
    return len(nodes) == pattern.changes and edges == set(pattern.edges)
