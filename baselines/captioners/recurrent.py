"""Decoders that are recurrent networks."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from baselines.captioners.model import Decoder, State
from baselines.captioners.settings import LSTMSettings


class Recurrent(Decoder):
    def __init__(self, words: int, width: int, embedding: int, dropout: float, per_step: int = 1) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.Embedding(words, embedding), nn.Flatten(-2))
        self.head = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(width, per_step * words), nn.Unflatten(-1, (per_step, words))
        )

    @abstractmethod
    def advance(self, state: State, embedded: Tensor) -> Tensor:
        """Update `state`, and return what the head reads."""

    def forward(self, memory: Tensor, previous: Tensor, going: list[int]) -> Tensor:
        state, outputs = self.start(memory, len(going)), []
        for count, embedded in zip(going, self.embedding(previous).unbind(1), strict=True):
            if count < len(state[0]):
                state = [own[:count] for own in state]
            outputs.append(self.advance(state, embedded[:count]))
        return self.head(nn.utils.rnn.pad_sequence(outputs))

    def step(self, state: State, previous: Tensor, step: int) -> Tensor:
        return self.head(self.advance(state, self.embedding(previous)))


class TwoLSTMs(Recurrent):
    """One LSTM weights a few vectors, and the other emits words from their weighted sum.

    The first is given a summary of the vectors, and both are given the last word.
    """

    def __init__(self, settings: LSTMSettings, words: int, vectors: int, channels: int) -> None:
        width, embedding = settings.width, settings.embedding
        super().__init__(words, width, embedding, settings.dropout)
        self.summary = nn.Sequential(nn.Flatten(), nn.Linear(vectors * channels, width), nn.ReLU())
        self.chooser = nn.LSTMCell(2 * width + embedding, width)
        self.speaker = nn.LSTMCell(channels + width + embedding, width)

    @abstractmethod
    def weigh(self, hidden: Tensor, vectors: Tensor) -> Tensor:
        """Logits, (pairs, vectors), from the first LSTM's output."""

    def start(self, memory: Tensor, steps: int) -> State:
        summary = self.summary(memory)
        return [memory, summary, *[torch.zeros_like(summary, dtype=torch.float32)] * 4]

    def advance(self, state: State, embedded: Tensor) -> Tensor:
        vectors, summary = state[:2]
        state[2:4] = self.chooser(torch.cat([summary, state[4], embedded], 1), state[2:4])
        chosen = (self.weigh(state[2], vectors).softmax(1)[..., None] * vectors).sum(1)
        state[4:6] = self.speaker(torch.cat([chosen, state[2], embedded], 1), state[4:6])
        return state[4]


def patch_network(channels: int, width: int) -> nn.Module:
    """What each patch goes through first: nothing, with a width of 0."""
    if not width:
        return nn.Identity()
    return nn.Sequential(nn.Linear(channels, width), nn.ReLU(), nn.Linear(width, width), nn.LayerNorm(width))
