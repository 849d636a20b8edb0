"""Finding a bad photo before training starts."""

from pathlib import Path

import torch

from sgbase.errors import UserError
from sgbase.pictures import opened
from sgbase.threads import threaded_map
from vg_tools import Dataset, SceneGraphs


def photo_paths(dataset: Dataset, graphs: SceneGraphs) -> list[Path]:
    paths = [dataset.photo(graph) for graph in graphs]
    if missing := [file for file, path in zip(graphs.files, paths, strict=True) if path is None]:
        folders = ", ".join(map(str, dataset.photo_folders)) or "any folder: see `vg-tools prepare --photos`"
        others = f", as are {len(missing) - 1:,} other photos," if len(missing) > 1 else ""
        raise UserError(f"{missing[0]} is missing{others} from {folders}")
    return list(filter(None, paths))


def check_photos(paths: list[Path]) -> None:
    """Decode each one, as only that finds a file that is cut short."""

    def check(path: Path) -> None:
        with opened(path) as file:
            file.draft(None, (1, 1))
            file.load()

    for _ in threaded_map(check, paths, torch.get_num_threads()):
        pass
