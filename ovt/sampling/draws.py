"""Random draws that every Python version repeats."""

import random
from collections.abc import Sequence


class Draws:
    """Built on `random.random` alone: Python promises the same stream for that method, and for no other."""

    def __init__(self, key: str) -> None:
        self.fraction = random.Random(key).random

    def below(self, limit: int) -> int:
        return int(self.fraction() * limit)

    def within(self, limit: float) -> float:
        return (2 * self.fraction() - 1) * limit

    def weighted[T](self, options: Sequence[tuple[T, int]]) -> T:
        """One of the options, each of which comes with its weight."""
        left = self.below(sum([weight for _, weight in options]))
        for option, weight in options[:-1]:
            if (left := left - weight) < 0:
                return option
        return options[-1][0]

    def sample[T](self, items: Sequence[T], count: int) -> list[T]:
        """`count` different items, in random order."""
        pool = list(items)
        return [pool.pop(int(self.fraction() * len(pool))) for _ in range(count)]

    def shuffled[T](self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))
