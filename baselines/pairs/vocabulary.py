"""Words as the tokens of a sequence model, which emits one word at each step, or one row of them."""

from collections.abc import Iterable, Sequence

import numpy as np

END = 0  # also what a decoder is given first
PADDING = 255

Rows = Sequence[Sequence[str]]


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = ("", *sorted(set(words)))
        self._tokens = {word: token for token, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, rows: Rows | None, shape: tuple[int, int]) -> np.ndarray:
        """(steps, words a step), closed by a row of `END`. An answer that cannot be said is all `PADDING`."""
        tokens = np.full(shape, PADDING, np.uint8)
        if rows is not None:
            tokens[: len(rows) + 1] = [*([self._tokens[word] for word in row] for row in rows), [END] * shape[1]]
        return tokens

    def decode(self, tokens: Iterable[Sequence[int]]) -> Rows:
        return [[self.words[token] for token in row] for row in tokens]
