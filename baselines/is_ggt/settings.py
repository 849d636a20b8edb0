"""IS-GGT's options and recipes."""

import math
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from baselines.scene_graphs.settings import Balance, Entities
from baselines.settings import Count, Dropout, Layers, Settings, Share, Weight, Width, check_heads

NO_VECTORS, LEARNED_VECTORS = "none", "learned"


class ISGGTSettings(Settings, frozen=True, kw_only=True):
    LATE = ("max_edges", "graph_sampling", "edge_prior", "node_sampling", "balance")

    # The switches of the paper's Table 4.
    context: bool = True
    visual: bool = True
    vectors: str = "glove.6B.300d.txt"  # a GloVe or Numberbatch file, hf:MODEL, or one of the two words above
    graph_sampling: bool = True
    edge_prior: bool = True
    node_sampling: bool = False

    max_edges: Count = 250
    max_entities: Entities = 64
    class_weights: Annotated[float, Meta(ge=0, le=2)] = 1.0  # the loss divides by a predicate's count to this power
    balance: Balance = 0.0

    sampler_length: Annotated[float, Meta(gt=0, le=1000)] = 2.5  # times `steps`: the paper's 50 epochs to its 20
    sampler_rate: Weight = 1e-3
    sampler_layers: Layers = 6
    rows: Literal["slots", "pointer"] = "slots"
    edge_recall: Share = 0.99  # of held-out related pairs, which sets the sampler's threshold

    width: Width = 256
    heads: Annotated[int, Meta(ge=1, le=64)] = 8
    layers: Layers = 3  # of the predicate classifier's encoder, and of its decoder
    geometry: bool = False  # whether it is also told how two boxes lie to each other
    products: bool = False  # and the product of their two words' vectors
    dropout: Dropout = 0.1
    label_dropout: Dropout = 0.0  # how often a label is hidden, which teaches an unknown class

    def __post_init__(self) -> None:
        check_heads(self.heads, self.width)

    def for_sampler(self) -> Settings:
        steps = math.ceil(self.sampler_length * self.steps)
        return replace(self, steps=steps, learning_rate=self.sampler_rate, validations=0)


RECIPES = {
    "small": ISGGTSettings(
        steps=2500,
        batch=32,
        learning_rate=2e-3,
        weight_decay=0.2,
        validations=5,
        context=False,
        vectors=LEARNED_VECTORS,
        class_weights=0.0,
        balance=4.0,
        sampler_length=0.25,
        sampler_rate=2e-3,
        sampler_layers=1,
        rows="pointer",
        width=128,
        heads=4,
        layers=1,
        geometry=True,
        products=True,
        label_dropout=0.2,
    ),
    # 20 epochs of VG150.
    "paper": ISGGTSettings(steps=36_000, batch=32, learning_rate=1e-4, decay=False, weight_decay=0.0),
}
