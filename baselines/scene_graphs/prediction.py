"""Scene graphs from a trained model, for a whole split."""

from collections.abc import Callable
from contextlib import closing

import numpy as np
import torch

from baselines.course import read_ahead
from baselines.model import INPUTS
from baselines.scene_graphs.datasets import Part, check_names, open_dataset
from baselines.scene_graphs.model import Relater
from baselines.scene_graphs.scenes import SceneReader, Scenes
from baselines.scene_graphs.settings import DEFAULT_DETECTOR
from baselines.scene_graphs.supply import check_detector, open_supply
from baselines.trained import Trained
from leaderboard.scene_graphs import Evaluator
from sgbase.console import progress_bar
from sgbase.files import StrPath
from sgbase.threads import in_chunks
from vg_tools import Dataset, ragged

_BATCH = 32


def predict_graphs(
    run: Trained,
    data: StrPath | None,
    out: StrPath,
    split: str,
    task: str,
    entities: StrPath | None,
    method: str | None,
) -> None:
    evaluator, provenance = evaluate_run(run, open_dataset(data), split, task, entities, keep=True)
    evaluator.write(out, method or run.method, provenance)


def evaluate_run(
    run: Trained, dataset: Dataset, split: str, task: str, entities: StrPath | None, keep: bool = False
) -> tuple[Evaluator, dict[str, object]]:
    """An evaluator that holds the run's predictions, and their provenance."""
    run.expect("is-ggt", "frequency")
    for kind in ("objects", "predicates"):
        check_names(run.record.shape[kind], getattr(dataset.vocabulary, kind), kind, run.path, dataset.name)
    evaluator, part = Evaluator(dataset, task, split, keep=keep), Part(split, dataset.split(split))
    files, provenance = None, run.provenance
    if kinds := run.model.needs.kinds([task]):
        source = entities or run.record.entities or DEFAULT_DETECTOR
        supply = open_supply(source, dataset)
        check_detector(run, supply.detector, source)
        files, provenance["detector"] = supply.files([part], kinds, run.device), supply.provenance
    with run.inferring(), progress_bar(f"Predicting {task}", len(part.graphs)) as advance:
        add_predictions(evaluator, run.model, SceneReader(part, [task], run.model.needs, files), run.device, advance)
    return evaluator, provenance


def add_predictions(
    evaluator: Evaluator,
    model: Relater,
    reader: SceneReader,
    device: torch.device,
    advance: Callable[[int], object] = int,
) -> None:
    (task,), chunks = reader.tasks, in_chunks(range(len(reader.part.graphs)), _BATCH)
    with closing(read_ahead(reader, chunks, 0)) as batches:
        for chunk, batch in zip(chunks, batches, strict=True):
            scenes: Scenes = batch[INPUTS]
            related = model.relate(scenes.to(device))
            edges, probabilities, labels = (own.cpu().numpy() for own in related)
            offsets = ragged.offsets_of(np.bincount(edges[:, 0], minlength=len(chunk)))
            for row, graph in enumerate(map(reader.part.graphs.__getitem__, chunk)):
                own, present = slice(*offsets[row : row + 2]), scenes.present[row].numpy()
                entities, places = reader.entities(graph, task, False), scenes.places[row].numpy()
                named = entities.labels.copy()
                named[places[present]] = labels[row, present]
                objects = {"labels": named, "scores": entities.scores} if task != "predcls" else {}
                objects |= {"boxes": entities.boxes} if task == "sgdet" else {}
                evaluator.add(graph.id, pairs=places[edges[own, 1:]], predicate_scores=probabilities[own], **objects)
            advance(len(chunk))
