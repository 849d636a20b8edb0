"""Submissions, for any benchmark."""

from collections.abc import Mapping

from baselines import checkpoints
from baselines.catalog import OVT, find_model
from baselines.pairs.prediction import Predictor, predict_pairs
from baselines.pairs.tasks import Answer
from baselines.trained import Trained, check_not_input, weights_file
from sgbase.errors import UserError
from sgbase.files import StrPath


def predict(
    run: StrPath,
    data: StrPath | None = None,
    out: StrPath = "preds.json",
    *,
    split: str = "test",
    device: str = "auto",
    method: str | None = None,
    task: str | None = None,
    entities: StrPath | None = None,
    settings: Mapping[str, object] | None = None,
) -> dict[str, Answer]:
    """Write a run's submission for a split. For image pairs, also returns the answers by id.

    The last three are for scene graphs: `task` is `predcls` unless given; `entities` is a detector's run, or entity
    files; and `settings` changes those that act only when predicting.
    """
    path = weights_file(run)
    check_not_input(out, path)
    if OVT in find_model(checkpoints.read(path)[0].model).benchmarks:
        if task or entities or settings:
            raise UserError(f"{path} holds a model of image pairs, which takes no --task, --entities or --set")
        return predict_pairs(Predictor(run, device), data, out, split, method)
    from baselines.scene_graphs.prediction import predict_graphs

    predict_graphs(Trained(run, device, settings), data, out, split, task or "predcls", entities, method)
    return {}
