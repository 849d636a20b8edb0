"""One scene's prediction, as a graph, a sentence or a language model's raw text."""

import json
import re
from functools import lru_cache

import msgspec

from ovt.dag import Edge
from ovt.graph import Change, Graph
from ovt.sentence import parse_sentence
from ovt.vocabulary import CHANGE_TYPES, NAMES, NONE, plain_words
from sgbase.errors import UserError

_NAMES = frozenset(NAMES)
_OBJECT_START = re.compile(r'\{\s*"')
_FENCE = re.compile(r"```(?:\w*[ \t\r]*\n)?(.*?)```", re.DOTALL)
# Each false start may read to the end of the text, so their number is bounded.
_MAX_FALSE_STARTS = 100


class WrittenChange(msgspec.Struct, gc=False, rename={"source": "from", "target": "to"}):
    """A change as it was typed. `null` stands for `none`."""

    type: str
    object: str
    source: str | None
    target: str | None


class _WrittenGraph(msgspec.Struct, gc=False):
    changes: list[WrittenChange]
    order: list[Edge] | None = None


def clean_graph(changes: list[WrittenChange], order: list[Edge]) -> Graph:
    """Put names in their plain form. A word outside the vocabulary or an edge out of range is an error."""
    for number, (first, second) in enumerate(order):
        if not (0 <= first < len(changes) and 0 <= second < len(changes)):
            raise UserError(
                f"`order[{number}]` is [{first}, {second}], but there are {len(changes)} changes, counted from 0"
            )
    return Graph(tuple([_clean_change(change, number) for number, change in enumerate(changes)]), tuple(order))


def parse_text(text: str) -> Graph | None:
    """The last JSON object with `changes` in the text; or else its last fenced block, or all of it, as a sentence."""
    if (answer := _last_json_answer(text)) is None:
        fenced = _FENCE.findall(text)
        return parse_sentence((fenced[-1] if fenced else text).strip().strip("\"'`"))
    try:
        written = msgspec.convert(answer, _WrittenGraph, strict=False)
        return clean_graph(written.changes, written.order or [])
    except (msgspec.ValidationError, UserError):
        return None


def _last_json_answer(text: str) -> dict[str, object] | None:
    answer, position, false_starts = None, 0, 0
    while false_starts < _MAX_FALSE_STARTS and (start := _OBJECT_START.search(text, position)):
        try:
            value, end = _decode_prefix(text, start.start())
        except (ValueError, RecursionError):
            value = {}
        if "changes" in value:
            answer, position = value, end
        else:
            position = start.end()
            false_starts += 1
    return answer


_decode_prefix = json.JSONDecoder().raw_decode


def _clean_change(written: WrittenChange, number: int) -> Change:
    kind, name = _plain(written.type), _plain(written.object)
    source, target = _plain(written.source), _plain(written.target)
    if kind not in CHANGE_TYPES:
        raise UserError(f"`changes[{number}].type` is {written.type[:80]!r}, not add, delete or move")
    for field, value in (("object", name), ("from", source), ("to", target)):
        if value not in _NAMES:
            raise UserError(
                f"`changes[{number}].{field}` is {value[:80]!r}, not ground, none or an object such as "
                "'red metal cube' (colour, material, shape)"
            )
    return Change(kind, name, source, target)


@lru_cache(maxsize=1024)
def _plain(name: str | None) -> str:
    return NONE if name is None else " ".join(plain_words(name))
