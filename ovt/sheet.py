"""A contact sheet: pairs beside their graphs, in one PNG."""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ovt.dataset import Split
from ovt.graph import Change, Graph
from ovt.graph_layout import grid_cells
from ovt.scene import FRAME, Scene
from ovt.vocabulary import ADD, DELETE, MOVE
from sgbase.errors import UserError
from sgbase.files import StrPath, atomic_writer

MAX_ROWS = 100

_INKS = {ADD: "#1a7f37", DELETE: "#cf222e", MOVE: "#0969da"}
_NODE = (206, 50)
_CELL = (_NODE[0] + 34, _NODE[1] + 10)
_GAP, _TITLE = 8, 24
_FONT = ImageFont.load_default(13)


def write_sheet(split: Split, path: StrPath, count: int = 15, start: int = 0) -> None:
    """Draw `count` pairs from index `start` on. Each changed object is boxed, with its change's number."""
    if not 1 <= count <= MAX_ROWS:
        raise UserError(f"a sheet holds from 1 to {MAX_ROWS} pairs, not {count}")
    if not 0 <= start < len(split):
        raise UserError(f"there is no pair {start}: the {split.name} split has {len(split):,}, counted from 0")
    rows = []
    for pair in split[start : start + count]:
        images = [_marked(split, scene, pair.changes) for scene in (pair.before, pair.after)]
        rows.append(_row(images, pair.graph, f"{pair.id}    {pair.pattern}"))
    _write_rows(rows, path)


def write_pair(path: StrPath, images: Iterable[np.ndarray], graph: Graph, title: str) -> None:
    """Draw any graph beside two 320 x 240 pictures."""
    _write_rows([_row(map(Image.fromarray, images), graph, title)], path)


def _write_rows(rows: list[Image.Image], path: StrPath) -> None:
    sheet = Image.new("RGB", (max(row.width for row in rows), sum(row.height for row in rows)), "white")
    top = 0
    for row in rows:
        sheet.paste(row, (0, top))
        top += row.height
    with atomic_writer(path) as file:
        sheet.save(file, "PNG")


def _row(images: Iterable[Image.Image], graph: Graph, title: str) -> Image.Image:
    cells = grid_cells(graph)
    columns, lines = (max((cell[axis] for cell in cells), default=0) + 1 for axis in (0, 1))
    left = 2 * FRAME[0] + 4 * _GAP
    size = (left + columns * _CELL[0], _TITLE + max(FRAME[1], lines * _CELL[1]) + _GAP)
    row = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(row)
    draw.text((_GAP, 5), title, "black", _FONT)
    if not cells:
        draw.text((left, _TITLE), graph.describe(), "black", _FONT)
    for number, image in enumerate(images):
        row.paste(image, (_GAP + number * (FRAME[0] + _GAP), _TITLE))
    corners = [(left + column * _CELL[0], _TITLE + line * _CELL[1]) for column, line in cells]
    for first, second in graph.order:
        (x0, y0), (x1, y1) = corners[first], corners[second]
        _draw_arrow(draw, (x0 + _NODE[0], y0 + _NODE[1] / 2), (x1, y1 + _NODE[1] / 2))
    for number, (change, corner) in enumerate(zip(graph.changes, corners, strict=True)):
        _draw_node(draw, number, change, *corner)
    return row


def _marked(split: Split, scene: Scene, changes: tuple[Change, ...]) -> Image.Image:
    image = Image.fromarray(split.image(scene))
    scale = min(FRAME[0] / image.width, FRAME[1] / image.height)
    image = image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.LANCZOS)
    draw = ImageDraw.Draw(image)
    boxes = {item.name: [scale * edge for edge in item.box] for item in scene.objects}
    for number, change in enumerate(changes):
        if change.object in boxes:
            x0, y0, x1, y1 = boxes[change.object]
            draw.rectangle((x0 - 1, y0 - 1, x1, y1), outline=_INKS[change.type])
            draw.rectangle((x0 - 11, y0 - 1, x0 - 1, y0 + 13), fill=_INKS[change.type])
            draw.text((x0 - 9, y0 - 2), str(number), "white", _FONT)
    return image


def _draw_node(draw: ImageDraw.ImageDraw, number: int, change: Change, x: int, y: int) -> None:
    ink = _INKS[change.type]
    draw.rounded_rectangle((x, y, x + _NODE[0], y + _NODE[1]), 5, "#f6f8fa", ink)
    draw.text((x + 6, y + 2), f"{number} {change.type} {change.object}", ink, _FONT)
    for line, text in enumerate(change.ends(), 1):
        draw.text((x + 17, y + 2 + 15 * line), text, "black", _FONT)


def _draw_arrow(draw: ImageDraw.ImageDraw, start: tuple[float, float], end: tuple[float, float]) -> None:
    bend = (end[0] - (_CELL[0] - _NODE[0]), start[1])
    draw.line((start, bend, end), "black", 2)
    angle = math.atan2(end[1] - bend[1], end[0] - bend[0])
    barbs = [(end[0] - 11 * math.cos(angle + turn), end[1] - 11 * math.sin(angle + turn)) for turn in (-0.4, 0.4)]
    draw.polygon((end, *barbs), "black")
