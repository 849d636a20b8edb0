"""What the sequence models share: their loss, and greedy decoding."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.hardware import fastest_attention
from baselines.model import INPUTS, Batch, Tensors
from baselines.pairs.model import PairModel
from baselines.pairs.tasks import Answer
from baselines.pairs.vocabulary import END, PADDING
from sgbase.errors import UserError

State = list[Tensor]  # the first axis of each counts the sequences that are still going

_TYPICAL_WORDS = 32  # dividing by this, and not by a batch's own words, keeps the loss a mean over examples


class Decoder(nn.Module, ABC):
    """Tokens are (pairs, steps, words a step), and logits have one more axis."""

    @abstractmethod
    def forward(self, memory: Tensor, previous: Tensor, going: list[int]) -> Tensor:
        """Each step's logits, given the true tokens before it. Step i matters for the first `going[i]` pairs."""

    @abstractmethod
    def start(self, memory: Tensor, steps: int) -> State: ...

    @abstractmethod
    def step(self, state: State, previous: Tensor, step: int) -> Tensor:
        """`forward` for one step, with no axis of steps. Updates `state`."""


class Captioner(PairModel):
    form = "words"  # or "rows"
    decoder: Decoder

    @abstractmethod
    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensors]:
        """The decoder's memory, and any terms that the encoder adds to the loss."""

    def given(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The inputs and one reference of each pair, longest first."""
        references = batch[self.form]
        pairs, choices = references.shape[:2]
        tokens = references[torch.arange(pairs), torch.randint(choices, [pairs])].long()
        lengths, order = (tokens[..., 0] != PADDING).sum(1).sort(descending=True, stable=True)
        if not lengths[-1]:
            raise UserError("this model learns sentences, and a pair has a join, which no sentence can state")
        return batch[INPUTS][order], tokens[order, : int(lengths[0])]

    def forward(self, inputs: Tensor, tokens: Tensor) -> Tensors:
        """The terms of the loss."""
        said = tokens != PADDING
        previous = functional.pad(tokens * said, (0, 0, 1, -1), value=END)
        with fastest_attention(inputs.device.type):
            memory, terms = self.encode(inputs)
            logits = self.decoder(memory, previous, said[..., 0].sum(0).tolist())
        total = functional.cross_entropy(
            logits.flatten(0, 2).float(), tokens.flatten(), ignore_index=PADDING, reduction="sum"
        )
        return {"words": total / (len(inputs) * _TYPICAL_WORDS), **terms}

    def answer(self, inputs: Tensor) -> list[Answer]:
        with fastest_attention(inputs.device.type):
            return list(map(self.tell, greedy(self.decoder, self.encode(inputs)[0], self.task.shapes[self.form])))

    def tell(self, tokens: list[list[int]]) -> str:
        rows = self.task.vocabulary.decode(tokens)
        return self.task.from_words(rows) if self.form == "words" else self.task.from_rows(rows)


def greedy(decoder: Decoder, memory: Tensor, shape: tuple[int, int]) -> list[list[list[int]]]:
    """Each sequence's likeliest tokens up to its `END`, or none if it has not ended within `shape[0]` steps.

    All sequences take each step together, from their cached state, and leave the batch as they end.
    """
    state, going = decoder.start(memory, shape[0]), list(range(len(memory)))
    tokens = torch.full((len(memory), shape[1]), END, device=memory.device)
    found: list[list[list[int]]] = [[] for _ in going]
    for step in range(shape[0]):
        tokens = decoder.step(state, tokens, step).argmax(-1)
        rows = tokens.tolist()
        kept = [at for at, row in enumerate(rows) if row[0] != END]
        if not kept:
            return found
        for at in kept:
            found[going[at]].append(rows[at])
        if len(kept) < len(going):
            places = torch.tensor(kept, device=memory.device)
            state, tokens, going = [own[places] for own in state], tokens[places], [going[at] for at in kept]
    return [[] if at in going else own for at, own in enumerate(found)]
