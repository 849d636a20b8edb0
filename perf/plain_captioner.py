"""Greedy decoding as it is usually written: one pair at a time, with the whole prefix computed again at each step."""

import torch
from torch import Tensor

from baselines.captioners.model import Decoder
from baselines.pairs.vocabulary import END


def plain_greedy(decoder: Decoder, memory: Tensor, shape: tuple[int, int]) -> list[list[int]]:
    rows = [[END] * shape[1]]
    for _ in range(shape[0]):
        rows.append(decoder(memory, torch.tensor([rows]), [1] * len(rows))[0, -1].argmax(-1).tolist())
        if rows[-1][0] == END:
            return rows[1:-1]
    return []
