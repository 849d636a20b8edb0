"""A scene-graph dataset's photos and boxes, for the trainer."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lightning_fabric import Fabric
from PIL import ImageOps

from baselines.course import Batches, Course, read_ahead
from baselines.detector.model import Detector, scaled_photos
from baselines.detector.settings import DetectorSettings
from baselines.model import INPUTS, Batch
from baselines.scene_graphs.datasets import Part, describe_data, divide, open_dataset
from baselines.scene_graphs.photos import check_photos, photo_paths
from leaderboard.scene_graphs import Evaluator
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.threads import in_chunks
from vg_tools import SceneGraphs
from vg_tools.pixels import read_photo

_BATCH = 8


class DetectorCourse(Course):
    """Each photo is two examples: as it is, and mirrored. Those without relations train too."""

    settings: DetectorSettings

    def __init__(self, data: StrPath | None, settings: DetectorSettings) -> None:
        self.settings, self._dataset = settings, open_dataset(data)
        if not self._dataset.photo_folders:
            raise UserError(f"{self._dataset.name} has no photos. Name their folder with `vg-tools prepare --photos`")
        self.shape = {"objects": list(self._dataset.vocabulary.objects)}
        self._held_out, related = divide(self._dataset, settings)
        graphs = [*related.graphs, *self._dataset.unrelated.get("train", ())][: settings.examples or None]
        self._taught = Part("train", SceneGraphs.of(graphs))

    @property
    def training(self) -> range:
        return range(2 * len(self._taught.graphs))

    def describe(self) -> dict[str, Any]:
        return describe_data(self._dataset, self._held_out, self._taught)

    def begin(self, learner: Detector) -> None:
        learner.load_pretrained()

    def prepare(self, learner: Detector, fabric: Fabric, visits: int) -> None:
        self._held_out_paths, self._paths = (
            photo_paths(self._dataset, own.graphs) for own in (self._held_out, self._taught)
        )
        check_photos(self._held_out_paths + self._paths)

    def batches(self, lists: Iterable[Sequence[int]], workers: int) -> Batches:
        return read_ahead(partial(_read, self.settings, self._paths, self._taught.graphs), lists, min(workers, 4))

    def validate(self, learner: Detector, fabric: Fabric) -> dict[str, float]:
        split, graphs = self._held_out
        evaluator = Evaluator(self._dataset, "sgdet", split, first=len(graphs), detection_map=True, keep=False)
        right = 0
        for chunk in in_chunks(range(len(graphs)), _BATCH):
            own = [graphs[index] for index in chunk]
            photos = [read_photo(self._held_out_paths[index], graphs[index]) for index in chunk]
            for graph, found, true in zip(own, *learner.entities(photos, [graph.boxes for graph in own]), strict=True):
                evaluator.add(graph.id, boxes=found.boxes, labels=found.labels, scores=found.scores, relations=[])
                right += int((true.labels == graph.labels).sum())
        return {"mAP50": evaluator.compute().metrics["mAP50"], "label_accuracy": 100 * right / len(graphs.labels)}

    def headline(self, metrics: dict[str, float]) -> str:
        return (
            f"held-out mAP50 {metrics['mAP50']:.1f}, and {metrics['label_accuracy']:.1f}% of true boxes are named right"
        )


def _read(settings: DetectorSettings, paths: list[Path], graphs: SceneGraphs, examples: Sequence[int]) -> Batch:
    photos, boxes, labels = [], [], []
    for index, mirrored in (divmod(example, 2) for example in examples):
        graph = graphs[index]
        photo = read_photo(paths[index], graph)
        photos.append(ImageOps.mirror(photo) if mirrored else photo)
        boxes.append(graph.boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (photo.width, 0) * 2 if mirrored else graph.boxes)
        labels.append(graph.labels)
    return {INPUTS: scaled_photos(settings, photos, boxes, labels)}
