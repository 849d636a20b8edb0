"""What differs between OVT and CLEVR-Multi-Change, for a model: its targets, its answers and their score."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from baselines.pairs.fields import Fields
from baselines.pairs.vocabulary import Rows, Vocabulary
from leaderboard.captions import exact
from leaderboard.captions.submission import write_captions
from leaderboard.ovt import metrics
from leaderboard.ovt.submission import write_submission
from ovt import multi_change
from ovt.graph import Change, Graph
from ovt.multi_change import captions, records
from ovt.multi_change.records import REPLACE, CaptionedPair
from ovt.patterns import MAX_CHANGES
from ovt.recipe import AnyRecipe, MultiChangeRecipe, Recipe
from ovt.scene import Pair
from ovt.sentence import MARKS, parse_sentence, to_sentence
from ovt.vocabulary import ADD, CHANGE_TYPES, COLORS, DELETE, GROUND, MATERIALS, NONE, SHAPES
from sgbase.errors import UserError
from sgbase.files import StrPath

Answer = Graph | str  # a graph or its sentence for OVT, and a caption for CLEVR-Multi-Change


class Task[P](ABC):
    recipe: type[AnyRecipe]
    ordered: bool
    fields: Fields
    vocabulary: Vocabulary
    shapes: dict[str, tuple[int, int]]  # of an answer as `words` and as `rows`: the most steps, and the words of one
    counts: int  # the length of `count`'s rows

    def targets(self, pair: P) -> dict[str, np.ndarray]:
        """Of every model that learns from answers, so that they share a cache. Tokens are (references, *shape)."""
        said = {name: [self.vocabulary.encode(own, self.shapes[name]) for own in each] for name, each in self.say(pair)}
        return self.fields.encode(self.graph(pair)) | {name: np.stack(own) for name, own in said.items()}

    @abstractmethod
    def graph(self, pair: P) -> Graph:
        """The true changes, in the terms of `fields`."""

    @abstractmethod
    def say(self, pair: P) -> list[tuple[str, list[Rows | None]]]:
        """The true answers as `words` and as `rows`."""

    @abstractmethod
    def from_graph(self, graph: Graph) -> Answer: ...

    @abstractmethod
    def from_rows(self, rows: Rows) -> str: ...

    def from_words(self, words: Rows) -> str:
        return " ".join(chain(*words))

    @abstractmethod
    def count(self, pair: P, answer: Answer) -> tuple[int, ...]: ...

    @abstractmethod
    def percentages(self, counts: np.ndarray) -> dict[str, float]: ...

    @abstractmethod
    def write(self, path: StrPath, answers: Mapping[str, Any], split: Any, method: str, about: dict[str, Any]) -> None:
        """A submission."""


class OVTTask(Task[Pair]):
    """A row is a change's 11 words, with `ground` and `none` written three times."""

    recipe, ordered, counts = Recipe, True, len(metrics.Counts._fields)
    fields = Fields(CHANGE_TYPES, (COLORS, MATERIALS, SHAPES))
    vocabulary = Vocabulary((*CHANGE_TYPES, *COLORS, *MATERIALS, *SHAPES, GROUND, NONE, *MARKS))
    shapes = {"words": (11 * MAX_CHANGES + 1, 1), "rows": (MAX_CHANGES + 1, 11)}  # noqa: RUF012

    def graph(self, pair: Pair) -> Graph:
        return pair.graph

    def say(self, pair: Pair) -> list[tuple[str, list[Rows | None]]]:
        try:
            words = re.findall(r"\w+|\S", to_sentence(pair.graph))
        except UserError:
            return [("words", [None]), ("rows", [None])]
        spelled = [word for word in words for _ in range(3 if word in (GROUND, NONE) else 1)]
        return [
            ("words", [[[word] for word in words]]),
            ("rows", [[spelled[at : at + 11] for at in range(0, len(spelled), 11)]]),
        ]

    def from_graph(self, graph: Graph) -> Graph:
        return graph

    def from_rows(self, rows: Rows) -> str:
        def place(words: Any) -> list[str]:
            return words[:1] if words[0] in (GROUND, NONE) else words

        return self.from_words([[*row[:4], *place(row[4:7]), *place(row[7:10]), row[10]] for row in rows])

    def count(self, pair: Pair, answer: Answer) -> tuple[int, ...]:
        return metrics.count_scene(
            pair.graph, answer if isinstance(answer, Graph) else parse_sentence(answer) or Graph()
        )

    percentages = staticmethod(metrics.percentages)
    write = staticmethod(write_submission)  # type: ignore[assignment]


class MultiChangeTask(Task[CaptionedPair]):
    """In a graph, a replaced object goes "to" its replacement. A row is a type, an object and a replacement."""

    recipe, ordered, counts = MultiChangeRecipe, False, len(exact.Counts._fields)
    fields = Fields(records.CHANGE_TYPES, (tuple(records.SIZES), COLORS, MATERIALS, SHAPES))
    vocabulary = Vocabulary(
        word
        for text in chain(records.IDENTITIES, records.CHANGE_TYPES, [NONE], *captions.TEMPLATES.values())
        for word in text.split()
        if "{" not in word
    )
    shapes = {"words": (15 * records.MAX_CHANGES + 1, 1), "rows": (records.MAX_CHANGES + 1, 9)}  # noqa: RUF012

    def graph(self, pair: CaptionedPair) -> Graph:
        ends = {ADD: (NONE, GROUND), DELETE: (GROUND, NONE)}
        return Graph(
            tuple(Change(own.type, own.object, *ends.get(own.type, (GROUND, own.by or GROUND))) for own in pair.changes)
        )

    def say(self, pair: CaptionedPair) -> list[tuple[str, list[Rows | None]]]:
        rows = [[own.type, *own.object.split(), *(own.by.split() or [NONE] * 4)] for own in sorted(pair.changes)]
        return [("words", [[[word] for word in own.split()] for own in pair.captions]), ("rows", [rows])]

    def from_graph(self, graph: Graph) -> str:
        return self._caption([(own.type, own.object, own.target) for own in graph.changes])

    def from_rows(self, rows: Rows) -> str:
        return self._caption([(row[0], " ".join(row[1:5]), " ".join(row[5:])) for row in rows])

    def _caption(self, stated: list[tuple[str, str, str]]) -> str:
        """An object that is replaced by nothing in particular is told as deleted."""
        changes = [
            multi_change.Change(kind, name, by * (kind == REPLACE))
            if kind != REPLACE or by in self.fields.identities
            else multi_change.Change(DELETE, name)
            for kind, name, by in stated
            if kind in self.fields.types
        ]
        return captions.write_caption(sorted(changes))

    def count(self, pair: CaptionedPair, answer: Answer) -> tuple[int, ...]:
        return exact.count_changes(pair.changes, captions.parse_caption(str(answer)))

    percentages = staticmethod(exact.percentages)
    write = staticmethod(write_captions)  # type: ignore[assignment]


TASKS: dict[str, Task[Any]] = {task.recipe.DATASET: task for task in (OVTTask(), MultiChangeTask())}
