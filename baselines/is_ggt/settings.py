"""IS-GGT's options and recipes."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from baselines.scene_graphs.settings import Entities, Exponent
from baselines.settings import Count, CountOrZero, Dropout, Layers, Settings, Share, Weight, Width
from sgbase.errors import UserError

NO_VECTORS, LEARNED_VECTORS = "none", "learned"


class ISGGTSettings(Settings, frozen=True, kw_only=True):
    LATE = ("max_edges", "graph_sampling", "edge_prior", "node_sampling", "balance")

    # The switches of the paper's Table 4.
    context: bool = True
    visual: bool = True
    vectors: str = "glove.6B.300d.txt"  # a GloVe or Numberbatch file, or one of the two words above
    graph_sampling: bool = True
    edge_prior: bool = True
    node_sampling: bool = False

    max_edges: Count = 250
    max_entities: Entities = 64
    class_weights: Exponent = 1.0  # the loss weighs a predicate by its count to minus this power
    balance: Exponent = 0.0  # and predictions do by this one

    sampler_steps: CountOrZero = 0  # or 0 for 2.5 times `steps`, as the paper's 50 epochs are to its 20
    sampler_rate: Weight = 1e-3
    sampler_layers: Layers = 6
    rows: Literal["slots", "pointer"] = "slots"
    edge_recall: Share = 0.99  # of held-out related pairs, which sets the sampler's threshold

    width: Width = 256
    heads: Annotated[int, Meta(ge=1, le=64)] = 8
    layers: Layers = 3  # of the predicate classifier's encoder, and of its decoder
    geometry: bool = False  # whether it is also told how two boxes lie to each other
    dropout: Dropout = 0.1
    label_dropout: Dropout = 0.0  # how often a label is hidden, which teaches an unknown class

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise UserError(f"{self.heads} heads cannot share a width of {self.width}")

    def for_sampler(self) -> Settings:
        steps = self.sampler_steps or self.steps * 5 // 2
        return replace(self, steps=steps, learning_rate=self.sampler_rate, validations=0)


RECIPES = {
    "small": ISGGTSettings(
        steps=1000,
        batch=32,
        learning_rate=2e-3,
        validations=5,
        context=False,
        vectors=LEARNED_VECTORS,
        class_weights=0.0,
        balance=0.6,
        sampler_rate=2e-3,
        sampler_layers=2,
        rows="pointer",
        width=128,
        heads=4,
        layers=1,
        geometry=True,
        label_dropout=0.1,
    ),
    # 20 epochs of VG150.
    "paper": ISGGTSettings(steps=36_000, batch=32, learning_rate=1e-4, decay=False, weight_decay=0.0),
}
