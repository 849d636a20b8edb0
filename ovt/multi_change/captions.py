"""Changes as captions, and back. A caption has one sentence a change, each ending in a full stop."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat

from ovt.multi_change.records import REPLACE, SIZES, Change
from ovt.vocabulary import ADD, COLORS, DELETE, MATERIALS, MOVE, SHAPES, plain_words

# Full stops stand apart, as in the original annotations, so that captions can be scored with no tokenizer.
TEMPLATES = {
    ADD: (
        "A {object} has appeared .",
        "The scene gained a {object} .",
        "A {object} was brought in .",
        "There is now a {object} .",
        "A {object} has joined the scene .",
    ),
    DELETE: (
        "The {object} is gone .",
        "The scene lost the {object} .",
        "The {object} was taken away .",
        "The {object} has vanished .",
        "The {object} is absent .",
    ),
    MOVE: (
        "The {object} has shifted .",
        "The {object} stands elsewhere .",
        "The {object} was relocated .",
        "The {object} went to another spot .",
        "The {object} has moved over .",
    ),
    REPLACE: (
        "The {object} was swapped for a {by} .",
        "A {by} took the place of the {object} .",
        "A {by} stands where the {object} stood .",
        "The {object} made way for a {by} .",
        "A {by} is there instead of the {object} .",
    ),
}

# Part of the scoring protocol. These cues cover our templates and the original dataset's.
_CUES = {
    ADD: "added|appeared|new @|shows up|gained|brought in|there is now a|joined",
    DELETE: "removed|deleted|disappeared|vanished|missing|absent|gone(?! to)|no longer|lost|taken away",
    MOVE: "moved|shifted|relocated|elsewhere|(?:another|different) (?:spot|place|location)|changed (?:its )?location",
    REPLACE: "replaced|swapped|instead of|(?:place|position) (?:of|to)|stands where|made way",
}
_CUE_PATTERNS = {kind: re.compile(rf"\b(?:{words})(?!\w)") for kind, words in _CUES.items()}
_DENIAL = re.compile(r"\b(?:not|never|nothing|nobody|no(?! longer))\b|n['\u2019]t\b")
_OBJECT = re.compile(r"\b({})\b".format(" ".join(f"(?:{'|'.join(own)})" for own in (SIZES, COLORS, MATERIALS, SHAPES))))
_NEWCOMER = re.compile(r"\ban? (?:new )?$")


def write_caption(changes: Iterable[Change], templates: Iterable[int] = repeat(0)) -> str:
    """Each change by the template of that number."""
    chosen = zip(changes, templates, strict=False)
    return " ".join(TEMPLATES[own.type][number].format(object=own.object, by=own.by) for own, number in chosen)


def parse_caption(caption: str) -> tuple[Change, ...] | None:
    """The changes that a caption states, sorted; or None if it is empty, or any sentence is not one clear change."""
    changes = []
    for sentence in filter(None, map(str.strip, caption.split("."))):
        if (change := _parse_sentence(sentence)) is None:
            return None
        changes.append(change)
    return tuple(sorted(changes)) or None


@lru_cache(maxsize=1 << 14)
def _parse_sentence(sentence: str) -> Change | None:
    parts = _OBJECT.split(" ".join(plain_words(sentence)))
    names, frame = parts[1::2], "@".join(parts[::2])
    kinds = [kind for kind, cue in _CUE_PATTERNS.items() if cue.search(frame)]
    if _DENIAL.search(frame):
        return None
    if len(names) == 1 and len(kinds) == 1 and kinds != [REPLACE]:
        return Change(kinds[0], names[0])
    if len(names) == 2 and REPLACE in kinds:
        # The newcomer is "a" something, and the one that left is not.
        first, second = (bool(_NEWCOMER.search(before)) for before in parts[:3:2])
        if first != second:
            return Change(REPLACE, names[first], names[second])
    return None
