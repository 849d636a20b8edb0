"""Scoring inside a training loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import vg_tools
from leaderboard.result import Result
from leaderboard.scene_graphs.checks import Checked, check
from leaderboard.scene_graphs.dense import with_dense
from leaderboard.scene_graphs.numbering import Numbering
from leaderboard.scene_graphs.predictions import Prediction, Predictions, about_image, shaped
from leaderboard.scene_graphs.submission import encode_images, write_submission
from leaderboard.scene_graphs.summary import summarise
from leaderboard.scene_graphs.tally import Tally
from leaderboard.scene_graphs.truth import Truth
from sgbase.errors import UserError
from sgbase.files import StrPath
from vg_tools import Dataset
from vg_tools.graphs import ImageId, image_id

_IMAGES_PER_BATCH = 64


class Evaluator:
    """Takes each image's predictions as they come, and gives the result that their submission file would get.

    `data` is a `vg_tools.Dataset` or a path that `vg_tools.load` reads. `objects` and `predicates` name the classes
    from 1 upward, if they are numbered otherwise than in `data`. The other choices are those of `sgbench evaluate`.
    The predictions are kept for `write`; with `keep=False` only counts are, which suits validation at every epoch.
    An evaluator can be pickled, and so sent between ranks.
    """

    def __init__(
        self,
        data: Dataset | StrPath,
        task: str,
        split: str = "test",
        *,
        zero_shot: StrPath | None = None,
        first: int | None = None,
        detection_map: bool = False,
        objects: Sequence[str] | None = None,
        predicates: Sequence[str] | None = None,
        keep: bool = True,
    ) -> None:
        dataset = data if isinstance(data, Dataset) else vg_tools.load(data, check_photos=[split])
        self._tally = Tally(Truth.of(dataset, split, zero_shot, first), task, detection_map)
        self._numbering = Numbering.of(dataset.vocabulary, objects, predicates)
        self._keep = keep
        self.reset()

    def reset(self) -> None:
        """Forget every image."""
        self._tally = Tally(self._tally.truth, self._tally.task, self._tally.detection_map)
        self._added: set[ImageId] = set()
        self._waiting: dict[int, Prediction] = {}  # by place in the split, as is the next
        self._kept: dict[int, Prediction] = {}

    def add(
        self,
        id: object,
        *,
        boxes: ArrayLike = (),
        labels: ArrayLike = (),
        scores: ArrayLike = (),
        relations: ArrayLike | None = None,
        pairs: ArrayLike | None = None,
        predicate_scores: ArrayLike | None = None,
    ) -> None:
        """Add one image, from lists, arrays or torch tensors, which are copied. A fault raises `UserError` at once.

        sgdet takes (n, 4) `boxes`, as x1, y1, x2, y2 in the original photo's pixels; sgdet and sgcls take (n,)
        `labels`, from 1, and `scores`. Then give either `relations`, (m, 4) rows of subject, object, predicate and
        the whole triplet's score; or (m, 2) `pairs` with (m, predicates) `predicate_scores`, which are multiplied by
        the two objects' scores, and may have the background's column first.
        """
        truth, task = self._tally.truth, self._tally.task
        number = image_id(id if isinstance(id, str) else np.squeeze(_on_host(id)))
        with about_image(number):
            if number in self._added:
                raise UserError("repeated id: it was added before")
            if (relations is None) == (pairs is None) or (pairs is None) != (predicate_scores is None):
                raise UserError("give either `relations`, or `pairs` with `predicate_scores`")
            image = Prediction(number, _array("boxes", boxes, 4), _array("labels", labels), _array("scores", scores))
            if relations is not None:
                image = image._replace(relations=_array("relations", relations, 4))
            else:
                dense = _numbers("predicate_scores", predicate_scores)
                image = with_dense(image, task, _array("pairs", pairs, 2), dense, len(self._numbering.predicates.names))
        checked = check(Predictions.of([image]), truth, task, self._numbering)
        self._added.add(number)
        self._tally.unscored.update(checked.unscored)
        for position, sound in zip(checked.positions.tolist(), checked.predictions.images(), strict=True):
            self._waiting[position] = sound
            if self._keep:
                self._kept[position] = sound
        if len(self._waiting) >= _IMAGES_PER_BATCH:
            self._count_waiting()

    def merge(self, *others: "Evaluator") -> "Evaluator":
        """Take in the images of other ranks, and return this evaluator.

        Distributed samplers repeat a few images to even out the ranks, so the first copy of each is the one kept.
        """
        for other in others:
            if other._terms() != self._terms():
                raise UserError("evaluators can be merged only if their data, task, `detection_map` and `keep` agree")
            self.tally.merge(other.tally)
            self._added |= other._added
            self._kept = other._kept | self._kept
        return self

    def compute(self, method: str | None = None) -> Result:
        """Every metric, over the whole split: an image that was not added counts as zero."""
        self.tally.check()
        return summarise(self.tally, "arrays", method, None)

    def write(self, path: StrPath, method: str | None = None, provenance: dict[str, Any] | None = None) -> None:
        """Write the images so far as a submission, in split order, gzipped if the name ends in `.gz`."""
        if not self._keep:
            raise UserError("this evaluator was made with keep=False, so it has no predictions to write")
        tally = self.tally
        tally.check()
        batches = (encode_images([self._kept[position]], tally.task) for position in sorted(self._kept))
        write_submission(path, tally.task, tally.truth, batches, method, provenance)

    @property
    def tally(self) -> Tally:
        """The counts so far, for each image and each true relation."""
        self._count_waiting()
        return self._tally

    def _count_waiting(self) -> None:
        # Matching costs little more for a batch than for one image.
        if self._waiting:
            batch = Checked(np.array(list(self._waiting)), Predictions.of(list(self._waiting.values())), [])
            self._tally.add(self._tally.count(batch, int(self._tally.seen.sum())))
            self._waiting = {}

    def _terms(self) -> tuple[object, ...]:
        return self._tally.truth.fingerprint, self._tally.task, self._tally.detection_map, self._keep


def _on_host(values: Any) -> Any:
    """A torch tensor, wherever it lives, as numpy's; anything else as it is."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    return (values.float() if values.is_floating_point() and values.element_size() < 4 else values).numpy()


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        array = np.asarray(_on_host(values))
        return array if array.dtype == np.float32 else array.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise UserError(f"`{name}` is not an array of numbers ({error})") from error


def _array(name: str, values: Any, *row: int) -> np.ndarray:
    return shaped(f"`{name}`", _numbers(name, values), *row)
