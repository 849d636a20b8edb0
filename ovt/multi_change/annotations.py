"""Reference captions from a file: the original CLEVR-Multi-Change annotations, or COCO's."""

import re
from typing import Annotated

import msgspec

from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode, read_json_bytes

ImageId = str | int
MAX_CAPTION_BYTES = 1 << 30

_INNER_STOP = re.compile(r"\.\s+\w")
_Some = msgspec.Meta(min_length=1)


class _Annotation(msgspec.Struct):
    image_id: ImageId
    change_captions: Annotated[list[str | list[str]], _Some]


class Caption(msgspec.Struct, gc=False):
    """As in COCO's annotations and results."""

    image_id: ImageId
    caption: str | None


def image_key(image_id: ImageId) -> str:
    """An id is the same as a number and as text."""
    return str(image_id).strip()


def read_references(path: StrPath) -> dict[str, list[str]]:
    """Each image's captions, from `[{image_id, change_captions}]`, `{id: [captions]}` or COCO's annotations.

    `change_captions` is one reference's sentences, or a list of such lists.
    """
    text = read_json_bytes(path, MAX_CAPTION_BYTES)
    found = decode(text, list[_Annotation] | dict[str, msgspec.Raw], path)  # type: ignore[arg-type]
    items: list[tuple[ImageId, list[str]]]
    if isinstance(found, list):
        items = [(own.image_id, _references(own, path)) for own in found]
    elif "annotations" in found:
        grouped: dict[ImageId, list[str]] = {}
        for own in decode(found["annotations"], list[Caption], f"{path}: `annotations`"):
            grouped.setdefault(image_key(own.image_id), []).append(own.caption or "")
        items = list(grouped.items())
    else:
        items = [(name, decode(own, list[str], f"{path}: image {name[:80]!r}")) for name, own in found.items()]
    references: dict[str, list[str]] = {}
    for image_id, captions in items:
        if (name := image_key(image_id)) in references:
            raise UserError(f"{path}: image {name[:80]!r} is listed twice")
        if not captions or not all(map(str.strip, captions)):
            raise UserError(f"{path}: image {name[:80]!r} has no reference caption, or an empty one")
        references[name] = captions
    if not references:
        raise UserError(f"{path} has no reference captions")
    return references


def _references(annotation: _Annotation, path: StrPath) -> list[str]:
    sentences = [own for own in annotation.change_captions if isinstance(own, str)]
    lists = [own for own in annotation.change_captions if isinstance(own, list)]
    if sentences and lists:
        raise UserError(f"{path}: image {annotation.image_id!r:.80}: `change_captions` mixes sentences and lists")
    if sentences[1:] and any(map(_INNER_STOP.search, sentences)):
        raise UserError(
            f"{path}: image {annotation.image_id!r:.80}: an item of `change_captions` has several sentences. "
            "If each item is a whole reference, put each in a list of its own"
        )
    return [" ".join(own) for own in lists or [sentences]]
