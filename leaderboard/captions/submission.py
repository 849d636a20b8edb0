"""Reading and writing captions: COCO's result files as they are, or inside a submission that says what they answer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from leaderboard.submission import Header
from ovt.dataset import MultiChangeSplit
from ovt.multi_change.annotations import Caption, image_key
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode, write_json

TASK = MultiChangeSplit.TASK


class Captions(NamedTuple):
    header: Header
    texts: dict[str, str]  # by image id. A null caption is empty


class _File(Header):
    captions: list[Caption]


def read_captions(text: bytes, where: object, split: str | None = None) -> Captions:
    """A submission, `[{image_id, caption}]`, or `{id: [caption]}`. `split` is for the two that name none."""
    found = decode(text, list[Caption] | dict[str, msgspec.Raw], where)  # type: ignore[arg-type]
    header = Header(task=TASK, split=split or "test")
    if isinstance(found, dict) and "task" in found:
        header = file = decode(text, _File, where)
        found, file.captions = file.captions, []
        if split and split.strip().lower() != header.split:
            raise UserError(f"{where} is for the {header.split} split, and --split says {split}")
    elif isinstance(found, dict):
        found = [Caption(name, _only(own, f"{where}: image {name[:80]!r}")) for name, own in found.items()]
    texts: dict[str, str] = {}
    for own in found:
        if (name := image_key(own.image_id)) in texts:
            raise UserError(f"{where}: image {name[:80]!r} has two captions, and only one can be scored")
        texts[name] = own.caption or ""
    return Captions(header, texts)


def _only(raw: msgspec.Raw, where: str) -> str | None:
    found = decode(raw, str | list[str] | None, where)  # type: ignore[arg-type]
    if isinstance(found, list) and len(found) > 1:
        raise UserError(f"{where} has {len(found)} captions, and only one can be scored. References go in --data")
    return "".join(found) if isinstance(found, list) else found


def encode_captions(captions: Captions) -> dict[str, Any]:
    about = {name: getattr(captions.header, name) for name in Header.__struct_fields__}
    return about | {"captions": [Caption(*own) for own in captions.texts.items()]}


def write_captions(
    path: StrPath,
    texts: Mapping[str, str],
    split: MultiChangeSplit,
    method: str,
    provenance: dict[str, Any] | None = None,
) -> None:
    """Write captions by pair id, with the split's fingerprint if it has labels."""
    header = msgspec.convert({**split.submission_header(), "method": method, "provenance": provenance}, Header)
    write_json(path, encode_captions(Captions(header, dict(texts))))
