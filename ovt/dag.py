"""Small directed graphs on the nodes 0..count-1, given as edge lists."""

from collections.abc import Iterable

Edge = tuple[int, int]


def descendants(count: int, edges: Iterable[Edge]) -> list[int]:
    """For each node, a bit set of the nodes that a path leads to. A node on a cycle holds its own bit."""
    reach = [0] * count
    for first, second in edges:
        reach[first] |= 1 << second
    for via in range(count):
        for node in range(count):
            if reach[node] >> via & 1:
                reach[node] |= reach[via]
    return reach


def reduction(count: int, edges: Iterable[Edge]) -> tuple[Edge, ...] | None:
    """The sorted edges that no longer path implies, or None if there is a cycle."""
    edges = sorted(set(edges))
    reach = descendants(count, edges)
    if any(reach[node] >> node & 1 for node in range(count)):
        return None
    implied = [0] * count
    for first, second in edges:
        implied[first] |= reach[second]
    return tuple((first, second) for first, second in edges if not implied[first] >> second & 1)


def components(count: int, edges: Iterable[Edge]) -> list[tuple[list[int], list[Edge]]]:
    """The nodes and edges of each weakly connected component."""
    part_of: list[tuple[list[int], list[Edge]]] = [([node], []) for node in range(count)]
    for edge in edges:
        large, small = part_of[edge[0]], part_of[edge[1]]
        if large is not small:
            if len(large[0]) < len(small[0]):
                large, small = small, large
            large[0].extend(small[0])
            large[1].extend(small[1])
            for node in small[0]:
                part_of[node] = large
        large[1].append(edge)
    return [part for node, part in enumerate(part_of) if part[0][0] == node]


def depths(count: int, edges: Iterable[Edge]) -> list[int]:
    """For each node of an acyclic graph, the number of edges on the longest path that ends at it."""
    edges = list(edges)
    depth = [0] * count
    for _ in edges:
        for first, second in edges:
            depth[second] = max(depth[second], depth[first] + 1)
    return depth
