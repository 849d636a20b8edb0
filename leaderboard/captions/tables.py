"""A result for captions as tables for the terminal."""

from leaderboard.result import Result
from sgbase.console import print_table

_EXACT = {
    "scene_accuracy": "Per-scene accuracy",
    "change_accuracy": "Per-change accuracy",
    "change_recall": "Per-change recall",
}


def print_tables(result: Result) -> None:
    data = "Captions"
    if result.data["recipe"]:
        data = f"CLEVR-Multi-Change {result.data['preset'] or '(no preset)'}, regenerated, {result.split} split"
    title = f"{data}, {result.counts['scenes']:,} images, fingerprint {result.fingerprint}"
    rows = [(_EXACT.get(name, name), f"{value:.2f}") for name, value in result.metrics.items()]
    print_table(f"{result.method or ''}\n{title}".lstrip(), ("Metric", "x100"), rows)
    if sizes := result.breakdowns.get("changes"):
        groups = [(size, f"{own['scenes']:,}", *(f"{own[name]:.2f}" for name in _EXACT)) for size, own in sizes.items()]
        print_table("By number of changes", ("Changes", "Scenes", *_EXACT.values()), groups)
