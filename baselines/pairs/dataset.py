"""Image pairs for your own PyTorch model."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset

from baselines.pairs.images import check_has_images, image_paths
from baselines.pairs.tasks import TASKS, Answer
from ovt.dataset import open_split
from ovt.graph import Change, Graph
from ovt.png import read_png
from ovt.recipe import pair_id
from sgbase.errors import UserError
from sgbase.files import StrPath


class PairDataset(Dataset[dict[str, Any]]):
    """A split of OVT or CLEVR-Multi-Change, as items that the default `DataLoader` can batch.

    `id`; `images`, uint8 (2, 3, height, width), before and after; and, if the split has labels, `changes` and `order`.
    `changes` is (10, 4): a place in `types`, then three in `names` for object, from and to. Unused rows come last, and
    have the type `len(types)`. `order[a, b]` is 1 if change a must precede change b.
    """

    def __init__(self, root: StrPath | None = None, split: str = "train") -> None:
        self.split = open_split(root, split)
        check_has_images(self.split)
        self._task, self._labelled = TASKS[self.split.manifest.dataset], self.split.has_labels
        self.types, self.names = self._task.fields.types, self._task.fields.names

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        targets = self._task.fields.encode(self._task.graph(self.split[index])) if self._labelled else {}
        images = torch.stack([torch.tensor(read_png(path)) for path in image_paths(self.split, index)])
        item = {"id": pair_id(self.split.name, index), "images": images.permute(0, 3, 1, 2)}
        return item | {name: torch.from_numpy(own) for name, own in targets.items()}

    def answer(self, changes: Tensor, order: Tensor | None = None) -> Answer:
        """One pair's answer, from any number of rows like an item's. An entry of `order` above 0 is an edge."""
        limits = torch.tensor([len(self.types) + 1, *[len(self.names)] * 3])
        if changes.shape[1:] != (4,) or changes.is_floating_point() or not _within(changes.cpu(), limits):
            raise UserError(f"`changes` must be (rows, 4) whole numbers from 0, below {limits.tolist()}")
        if order is not None and order.shape != (len(changes),) * 2:
            raise UserError(f"`order` must be {(len(changes),) * 2}, and not {tuple(order.shape)}")
        used = changes[:, 0] < len(self.types)
        stated = [Change(self.types[kind], *(self.names[at] for at in rest)) for kind, *rest in changes[used].tolist()]
        edges = [] if order is None else (order[used][:, used] > 0).nonzero().tolist()
        return self._task.from_graph(Graph(tuple(stated), tuple((a, b) for a, b in edges if a != b)))

    def write_submission(self, path: StrPath, answers: Mapping[str, Answer], method: str, **provenance: Any) -> None:
        """`answers` are by id. A board reads `supervision` and `compute` from the provenance."""
        self._task.write(path, answers, self.split, method, provenance)


def _within(numbers: Tensor, limits: Tensor) -> bool:
    return bool(((numbers >= 0) & (numbers < limits)).all())
