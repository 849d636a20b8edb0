"""An OVT result as tables for the terminal."""

from leaderboard.result import Result
from sgbase.console import print_table

_ROWS = {
    "scene_accuracy": "Per-scene accuracy",
    "reduced_scene_accuracy": "  after transitive reduction",
    "ordered_accuracy": "Per-change accuracy, with order",
    "ordered_recall": "Per-change recall, with order",
    "unordered_accuracy": "Per-change accuracy, without order",
    "unordered_recall": "Per-change recall, without order",
    "add_accuracy": "Add accuracy",
    "delete_accuracy": "Delete accuracy",
    "move_accuracy": "Move accuracy",
    "object_accuracy": "Object accuracy",
    "location_accuracy": "Location accuracy",
    "type_accuracy": "Change type accuracy",
}
_COLUMNS = {
    "scene_accuracy": "Per-scene",
    "ordered_accuracy": "Ordered\naccuracy",
    "ordered_recall": "Ordered\nrecall",
    "unordered_accuracy": "Unordered\naccuracy",
    "unordered_recall": "Unordered\nrecall",
}


def print_tables(result: Result) -> None:
    data = f"OVT {result.data['preset'] or '(no preset)'}, {result.split} split"
    title = f"{data}, {result.counts['scenes']:,} scenes, fingerprint {result.fingerprint}"
    rows = [(label, f"{result.metrics[key]:.2f}") for key, label in _ROWS.items()]
    print_table(f"{result.method or ''}\n{title}".lstrip(), ("Metric", "%"), rows)
    for grouping, heading in (("changes", "By number of changes"), ("pattern", "By pattern")):
        groups = [
            (group, f"{values['scenes']:,}", *(f"{values[key]:.2f}" for key in _COLUMNS))
            for group, values in result.breakdowns[grouping].items()
        ]
        print_table(heading, (grouping.title(), "Scenes", *_COLUMNS.values()), groups)
