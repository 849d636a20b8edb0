"""VTGen's options and recipes."""

from typing import Annotated, Literal

from msgspec import Meta

from baselines.pairs.settings import NAMER, TransformerSettings
from baselines.settings import Layers


class VTGenSettings(TransformerSettings, frozen=True, kw_only=True):
    # With `heads`, the options of the paper's Table 2.
    decoder: Literal["transformer", "gcn"] = "transformer"
    loss: Literal["matching", "cross-entropy"] = "matching"
    layers: Layers = 1  # of the node and edge decoders

    query_layers: Layers = 1
    queries: Annotated[int, Meta(ge=2, le=16)] = 4


RECIPES = {
    "small": VTGenSettings(
        steps=8000,
        batch=64,
        learning_rate=2e-3,
        optimizer="muon",
        backbone=NAMER,
        width=128,
        encoder_layers=3,
        query_layers=2,
        queries=8,
        products=True,
        dropout=0.0,
    ),
    "paper": VTGenSettings(
        steps=75_000, batch=64, learning_rate=1e-4, warmup=0.0, decay=False, weight_decay=0.0, clip=0.0
    ),
}
