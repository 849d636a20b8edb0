"""A dataset's photos, in the frame that its boxes are in."""

from pathlib import Path

import torch
from PIL import ExifTags, Image, ImageOps

from baselines.pictures import in_rgb, opened
from ovt.running.threads import threaded_map
from sgbase.errors import UserError
from vg_tools import Dataset, SceneGraph, SceneGraphs

_QUARTER_TURNS = range(5, 9)  # EXIF orientations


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


def read_photo(path: Path, graph: SceneGraph) -> Image.Image:
    """Datasets count pixels as they are stored, so an EXIF turn applies only if the listed size is the turned one."""
    with opened(path) as file:
        turned = file.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        if turned and file.size != graph.size == file.size[::-1]:
            ImageOps.exif_transpose(file, in_place=True)
        photo = in_rgb(file)
        return photo.resize(graph.size if all(graph.size) else photo.size, Image.Resampling.BILINEAR)
