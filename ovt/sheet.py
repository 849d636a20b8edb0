"""A contact sheet: pairs beside their graphs or captions, in one PNG."""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ovt import multi_change
from ovt.dataset import AnySplit
from ovt.graph import Change, Graph
from ovt.graph_layout import grid_cells
from ovt.multi_change.records import REPLACE
from ovt.scene import FRAME, Pair, Scene
from ovt.vocabulary import ADD, DELETE, MOVE
from sgbase.errors import UserError
from sgbase.files import StrPath, atomic_writer

MAX_ROWS = 100

_INKS = {ADD: "#1a7f37", DELETE: "#cf222e", MOVE: "#0969da", REPLACE: "#8250df"}
_NODE = (206, 50)
_CELL = (_NODE[0] + 34, _NODE[1] + 10)
_GAP, _TITLE = 8, 24
_FONT = ImageFont.load_default(13)


def write_sheet(split: AnySplit, path: StrPath, count: int = 15, start: int = 0) -> None:
    """Draw `count` pairs from index `start` on. Each changed object is boxed, with its change's number."""
    if not 1 <= count <= MAX_ROWS:
        raise UserError(f"a sheet holds from 1 to {MAX_ROWS} pairs, not {count}")
    if not 0 <= start < len(split):
        raise UserError(f"there is no pair {start}: the {split.name} split has {len(split):,}, counted from 0")
    rows = []
    for pair in split[start : start + count]:
        changes: Iterable[Change | multi_change.Change] = pair.changes
        marks = {own.object: (number, own.type) for number, own in enumerate(changes)}
        answer: Graph | str
        if isinstance(pair, Pair):
            answer, title = pair.graph, f"{pair.id}    {pair.pattern}"
        else:
            marks |= {own.by: marks[own.object] for own in pair.changes}
            numbered = "".join(f"{number} {own}\n" for number, own in enumerate(pair.changes))
            answer, title = f"{numbered}\n{pair.captions[0]}", pair.id
        rows.append(_row([_marked(split, scene, marks) for scene in (pair.before, pair.after)], answer, title))
    _write_rows(rows, path)


def write_pair(path: StrPath, images: Iterable[np.ndarray], answer: Graph | str, title: str) -> None:
    """Draw any graph or caption beside two pictures."""
    _write_rows([_row([_fitted(image) for image in images], answer, title)], path)


def _write_rows(rows: list[Image.Image], path: StrPath) -> None:
    sheet = Image.new("RGB", (max(row.width for row in rows), sum(row.height for row in rows)), "white")
    top = 0
    for row in rows:
        sheet.paste(row, (0, top))
        top += row.height
    with atomic_writer(path) as file:
        sheet.save(file, "PNG")


def _row(images: Iterable[Image.Image], answer: Graph | str, title: str) -> Image.Image:
    graph, text = (answer, answer.describe()) if isinstance(answer, Graph) else (Graph(), answer.replace(" . ", " .\n"))
    cells = grid_cells(graph)
    columns, lines = (max((cell[axis] for cell in cells), default=0) + 1 for axis in (0, 1))
    left = 2 * FRAME[0] + 4 * _GAP
    size = (left + (columns if cells else 3) * _CELL[0], _TITLE + max(FRAME[1], lines * _CELL[1]) + _GAP)
    row = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(row)
    draw.text((_GAP, 5), title, "black", _FONT)
    if not cells:
        draw.text((left, _TITLE), text, "black", _FONT)
    for number, image in enumerate(images):
        row.paste(image, (_GAP + number * (FRAME[0] + _GAP), _TITLE))
    corners = [(left + column * _CELL[0], _TITLE + line * _CELL[1]) for column, line in cells]
    for first, second in graph.order:
        (x0, y0), (x1, y1) = corners[first], corners[second]
        _draw_arrow(draw, (x0 + _NODE[0], y0 + _NODE[1] / 2), (x1, y1 + _NODE[1] / 2))
    for number, (change, corner) in enumerate(zip(graph.changes, corners, strict=True)):
        _draw_node(draw, number, change, *corner)
    return row


def _fitted(pixels: np.ndarray) -> Image.Image:
    return ImageOps.contain(Image.fromarray(pixels), FRAME, Image.Resampling.LANCZOS)


def _marked(split: AnySplit, scene: Scene, marks: dict[str, tuple[int, str]]) -> Image.Image:
    """`marks` gives the number and the type of each changed object's change."""
    image = _fitted(pixels := split.image(scene))
    draw = ImageDraw.Draw(image)
    for item in scene.objects:
        if item.name in marks:
            (number, kind), (x0, y0, x1, y1) = marks[item.name], np.multiply(item.box, image.height / len(pixels))
            draw.rectangle((x0 - 1, y0 - 1, x1, y1), outline=_INKS[kind])
            draw.rectangle((x0 - 11, y0 - 1, x0 - 1, y0 + 13), fill=_INKS[kind])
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
