"""One photo's scene graph, as text and as a picture."""

import msgspec
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sgbase.files import StrPath, atomic_writer

_FRAME = (800, 640)
_INKS = ("#cf222e", "#0969da", "#1a7f37", "#8250df", "#bc4c00", "#bf3989", "#1b7c83", "#7d4e00", "#57606a", "#0a3069")
_FONT = ImageFont.load_default(15)
_GAP, _LINE, _PADDING = 14, 34, 4


class Thing(msgspec.Struct):
    name: str
    box: list[float]  # x1, y1, x2, y2 in the pixels of the photo, turned as a viewer shows it
    score: float


class Relation(msgspec.Struct):
    subject: int  # a place among the objects, from 0
    predicate: str
    object: int
    score: float


class Description(msgspec.Struct):
    objects: list[Thing]
    relations: list[Relation]

    def titles(self) -> list[str]:
        """Each object's name, numbered where several have it."""
        names = [thing.name for thing in self.objects]
        return [f"{name} {names[:n].count(name)}" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]

    def text(self) -> str:
        titles = self.titles()
        lines = [
            f"{titles[own.subject]} -- {own.predicate} -> {titles[own.object]}  ({own.score:.2f})"
            for own in self.relations
        ]
        return "\n".join([f"Objects: {', '.join(titles) or 'none'}", *(lines or ["No relation"])])


def draw(description: Description, photo: Image.Image, path: StrPath) -> None:
    """The photo with its boxes, beside one arrow for each relation."""
    shown, titles, relations = ImageOps.contain(photo, _FRAME), description.titles(), description.relations
    columns = [
        [titles[own.subject] for own in relations],
        [own.predicate for own in relations],
        [titles[own.object] for own in relations],
    ]
    widths = [int(max(map(_FONT.getlength, texts), default=0)) + 2 * _PADDING for texts in columns]
    left = shown.width + _GAP
    arrow = left + widths[0] + _PADDING, left + widths[0] + widths[1] + 2 * _GAP
    size = arrow[1] + widths[2] + 5 * _GAP, max(shown.height, _GAP + len(relations) * _LINE)
    page = Image.new("RGB", size, "white")
    page.paste(shown)
    pen = ImageDraw.Draw(page)

    def tag(number: int, x: float, y: float, anchor: str) -> None:
        x1, _, x2, _ = pen.textbbox((x, y), titles[number], _FONT, anchor)
        pen.rounded_rectangle((x1 - _PADDING, y - 10, x2 + _PADDING, y + 10), _PADDING, _INKS[number % len(_INKS)])
        pen.text((x, y), titles[number], "white", _FONT, anchor)

    boxes = [[side * shown.width / photo.width for side in thing.box] for thing in description.objects]
    for number, box in enumerate(boxes):
        pen.rectangle(box, outline=_INKS[number % len(_INKS)], width=2)
    for number, (x, y, *_) in reversed(list(enumerate(boxes))):
        tag(
            number,
            min(x, shown.width - _FONT.getlength(titles[number]) - 2 * _PADDING) + _PADDING,
            max(y - 10, 10),
            "lm",
        )
    for row, relation in enumerate(relations):
        y = _GAP + (row + 0.5) * _LINE
        tag(relation.subject, arrow[0] - 2 * _PADDING, y, "rm")
        pen.line((arrow[0], y, arrow[1], y), "#57606a")
        pen.regular_polygon((arrow[1] - 5, y, 5), 3, 270, "#57606a")
        pen.text((sum(arrow) / 2, y - 2), relation.predicate, "black", _FONT, "md")
        tag(relation.object, arrow[1] + 2 * _PADDING, y, "lm")
        pen.text((size[0] - _GAP, y), f"{relation.score:.2f}", "#57606a", _FONT, "rm")
    with atomic_writer(path) as file:
        page.save(file, "PNG")
