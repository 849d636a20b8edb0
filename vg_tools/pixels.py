"""A photo in the frame that its boxes are in."""

from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from sgbase.pictures import in_rgb, opened
from vg_tools.graphs import SceneGraph

_QUARTER_TURNS = range(5, 9)  # EXIF orientations


def read_photo(path: Path, graph: SceneGraph) -> Image.Image:
    """Datasets count pixels as they are stored, so an EXIF turn applies only if the listed size is the turned one."""
    with opened(path) as file:
        turned = file.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        if turned and file.size != graph.size == file.size[::-1]:
            ImageOps.exif_transpose(file, in_place=True)
        photo = in_rgb(file)
        return photo.resize(graph.size if all(graph.size) else photo.size, Image.Resampling.BILINEAR)
