"""`eval_results.pytorch`, from Tang's code base and forks: true and predicted `BoxList`s in split order, no ids."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from leaderboard.scene_graphs.boxes import rescaled
from leaderboard.scene_graphs.dense import with_dense
from leaderboard.scene_graphs.foreign.given_boxes import on_true_objects, true_places
from leaderboard.scene_graphs.foreign.torch_file import BoxList, Tensor, TorchFile
from leaderboard.scene_graphs.numbering import Numbering
from leaderboard.scene_graphs.predictions import Prediction, about_image, shaped
from leaderboard.scene_graphs.source import Request, Source
from leaderboard.scene_graphs.truth import UNSCORED
from sgbase.errors import UserError
from sgbase.parallel import forked_map
from sgbase.threads import in_chunks
from vg_tools import Dataset, SceneGraph, SceneGraphs, Vocabulary, vg150
from vg_tools.dataset import by_relations
from vg_tools.graphs import ImageId

MAX_CLASSES = 1_000_000
_IMAGES_PER_JOB = 64
_TELLING_IMAGES = 500
_BOX_TOLERANCE = 0.01  # pixels: the same truth may have been rounded otherwise on its way to float32


class _Results:
    """The file's two lists. Each tensor is read when it is asked for."""

    def __init__(self, path: Path) -> None:
        self._file = TorchFile(path)
        contents = self._file.contents if isinstance(self._file.contents, dict) else {}
        self._truths, self._predictions = (
            _states(contents.get(key), key, path) for key in ("groundtruths", "predictions")
        )
        if len(self._truths) != len(self._predictions):
            raise UserError(
                f"{path}: it has {len(self._truths):,} groundtruths and {len(self._predictions):,} predictions"
            )

    def __len__(self) -> int:
        return len(self._truths)

    def truth(self, place: int) -> SceneGraph:
        """The truth at one place in the list, which is also its id."""
        state = self._truths[place]
        labels, relations = self._field(state, "labels"), self._field(state, "relation_tuple", 3)
        boxes = self._boxes(state)
        if len(labels) != len(boxes) or not all(((x >= 0) & (x <= MAX_CLASSES)).all() for x in (labels, relations)):
            raise UserError("its true labels or relations do not fit its boxes")
        return SceneGraph(place, "", _size(state), boxes, labels, relations)

    def objects(self, place: int, number: ImageId) -> Prediction:
        """The predicted objects, in the frame of the truth."""
        state = self._predictions[place]
        boxes = rescaled(self._boxes(state), _size(state), _size(self._truths[place]))
        return Prediction(number, boxes, self._field(state, "pred_labels"), self._field(state, "pred_scores"))

    def pairs(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        """(n, 2) pairs and their (n, predicates + 1) scores."""
        state = self._predictions[place]
        scores = self._file.array(state["extra_fields"].get("pred_rel_scores"), "pred_rel_scores")
        return self._field(state, "rel_pair_idxs", 2), scores

    def predicates(self) -> int:
        """How many predicates the model scores, or 0 if no image shows it."""
        tensors = (state["extra_fields"].get("pred_rel_scores") for state in self._predictions)
        widths = (tensor.shape[1] for tensor in tensors if isinstance(tensor, Tensor) and len(tensor.shape) == 2)
        return next((width - 1 for width in widths if isinstance(width, int) and 1 < width <= MAX_CLASSES), 0)

    def _field(self, state: dict[str, Any], name: str, *row: int) -> np.ndarray:
        return shaped(name, self._file.array(state["extra_fields"].get(name), name), *row)

    def _boxes(self, state: dict[str, Any]) -> np.ndarray:
        if state.get("mode", "xyxy") != "xyxy":
            raise UserError("its boxes are not in xyxy mode")
        return shaped("bbox", self._file.array(state.get("bbox"), "bbox"), 4).astype(np.float32)


def _states(listed: object, key: str, path: Path) -> list[dict[str, Any]]:
    items = listed if isinstance(listed, list | tuple) else ()
    states: list[Any] = [getattr(item, "state", None) if isinstance(item, BoxList) else None for item in items]
    if not states or not all(
        isinstance(state, dict) and isinstance(state.get("extra_fields"), dict) for state in states
    ):
        raise UserError(f"{path}: it has no {key!r} list of BoxLists, so it is not an eval_results.pytorch")
    return states


def _size(state: dict[str, Any]) -> tuple[int, int]:
    match state.get("size"):
        case [int() | float() as width, int() | float() as height] if 1 <= width < 2**31 and 1 <= height < 2**31:
            return int(width), int(height)
    raise UserError("its size is not a width and a height")


def open_eval_results(request: Request) -> Source:
    """Open the file against the data, which must agree with the file's own truth; or, with no data, against that."""
    path = Path(request.path)
    results = _Results(path)
    jobs = in_chunks(range(len(results)), _IMAGES_PER_JOB)
    parts = forked_map(lambda job: [_true_graph(results, place, path) for place in job], jobs)
    own = SceneGraphs.of([graph for part in parts for graph in part])
    header = request.header(request.settings.task or _task(results, own, path))
    notes = [f"Read as {header.task} from eval_results.pytorch, keeping its order of pairs as the reference does."]
    if request.data is None:
        dataset, ids = _own_dataset(own, results, header.split, path), own.ids
        names = "VG150's, as there are 50 predicates" if dataset.vocabulary == vg150() else "unknown"
        notes.append(f"Scored against the file's own truth. Ids are places in the file, and class names are {names}.")
    else:
        dataset = request.dataset(header)
        ids = _assign_ids(own, dataset, header.split, path)
    truth = request.truth(header, dataset)

    def read(place: int) -> Prediction:
        if truth.position(ids[place]) == UNSCORED:
            return Prediction(ids[place])
        with about_image(ids[place]):
            objects, predicates = results.objects(place, ids[place]), len(truth.vocabulary.predicates)
            image = with_dense(objects, header.task, *results.pairs(place), predicates, ranked=True)
        return on_true_objects(image, truth, header.task)

    return Source("eval_results.pytorch", header, truth, Numbering.of(truth.vocabulary), jobs, read, tuple(notes))


def _true_graph(results: _Results, place: int, path: Path) -> SceneGraph:
    with about_image(place, path):
        return results.truth(place)


def _objects(results: _Results, place: int, path: Path) -> Prediction:
    with about_image(place, path):
        return results.objects(place, place)


def _task(results: _Results, own: SceneGraphs, path: Path) -> str:
    """sgdet unless most of the first images have the true boxes; then predcls if all of those have the true labels."""
    true_labels = []
    for place, graph in enumerate(islice(own, _TELLING_IMAGES)):
        objects = _objects(results, place, path)
        if (places := true_places(objects.boxes, graph.boxes)) is not None:
            true_labels.append(np.array_equal(objects.labels, graph.labels[places]))
    return (
        "sgdet"
        if 2 * len(true_labels) <= min(len(own), _TELLING_IMAGES)
        else "predcls"
        if all(true_labels)
        else "sgcls"
    )


def _own_dataset(own: SceneGraphs, results: _Results, split: str, path: Path) -> Dataset:
    """The file has no names. They are VG150's if the classes can be, and numbers otherwise."""
    vocabulary = vg150()
    predicates = results.predicates() or int(own.relations[:, 2].max(initial=0))
    if predicates != len(vocabulary.predicates) or own.labels.max(initial=0) > len(vocabulary.objects):
        labels = (_objects(results, place, path).labels for place in range(len(results)))
        classes = max(own.labels.max(initial=0), *(found[found <= MAX_CLASSES].max(initial=0) for found in labels))
        vocabulary = Vocabulary(*(tuple(map(str, range(1, int(count) + 1))) for count in (classes, predicates)))
    own.check(vocabulary, path)
    splits, unrelated = by_relations({split: own})
    if not splits:
        raise UserError(f"{path}: no image has a true relation")
    return Dataset(path.name, "eval_results", vocabulary, splits, unrelated)


def _assign_ids(own: SceneGraphs, dataset: Dataset, split: str, path: Path) -> list[ImageId]:
    """The ids of the split's first images, once each is seen to be the file's image at that place."""
    graphs = dataset.split(split)
    for mine, theirs in zip(own, graphs, strict=False):
        if difference := _difference(mine, theirs):
            homes = [
                name for name, other in dataset.splits.items() if name != split and not _difference(own[0], other[0])
            ]
            if homes:
                start = dataset.splits[homes[0]].ids[0]
                raise UserError(f"{path}: image {start}: wrong split: it is in {homes[0]}. Give --split {homes[0]}")
            raise UserError(
                f"{path}: image {theirs.id}: the file's truth at its place, {mine.id}, differs from the data's in its "
                f"{difference}, so the file was made from other data. Without --data it is scored against its own truth"
            )
    if len(own) > len(graphs):
        raise UserError(f"{path}: it has {len(own):,} images, and the {split} split has only {len(graphs):,}")
    return graphs.ids[: len(own)]


def _difference(mine: SceneGraph, theirs: SceneGraph) -> str | None:
    for name in ("labels", "relations"):
        if not np.array_equal(getattr(mine, name), getattr(theirs, name)):
            return name
    if mine.size != theirs.size and all(theirs.size):
        return "size, {}x{} against {}x{}".format(*mine.size, *theirs.size)
    return None if (np.abs(mine.boxes - theirs.boxes) <= _BOX_TOLERANCE).all() else "boxes"
