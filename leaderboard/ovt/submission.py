"""Reading and writing OVT submissions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, UnsetType

from leaderboard.ovt.answers import WrittenChange, clean_graph, parse_text
from leaderboard.submission import Header
from ovt.dag import Edge
from ovt.dataset import Split
from ovt.graph import Graph
from ovt.sentence import parse_sentence
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode, write_json


class Submission(NamedTuple):
    header: Header
    graphs: dict[str, Graph | None]  # by scene id; None for a sentence or text that did not parse
    written: frozenset[str]  # the ids that were answered with a sentence or text


class _File(Header):
    scenes: list[msgspec.Raw]


class _Named(msgspec.Struct, gc=False):
    id: str


class _Scene(_Named, gc=False):
    changes: list[WrittenChange] | None = None
    order: list[Edge] | None = None
    # A model that gave no reply is often recorded as null, which is an answer that does not parse.
    sentence: str | UnsetType | None = UNSET
    text: str | UnsetType | None = UNSET


def read_submission(text: bytes, where: object) -> Submission:
    """Decode and check a submission's JSON. Errors start with `where`, and name the scene and the field."""
    file = decode(text, _File, where)
    graphs: dict[str, Graph | None] = {}
    written = set()
    for number, raw in enumerate(file.scenes):
        try:
            scene = decode(raw, _Scene, "bad field")
            graph = _graph(scene)
        except UserError as error:
            name = decode(raw, _Named, f"{where}: scenes[{number}]").id
            raise UserError(f"{where}: scene {name[:80]!r}: {error}") from error
        name = scene.id.strip().lower()
        if name in graphs:
            raise UserError(f"{where}: scene {name[:80]!r}: the `id` is repeated, at scenes[{number}]")
        graphs[name] = graph
        if scene.changes is None:
            written.add(name)
    file.scenes = []
    return Submission(file, graphs, frozenset(written))


def _graph(scene: _Scene) -> Graph | None:
    given = [scene.changes is not None, isinstance(scene.sentence, str), isinstance(scene.text, str)]
    if sum(given) > 1 or (not any(given) and scene.sentence is UNSET and scene.text is UNSET):
        raise UserError("give exactly one of `changes`, `sentence` and `text`")
    if scene.changes is not None:
        if scene.order is None and len(scene.changes) > 1:
            raise UserError('`order` is missing. For changes in no order, write "order": []')
        return clean_graph(scene.changes, scene.order or [])
    if isinstance(scene.sentence, str):
        return parse_sentence(scene.sentence)
    return parse_text(scene.text or "")


def encode_submission(
    answers: Mapping[str, Graph | str], split: Split, method: str | None, provenance: dict[str, Any] | None = None
) -> bytes:
    scenes = [
        {"id": name, "text": answer}
        if isinstance(answer, str)
        else {"id": name, "changes": answer.changes, "order": [(int(a), int(b)) for a, b in answer.order]}
        for name, answer in answers.items()
    ]
    return msgspec.json.encode(
        {**split.submission_header(), "method": method, "provenance": provenance, "scenes": scenes}
    )


def write_submission(
    path: StrPath,
    answers: Mapping[str, Graph | str],
    split: Split,
    method: str,
    provenance: dict[str, Any] | None = None,
) -> None:
    """Write graphs, sentences or raw texts, by scene id, with the split's fingerprint if it has labels."""
    write_json(path, msgspec.Raw(encode_submission(answers, split, method, provenance)))
