"""What a multi-change dataset records of a pair."""

import msgspec

from ovt import vocabulary
from ovt.scene import Scene

SIZES = {"small": 0.8, "large": 1.3}  # width and height, in world units
IDENTITIES = tuple(f"{size} {name}" for size in SIZES for name in vocabulary.IDENTITIES)
REPLACE = "replace"
CHANGE_TYPES = (*vocabulary.CHANGE_TYPES, REPLACE)
MAX_CHANGES = 4
REFERENCES = 5

_NAMES = frozenset(IDENTITIES)


class Change(msgspec.Struct, frozen=True, order=True, gc=False, omit_defaults=True):
    type: str
    object: str  # "<size> <colour> <material> <shape>"
    by: str = ""  # what takes a replaced object's spot

    def __str__(self) -> str:
        return f"{self.type} {self.object}" + f" by {self.by}" * bool(self.by)


class CaptionedAnswer(msgspec.Struct, frozen=True, gc=False):
    """The part of a pair that scoring needs."""

    id: str
    changes: tuple[Change, ...]
    captions: tuple[str, ...]

    def fault(self) -> str | None:
        """What makes a record that was read unusable."""
        for own in self.changes:
            names = (own.object, own.by) if own.by or own.type == REPLACE else (own.object,)
            if own.type not in CHANGE_TYPES or not _NAMES.issuperset(names):
                return f"{str(own)[:120]!r} is not a change"
        return None if len(self.captions) == REFERENCES else f"it has {len(self.captions)} captions, not {REFERENCES}"


class CaptionedPair(CaptionedAnswer, frozen=True, gc=False):
    """One line of a `labels.jsonl`."""

    before: Scene
    after: Scene
