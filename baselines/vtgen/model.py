"""VTGen: patches of both images attend to each other, change queries to them, and two decoders read the graph."""

import numpy as np
import torch
from torch import Tensor, nn

from baselines.hardware import fastest_attention
from baselines.model import Stage, Tensors
from baselines.pairs.model import PairModel
from baselines.vtgen import fields
from baselines.vtgen.backbones import FrozenResNet, NamedPatches
from baselines.vtgen.decoders import Pairing, decoder, layer_options, self_attention
from baselines.vtgen.losses import graph_losses
from baselines.vtgen.settings import NAMER, VTGenSettings
from ovt.graph import Graph
from ovt.scene import Pair
from sgbase.errors import UserError


class VTGen(PairModel):
    ordered_pairs: Tensor

    def __init__(self, settings: VTGenSettings) -> None:
        super().__init__()
        self._settings = settings
        width, named = settings.width, settings.backbone == NAMER
        self.backbone = NamedPatches(settings.patches) if named else FrozenResNet(settings.backbone)
        self.projection = nn.Linear(self.backbone.channels, width)  # of features and position, and so their sum
        self.moments = nn.Parameter(torch.randn(2, 1, width) / 2)
        self.encoder = self_attention(settings, settings.encoder_layers)
        self.contents = nn.Parameter(torch.randn(settings.queries, len(fields.FIELD_LOGITS), width))
        self.content_encoder = nn.Sequential(nn.Linear(width, width), self_attention(settings, 1))
        self.readers = nn.ModuleList(
            nn.TransformerDecoderLayer(**layer_options(settings)) for _ in range(settings.query_layers)
        )
        self.node_decoder = nn.Sequential(decoder(settings), nn.Linear(width, sum(fields.FIELD_LOGITS)))
        self.register_buffer("ordered_pairs", (1 - torch.eye(settings.queries)).nonzero().T, persistent=False)
        self.pairing = Pairing(settings)
        self.edge_decoder = nn.Sequential(decoder(settings), nn.Linear(width, 1))

    @property
    def cache_key(self) -> str:
        return f"vtgen 1, {self.backbone.key}"

    def earlier_stages(self) -> list[Stage]:
        backbone = self.backbone
        return [Stage(NAMER, backbone.namer, self._settings.for_namer())] if isinstance(backbone, NamedPatches) else []

    def prepare(self, images: Tensor) -> Tensor:
        return self.backbone.prepare(images)

    @staticmethod
    def targets(pair: Pair) -> dict[str, np.ndarray]:
        return fields.encode(pair.graph)

    def forward(self, inputs: Tensor) -> Tensors:
        """`nodes` is (pairs, queries, logits), and `edges` is (pairs, queries, queries)."""
        with fastest_attention(inputs.device.type):
            return self._read(inputs)

    def _read(self, inputs: Tensor) -> Tensors:
        patches = self.projection(inputs.float()) + self.moments
        memory = self.encoder(patches.flatten(1, 2))
        queries = (self.content_encoder(self.contents).sum(1) / 2).expand(len(inputs), -1, -1)
        for reader in self.readers:
            queries = reader(queries, memory)
        count, (first, second) = self._settings.queries, self.ordered_pairs
        links = self.edge_decoder(self.pairing(queries, first, second))
        edges = links.new_zeros(len(inputs), count, count)
        edges[:, first, second] = links[..., 0]
        return {"nodes": self.node_decoder(queries), "edges": edges}

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensors:
        settings, changes = self._settings, targets["changes"]
        if (most := fields.most_changes(changes)) > settings.queries:
            raise UserError(f"a pair has {most} changes, and VTGen {settings.queries} queries. Raise --set queries")
        return graph_losses(outputs["nodes"], outputs["edges"], changes, targets["order"], settings.loss == "matching")

    def decode(self, outputs: Tensors) -> list[Graph]:
        return fields.decode(outputs["nodes"], outputs["edges"])
