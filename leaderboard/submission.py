"""What every submission says about itself, whatever its task."""

from pathlib import Path
from typing import Any

import msgspec

from ovt.manifest import Pictures
from sgbase.errors import UserError
from sgbase.files import StrPath, data_root
from sgbase.jsonio import check_depth

FORMAT = 1


class Header(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    task: str
    split: str = "test"
    method: str | None = None
    dataset: str | None = None  # a folder under $SGBENCH_DATA
    fingerprint: str | None = None  # of the split that was predicted
    pictures: Pictures | None = None  # that the model saw, if they were generated
    provenance: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.format != FORMAT:
            raise UserError(f"`format` is {self.format}, and this release reads format {FORMAT}")
        check_depth("`provenance`", self.provenance)
        self.task = self.task.strip().lower()
        self.split = self.split.strip().lower()
        if self.dataset is not None and (Path(self.dataset).name != self.dataset or self.dataset in ("", "..")):
            raise UserError(f"`dataset` must be a folder's name and not a path, but is {self.dataset!r}")

    def data_folder(self, data: StrPath | None, default_name: str) -> Path:
        """`data` if it is given, or else the folder that the submission names."""
        return data_root() / (self.dataset or default_name) if data is None else Path(data)
