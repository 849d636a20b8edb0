"""A scene-graph result as tables for the terminal."""

from leaderboard.result import Result
from leaderboard.scene_graphs.protocol import GRAPH_CUTS, RECALL_CUTS
from sgbase.console import print_table

_ROWS = {
    "R": "Recall",
    "mR": "Mean recall",
    "F": "Harmonic mean of the two",
    "zR": "Zero-shot recall",
    "ngR": "Recall, no graph constraint",
    "ngmR": "Mean recall, no graph constraint",
    "ngzR": "Zero-shot recall, no graph constraint",
    "A": "Accuracy on true pairs",
}


def print_tables(result: Result) -> None:
    """Print the breakdowns and then the headline table, so that it is the one left on the screen."""
    metrics = result.metrics
    order = [name for names in result.data["groups"].values() for name in names]
    _print_breakdown("By predicate", "R", {name: result.breakdowns["predicate"][name] for name in order})
    _print_breakdown("By frequency group", "mR", result.breakdowns["group"])
    rows = [(name, *_cells(metrics, name, GRAPH_CUTS)) for name in ("graph", "graph_labelled")]
    print_table("Graph accuracy, whatever the predicate", ("", *(f"@{cut}" for cut in GRAPH_CUTS)), rows)
    if "mAP50" in metrics:
        print_table("Detection", ("", "%"), [("mAP50", f"{metrics['mAP50']:.2f}")])
    data = f"{result.task}, {result.data['name']}, {result.split} split, {result.counts['images']:,} images"
    title = f"{result.method or ''}\n{data}, fingerprint {result.fingerprint}".lstrip()
    rows = [
        (f"{name:<5} {label}", *_cells(metrics, name, RECALL_CUTS))
        for name, label in _ROWS.items()
        if f"{name}@{RECALL_CUTS[0]}" in metrics
    ]
    print_table(title, ("Metric", *(f"@{cut}" for cut in RECALL_CUTS)), rows)


def _print_breakdown(title: str, metric: str, groups: dict[str, dict[str, float]]) -> None:
    rows = [(name, f"{values['relations']:,}", *_cells(values, metric, RECALL_CUTS)) for name, values in groups.items()]
    print_table(title, ("", "Relations", *(f"{metric}@{cut}" for cut in RECALL_CUTS)), rows)


def _cells(values: dict[str, float], metric: str, cuts: tuple[int, ...]) -> list[str]:
    return [f"{values[f'{metric}@{cut}']:.2f}" for cut in cuts]
