"""What every reader of prediction files takes, and what it gives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

import vg_tools
from leaderboard.scene_graphs.checks import CORNERS
from leaderboard.scene_graphs.numbering import Numbering
from leaderboard.scene_graphs.predictions import Prediction
from leaderboard.scene_graphs.settings import Settings
from leaderboard.scene_graphs.truth import Truth
from leaderboard.submission import Header
from sgbase.errors import UserError
from sgbase.files import StrPath
from vg_tools import Dataset, ragged

MAX_IMAGE_BYTES = 256 << 20  # of JSON; every predicate of every pair of 80 boxes takes about 10 MiB
_BYTES_PER_JOB = 1 << 20  # a batch's arrays then stay in the processor's cache


class Request(NamedTuple):
    """A file to read, and what to hold it against."""

    path: StrPath
    data: StrPath | Dataset | None
    first: int | None
    settings: Settings

    def header(self, task: str) -> Header:
        """The header of a file that has none, and that holds `task` unless the settings say otherwise."""
        return Header(task=self.settings.task or task, split=self.settings.split or "test")

    def dataset(self, header: Header) -> Dataset:
        """The data that was asked for, or else the folder that `header` names."""
        if isinstance(self.data, Dataset):
            return self.data
        folder = header.data_folder(self.data, "vg150")
        if self.data is None and not folder.exists():
            raise UserError(f"{folder}: no such folder. Give --data, or make it with `vg-tools prepare`")
        return vg_tools.load(folder, check_photos=[header.split])

    def truth(self, header: Header, dataset: Dataset | None = None) -> Truth:
        """The split that `header` names."""
        return Truth.of(dataset or self.dataset(header), header.split, self.settings.zero_shot, self.first)


class Source(NamedTuple):
    """An open prediction file. No image is decoded until `read` is called, which may be in another process."""

    form: str  # the file format's name
    header: Header
    truth: Truth
    numbering: Numbering
    jobs: list[range]  # the images' places in the file, in batches
    read: Callable[[int], Prediction]
    notes: tuple[str, ...] = ()
    frame_advice: str = CORNERS  # what to do about boxes in the wrong frame


def json_jobs(images: Sequence[msgspec.Raw], where: object) -> list[range]:
    """Batches of undecoded images."""
    sizes = list(map(len, images))
    if max(sizes, default=0) > MAX_IMAGE_BYTES:
        place = sizes.index(max(sizes))
        raise UserError(
            f"{where}: images[{place}] is larger than the limit of {MAX_IMAGE_BYTES >> 20} MiB for one image"
        )
    return ragged.batches(sizes, _BYTES_PER_JOB)
