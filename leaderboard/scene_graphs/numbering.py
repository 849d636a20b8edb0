"""How the class ids in a set of predictions stand for the dataset's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sgbase.errors import UserError
from vg_tools import Vocabulary
from vg_tools.vocabulary import BACKGROUND, name_key, numbering


class Classes(NamedTuple):
    """The predictions' own ids for one kind of class: `first` stands for `names[0]`, and so on."""

    names: Sequence[str]
    first: int
    ours: np.ndarray | None  # the dataset's id for each name, or 0 where it has none; None if no id changes

    @classmethod
    def of(cls, known: Sequence[str], listed: Sequence[str] | None, first: int) -> "Classes":
        """Match the `listed` names, if there are any, to the dataset's `known` ones."""
        if listed is None:
            return cls(known, first, None if first == 1 else np.arange(1, len(known) + 1))
        if not listed or name_key(listed[0]) == name_key(BACKGROUND) != name_key(known[0]):
            raise UserError(
                "a name list must start with the name of class 1: it may not be empty or hold the background"
            )
        numbers = numbering(known)
        return cls(listed, first, np.array([numbers.get(name_key(name), 0) for name in listed]))


class Numbering(NamedTuple):
    """The ids of object classes and of predicates."""

    objects: Classes
    predicates: Classes

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        objects: Sequence[str] | None = None,
        predicates: Sequence[str] | None = None,
        first: int = 1,
    ) -> "Numbering":
        """Ids that run from `first` through the given names, or else through the dataset's own."""
        return cls(Classes.of(vocabulary.objects, objects, first), Classes.of(vocabulary.predicates, predicates, first))
