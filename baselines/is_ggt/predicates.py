"""The predicate classifier: an encoder over an image's edges, and a decoder over its global context."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.attention import Layer
from baselines.is_ggt.layers import BOX_MEASURES, PAIR_MEASURES, entity_inputs, pair_measures
from baselines.is_ggt.settings import ISGGTSettings
from baselines.scene_graphs.scenes import Scenes


class PredicateClassifier(nn.Module):
    def __init__(
        self, settings: ISGGTSettings, classes: int, predicates: int, features: int, context: int, words: int
    ) -> None:
        super().__init__()
        width = settings.width
        # A linear layer on two entities joined end to end is the sum of one on each, so each is computed once.
        self.appearance = nn.Linear(features + BOX_MEASURES, 2 * width)
        self.geometry = None
        if settings.geometry:
            self.geometry = nn.Sequential(nn.Linear(PAIR_MEASURES, width), nn.ReLU(), nn.Linear(width, width))
        self.words = nn.Embedding(classes + 1, words) if words else None
        self.meaning = nn.Linear(words, 2 * width, bias=False) if words else nn.Identity()
        self._products, self.dropout = settings.products, nn.Dropout(settings.dropout)
        self.joint = nn.Linear(width, width)
        self.encoder = nn.ModuleList(
            Layer(settings.width, settings.heads, settings.dropout) for _ in range(settings.layers)
        )
        self.context = nn.Linear(context, width) if context else nn.Identity()
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(
                width, settings.heads, 4 * width, settings.dropout, batch_first=True, norm_first=True
            )
            for _ in range(settings.layers if context else 0)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Dropout(settings.dropout), nn.Linear(width, 1 + predicates))

    def forward(self, scenes: Scenes, edges: Tensor) -> Tensor:
        """From (edges, 3) rows of image, subject and object, in rising order, to (edges, 1 + predicates) logits."""
        images, count = scenes.labels.shape
        ends = [edges[:, 0] * count + edges[:, end] for end in (1, 2)]

        def at_both_ends(entities: Tensor) -> tuple[Tensor, Tensor]:
            first, second = entities.flatten(0, 1).chunk(2, -1)
            return first.index_select(0, ends[0]), second.index_select(0, ends[1])

        seen = torch.add(*at_both_ends(self.appearance(entity_inputs(scenes))))
        if self.geometry:
            seen = seen + self.geometry(pair_measures(*(scenes.boxes.flatten(0, 1)[own] for own in ends)))
        items = self.joint(seen.relu())
        if self.words:
            first, second = at_both_ends(self.meaning(self.dropout(self.words(scenes.labels))))
            items = items + first + second
            if self._products:
                items = items + (first * second).roll(1, -1)  # in other channels than their sum
        items = self.dropout(items.relu().float())

        # Edges lie end to end, and are padded only where an image's must meet.
        counts = edges[:, 0].bincount(minlength=images)
        used = torch.arange(max(int(counts.max()), 1), device=edges.device) < counts[:, None]
        heard = used | (counts == 0)[:, None]
        for layer in self.encoder:
            items = layer(items, partial(_attend_within_images, used, heard))
        if self.decoder:
            padded, context = _padded(items, used), self.context(scenes.context.float())
            for layer in self.decoder:
                padded = layer(padded, context, tgt_key_padding_mask=~heard)
            items = _packed(padded, used)
        return self.head(items)


def _padded(items: Tensor, used: Tensor) -> Tensor:
    blank = items.new_zeros(used.numel(), *items.shape[1:])
    return blank.index_copy_(0, used.flatten().nonzero()[:, 0], items).unflatten(0, used.shape)


def _packed(padded: Tensor, used: Tensor) -> Tensor:
    return padded.flatten(0, 1).index_select(0, used.flatten().nonzero()[:, 0])


def _attend_within_images(used: Tensor, heard: Tensor, projected: Tensor) -> Tensor:
    queries, keys, values = _padded(projected, used).permute(2, 0, 3, 1, 4)
    mixed = functional.scaled_dot_product_attention(queries, keys, values, heard[:, None, None])
    return _packed(mixed.transpose(1, 2), used)
