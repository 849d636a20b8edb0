"""The first pass over a prediction file: what kind it is, its header, and where each image's entry lies."""

import re
from pathlib import Path

import msgspec

from leaderboard.result import CAPTIONS
from leaderboard.submission import Header
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode, read_json_bytes

_NULL = msgspec.Raw(b"null")
_NOT_FINITE = (b"NaN", b"Infinity")
_STRING_OR_NOT_FINITE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity')
_LIST = re.compile(rb"\s*\[")
_TEXT_BY_ID = re.compile(rb'\s*\{\s*"([^"]*)"\s*:\s*(?:\[\s*)?"')
_ID = re.compile(rb'"id"\s*:\s*"?([\w.-]{1,80})"?\s*[,}]')


class Outline(Header, kw_only=True):
    """A JSON file's top level. One pass finds all of it, as a pass over a large file takes a fifth of the scoring."""

    task: str = ""  # other code bases' formats have none
    images: list[msgspec.Raw] | dict[str, msgspec.Raw] | str | float | bool | None = None  # to OVT, an extra key
    objects: msgspec.Raw = _NULL
    predicates: msgspec.Raw = _NULL
    version: msgspec.Raw = msgspec.Raw()


def is_torch_file(path: StrPath) -> bool:
    """Whether a file starts as a zip or a binary pickle does, neither of which JSON can."""
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    with Path(path).open("rb") as file:
        return file.read(4).startswith((b"PK\x03\x04", b"\x80"))


def read_outline(path: StrPath) -> tuple[bytes, Outline | None]:
    """A file's JSON text and its outline; or nothing of either, for a file that `torch.save` wrote."""
    if is_torch_file(path):
        return b"", None
    text = read_json_bytes(path)
    if _LIST.match(text) and b'"caption"' in text:
        return text, Outline(task=CAPTIONS)
    try:
        outline = _outline(text, path)
        first = _TEXT_BY_ID.match(text)
        if first and first[1].decode() not in Outline.__struct_fields__ and not (outline.task or outline.images):
            outline.task = CAPTIONS
        return text, outline
    except _NotFinite:
        # Python writes NaN bare, which is not JSON. As a string it gets as far as the check that can name its image.
        text = _STRING_OR_NOT_FINITE.sub(lambda found: found[0] if found[0][:1] == b'"' else b'"%s"' % found[0], text)
        return text, _outline(text, path)


class _NotFinite(UserError):
    pass


def _outline(text: bytes, path: StrPath) -> Outline:
    try:
        return decode(text, Outline, path)
    except UserError as error:
        if type(error.__cause__) is not msgspec.DecodeError or not text.strip():
            raise
        byte = re.search(r"\(byte (\d+)\)", str(error.__cause__))
        stop = int(byte[1]) if byte else len(text)
        last = _ID.match(text, max(text.rfind(b'"id"', 0, stop), 0))
        place = f", at or after the entry with id {last[1].decode()}" if last else ""
        kind = _NotFinite if text.startswith(_NOT_FINITE, stop) else UserError
        raise kind(f"{error}{place}" if byte else f"{path}: the file is cut off (truncated JSON){place}") from error
