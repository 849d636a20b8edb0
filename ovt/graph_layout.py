"""Where a graph's changes go in a drawing."""

from ovt import dag
from ovt.graph import Graph


def grid_cells(graph: Graph) -> list[tuple[int, int]]:
    """Each change's column, which is its depth, and its line, which is its first parent's where that is free."""
    # A model may predict a cycle. Its edges are drawn, and have no say in the layout.
    reach = dag.descendants(len(graph.changes), graph.order)
    order = [(first, second) for first, second in graph.order if not reach[second] >> first & 1]
    depths = dag.depths(len(graph.changes), order)
    cells: dict[int, tuple[int, int]] = {}
    taken: set[tuple[int, int]] = set()
    for nodes, edges in dag.components(len(depths), order):
        top = max((line + 1 for _, line in taken), default=0)
        for node in sorted(nodes, key=depths.__getitem__):
            parents = [cells[first] for first, second in edges if second == node]
            line = min((line for _, line in parents), default=top)
            while (depths[node], line) in taken:
                line += 1
            cells[node] = depths[node], line
            taken.add(cells[node])
            # An arrow that skips a column needs a clear line to run along.
            if any(first == node and depths[second] > depths[node] + 1 for first, second in edges):
                taken.add((depths[node] + 1, line))
    return [cells[node] for node in range(len(depths))]
