"""A scene-graph dataset, for the trainer."""

from collections.abc import Iterable, Sequence
from typing import Any

from lightning_fabric import Fabric

from baselines.course import Batches, Course, read_ahead
from baselines.scene_graphs.datasets import Part, describe_data, divide, open_dataset, vocabulary_shape
from baselines.scene_graphs.entities import EntityFiles
from baselines.scene_graphs.model import Relater
from baselines.scene_graphs.prediction import add_predictions
from baselines.scene_graphs.scenes import Needs, SceneReader
from baselines.scene_graphs.supply import Supply
from baselines.settings import BaseSettings
from leaderboard.scene_graphs import Evaluator
from sgbase.files import StrPath

_LOGGED = ("R@100", "mR@100", "F@100", "graph@20")


class RelationCourse(Course):
    """Each image is an example with its true objects and, given a detector, another with its detections."""

    def __init__(self, data: StrPath | None, settings: BaseSettings) -> None:
        self.settings, self.dataset = settings, open_dataset(data)
        self.shape = vocabulary_shape(self.dataset.vocabulary)
        self.held_out, self.taught = divide(self.dataset, settings)
        self.supply: Supply | None = None
        self._files: EntityFiles | None = None

    @property
    def tasks(self) -> tuple[str, ...]:
        return ("predcls", "sgdet") if self.supply else ("predcls",)

    @property
    def training(self) -> range:
        return range(len(self.taught.graphs) * len(self.tasks))

    def describe(self) -> dict[str, Any]:
        detector = {"detector": self.supply.detector} if self.supply else {}
        return describe_data(self.dataset, self.held_out, self.taught) | detector

    def begin(self, learner: Relater) -> None:
        learner.study(self.taught.graphs)

    def prepare(self, learner: Relater, fabric: Fabric, visits: int) -> None:
        self._needs: Needs = learner.needs
        if self.supply:
            self._files = self.supply.files([self.held_out, self.taught], self._needs.kinds(self.tasks), fabric.device)

    def reader(self, part: Part, tasks: Sequence[str], teaching: bool) -> SceneReader:
        return SceneReader(part, tasks, self._needs, self._files, teaching)

    def batches(self, lists: Iterable[Sequence[int]], workers: int) -> Batches:
        return read_ahead(self.reader(self.taught, self.tasks, True), lists, min(workers, 4))

    def validate(self, learner: Relater, fabric: Fabric) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for task in self.tasks:
            evaluator = Evaluator(self.dataset, task, self.held_out.split, first=len(self.held_out.graphs), keep=False)
            add_predictions(evaluator, learner, self.reader(self.held_out, [task], False), fabric.device)
            found = evaluator.compute().metrics
            metrics |= {f"{task} {name}": found[name] for name in _LOGGED}
        return metrics

    def headline(self, metrics: dict[str, float]) -> str:
        return "held-out " + ", ".join(f"{name} {value:.1f}" for name, value in metrics.items() if "R@" in name)
