"""VTGen: patches of both images attend to each other, change queries to them, and two decoders read the graph."""

import torch
from torch import Tensor, nn

from baselines.hardware import fastest_attention
from baselines.model import Tensors
from baselines.pairs.patches import PatchModel
from baselines.pairs.tasks import Answer
from baselines.vtgen.decoders import Pairing, decoder, layer_options, self_attention
from baselines.vtgen.losses import graph_losses
from baselines.vtgen.settings import VTGenSettings
from sgbase.errors import UserError


class VTGen(PatchModel):
    """Where changes have no order, it has no edge head."""

    ordered_pairs: Tensor

    def __init__(self, settings: VTGenSettings, dataset: str = "ovt") -> None:
        super().__init__(settings, dataset)
        self._settings, width, logits = settings, settings.width, self.task.fields.logits
        self.projection = nn.Linear(self.backbone.channels, width)  # of features and position, and so their sum
        self.moments = nn.Parameter(torch.randn(2, 1, width) / 2)
        self.encoder = self_attention(settings, settings.encoder_layers)
        self.contents = nn.Parameter(torch.randn(settings.queries, len(logits), width))
        self.content_encoder = nn.Sequential(nn.Linear(width, width), self_attention(settings, 1))
        self.readers = nn.ModuleList(
            nn.TransformerDecoderLayer(**layer_options(settings)) for _ in range(settings.query_layers)
        )
        self.node_decoder = nn.Sequential(decoder(settings), nn.Linear(width, sum(logits)))
        if self.task.ordered:
            self.register_buffer("ordered_pairs", (1 - torch.eye(settings.queries)).nonzero().T, persistent=False)
            self.pairing = Pairing(settings)
            self.edge_decoder = nn.Sequential(decoder(settings), nn.Linear(width, 1))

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
        return {"nodes": self.node_decoder(queries), "edges": self._edges(queries)}

    def _edges(self, queries: Tensor) -> Tensor:
        pairs, count = queries.shape[:2]
        if not self.task.ordered:
            return queries.new_zeros(pairs, count, count)
        first, second = self.ordered_pairs
        links = self.edge_decoder(self.pairing(queries, first, second))
        edges = links.new_zeros(pairs, count, count)
        edges[:, first, second] = links[..., 0]
        return edges

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensors:
        settings, fields, changes = self._settings, self.task.fields, targets["changes"]
        if (most := fields.most_changes(changes)) > settings.queries:
            raise UserError(f"a pair has {most} changes, and VTGen {settings.queries} queries. Raise --set queries")
        matching = settings.loss == "matching"
        terms = graph_losses(fields, outputs["nodes"], outputs["edges"], changes, targets["order"], matching)
        return terms if self.task.ordered else {"nodes": terms["nodes"]}

    def answer(self, inputs: Tensor) -> list[Answer]:
        nodes, edges = (own.float().cpu() for own in self(inputs).values())
        return list(map(self.task.from_graph, self.task.fields.decode(nodes, edges)))
