"""The graph as a function of two scenes. Every label comes from `derive_graph`."""

from collections.abc import Hashable, Mapping

from ovt import dag
from ovt.graph import Change, Graph
from ovt.scene import Scene
from ovt.vocabulary import ADD, DELETE, GROUND, MOVE, NONE
from sgbase.errors import UserError

# Where each object is: the name of the object that it stands on, or any other value that identifies a ground spot.
Places = Mapping[str, Hashable]


class ImpossibleChange(UserError):
    """No order of single changes leads from one scene to the other."""


def places(scene: Scene) -> Places:
    return {item.name: item.position[:2] if item.on == GROUND else item.on for item in scene.objects}


def derive_graph(before: Places, after: Places) -> Graph:
    """The changes between two scenes, sorted by object, and the transitive reduction of the order that they need.

    Each object changes at most once, and only while nothing stands on it. So change a precedes change b when
    a's object stood on b's, when b puts its object on a's, or when b puts its object where a's was.
    """
    _check_stacks(before)
    _check_stacks(after)
    changes = list_changes(before, after)
    changed = [change.object for change in changes]
    index: dict[Hashable, int] = {name: node for node, name in enumerate(changed)}
    for name, place in before.items():
        if place in index and name not in index:
            raise ImpossibleChange(f"the {place} changes while the {name} stands on it")
    vacated = {before[name]: index[name] for name in changed if name in before}
    edges = []
    for node, name in enumerate(changed):
        source, target = before.get(name), after.get(name)
        if source in index:
            edges.append((node, index[source]))
        if target in index:
            edges.append((index[target], node))
        if target in vacated:
            edges.append((vacated[target], node))
    order = dag.reduction(len(changed), edges)
    if order is None:
        raise ImpossibleChange("the changes wait on each other in a circle, as in a swap")
    return Graph(changes, order)


def list_changes(before: Places, after: Places) -> tuple[Change, ...]:
    """What differs between two scenes, sorted by object, whether or not any order allows it."""
    changed = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    return tuple([_change(name, before.get(name), after.get(name)) for name in changed])


def _change(name: str, source: Hashable, target: Hashable) -> Change:
    kind = ADD if source is None else DELETE if target is None else MOVE
    return Change(kind, name, _underneath(source), _underneath(target))


def _underneath(place: Hashable) -> str:
    return NONE if place is None else place if isinstance(place, str) else GROUND


def _check_stacks(scene: Places) -> None:
    rider = {place: name for name, place in scene.items()}
    standing = 0
    for place in rider:
        if not isinstance(place, str):
            while place in rider:
                place = rider[place]
                standing += 1
    if standing != len(scene):
        raise ImpossibleChange("two objects share a place, or a stack does not reach the ground")
