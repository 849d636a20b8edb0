"""The sweeps of the paper's Tables 3 and 4. Each gives the rows of a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines.is_ggt.settings import NO_VECTORS
from baselines.scene_graphs.datasets import open_dataset
from baselines.scene_graphs.prediction import evaluate_run
from baselines.trained import Trained
from baselines.training import train
from leaderboard.scene_graphs.protocol import GRAPH_CUTS, TASKS
from sgbase.files import StrPath
from vg_tools import Dataset

_EVERY_EDGE = 10**9
_TABLE_3 = (10, 100, 250, 500, 750, _EVERY_EDGE)
_CHOOSERS = {
    "sampler and prior": {"graph_sampling": True, "edge_prior": True},
    "sampler": {"graph_sampling": True, "edge_prior": False},
    "confidence": {"graph_sampling": False, "edge_prior": True},
    "random": {"graph_sampling": False, "edge_prior": False},
}


def sweep_edges(
    run: StrPath,
    data: StrPath | None = None,
    *,
    split: str = "test",
    tasks: Sequence[str] = (),
    keep: Sequence[int] = (),
    entities: StrPath | None = None,
    device: str = "auto",
) -> list[dict[str, Any]]:
    """One run's recall for each way of choosing edges, and each number to `keep` (by default, the paper's).

    The tasks are all three if there is a detector, and otherwise PredCls. Graph accuracy is the last task's.
    """
    dataset, rows = open_dataset(data), []
    Trained(run, device).expect("is-ggt")
    for chooser, switches in _CHOOSERS.items():
        for count in keep or _TABLE_3:
            trained = Trained(run, device, {**switches, "max_edges": count})
            scores = _scores(trained, dataset, split, tasks, entities)
            row: dict[str, Any] = {"chooser": chooser, "edges": "all" if count == _EVERY_EDGE else count}
            row |= {f"{task} {name}": own[name] for task, own in scores.items() for name in ("R@100", "mR@100")}
            *_, last = scores.values()
            rows.append(row | {name: last[f"{name}@{max(GRAPH_CUTS)}"] for name in ("graph", "graph_labelled")})
    return rows


def sweep_ablations(
    data: StrPath | None = None,
    out: StrPath = "runs/ablations",
    *,
    glove: StrPath | None = None,
    numberbatch: StrPath | None = None,
    settings: Mapping[str, object] | None = None,
    split: str = "test",
    entities: StrPath | None = None,
    device: str = "auto",
    **training: Any,
) -> list[dict[str, Any]]:
    """Train each variant into a folder of `out`, and give its mR@100. `training` takes `recipe` and `seed`."""
    full = {"context": True, **(settings or {})} | ({"vectors": str(glove)} if glove else {})
    other = {"vectors": str(numberbatch)}
    variants: dict[str, Mapping[str, object]] = {
        "full": {},
        "no vectors": {"vectors": NO_VECTORS},
        "no visual features": {"visual": False},
        "no context": {"context": False},
        "no sampling": {"graph_sampling": False},
        "no context or sampling": {"context": False, "graph_sampling": False},
        **({"numberbatch": other, "numberbatch and no context": other | {"context": False}} if numberbatch else {}),
    }
    late = {"no edge prior": {"edge_prior": False}, "node sampling": {"node_sampling": True}}
    dataset, rows = open_dataset(data), []
    for name in (*variants, *late):
        folder = Path(out, name.replace(" ", "-") if name in variants else "full")
        if name in variants:
            train(
                "is-ggt",
                data,
                folder,
                settings={**full, **variants[name]},
                entities=entities,
                device=device,
                **training,
            )
        scores = _scores(Trained(folder, device, late.get(name)), dataset, split, (), entities)
        rows.append({"variant": name, **{f"{task} mR@100": own["mR@100"] for task, own in scores.items()}})
    return rows


def _scores(
    run: Trained, dataset: Dataset, split: str, tasks: Sequence[str], entities: StrPath | None
) -> dict[str, dict[str, float]]:
    tasks = tasks or (TASKS if entities or run.record.entities else ["predcls"])
    return {task: evaluate_run(run, dataset, split, task, entities)[0].compute().metrics for task in tasks}
