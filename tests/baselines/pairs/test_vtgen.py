import itertools

import pytest
import torch
from torch.nn import functional

import baselines
import ovt
from baselines.layers import identity_log_probabilities
from baselines.pairs.tasks import TASKS
from baselines.vtgen.decoders import GraphConvolution
from baselines.vtgen.losses import graph_losses
from ovt.vocabulary import COLORS, IDENTITIES, MATERIALS, SHAPES
from sgbase.errors import UserError

fields = TASKS["ovt"].fields


def plain_losses(nodes, edges, graph, matching):
    """The paper's equation 1, by trying every permutation."""
    rows = fields.encode(graph)["changes"].tolist()[: len(graph.changes)]
    tables = [table.tolist() for table in fields.log_probabilities(nodes)]

    def cost(queries):
        unused = [query for query in range(len(nodes)) if query not in queries]
        used = [tables[f][query][row[f]] for query, row in zip(queries, rows, strict=True) for f in range(4)]
        return -sum(used) - sum(tables[0][query][fields.no_change] for query in unused)

    best = min(itertools.permutations(range(len(nodes)), len(rows)), key=cost) if matching else range(len(rows))
    order = graph.canonical().order
    signed = [
        edges[best[a], best[b]] * (1 if (a, b) in order else -1) for a, b in itertools.permutations(range(len(rows)), 2)
    ]
    return cost(best), -sum(float(functional.logsigmoid(value)) for value in signed)


@pytest.mark.parametrize(("matching", "queries"), [(True, 4), (True, 6), (False, 4), (False, 12)])
def test_losses_equal_a_search_of_all_permutations(matching, queries):
    torch.manual_seed(0)
    graphs = [pair.graph for pair in ovt.sample_pairs(count=15)]
    nodes, edges = torch.randn(15, queries, sum(fields.logits)) * 2, torch.randn(15, queries, queries)
    targets = torch.utils.data.default_collate([fields.encode(graph) for graph in graphs])
    terms = graph_losses(fields, nodes, edges, targets["changes"], targets["order"], matching)
    expected = torch.tensor([plain_losses(*own, matching) for own in zip(nodes, edges, graphs, strict=True)]).mean(0)
    assert [terms["nodes"].item(), terms["edges"].item()] == pytest.approx(expected.tolist(), rel=1e-4)


def test_attributes_combine_into_the_identity_that_has_them():
    words = (*COLORS, *MATERIALS, *SHAPES)
    logits = torch.tensor([[float(word in name.split()) for word in words] for name in IDENTITIES])
    table = identity_log_probabilities(logits)
    assert table.argmax(1).tolist() == list(range(48))
    assert table.exp().sum(1).tolist() == pytest.approx([1] * 48)


@torch.no_grad()
def test_the_graph_convolution_equals_an_mlp_on_every_joined_pair():
    torch.manual_seed(0)
    layer, items = GraphConvolution(8), torch.randn(5, 8)
    normal, expected = layer.norm(items), items + layer.output.bias
    hidden, bias = torch.cat(layer.hidden.weight.chunk(2), 1), sum(layer.hidden.bias.chunk(2))
    for i, j in itertools.product(range(5), repeat=2):
        joined = (hidden @ torch.cat([normal[i], normal[j]]) + bias).relu()
        for node, weight in zip((i, j), layer.output.weight.chunk(2, 1), strict=True):
            expected[node] += weight @ joined / 5
    torch.testing.assert_close(layer(items[None])[0], expected)


TABLE_2 = [
    *itertools.product(["transformer"], ["matching", "cross-entropy"], [1, 2], [2, 4]),
    *itertools.product(["gcn"], ["matching", "cross-entropy"], [1, 2], [4]),
]


def test_each_row_of_table_2_trains_to_its_own_weights(pictures):
    ends = set()
    for number, row in enumerate(TABLE_2):
        settings = dict(zip(("decoder", "loss", "layers", "heads"), row, strict=True))
        small = {"steps": 2, "batch": 2, "width": 16, "held_out": 0, "namer_steps": 1, "encoder_layers": 1}
        baselines.train("vtgen", pictures, str(number), settings=settings | small)
        ends.add(baselines.checkpoints.read(f"{number}/model.safetensors")[1]["contents"].numpy().tobytes())
    assert len(ends) == 12


def test_a_run_refuses_other_backbone_weights():
    entry = baselines.MODELS["vtgen"]
    model = entry.build(baselines.settings.changed(entry.recipes["paper"], {"backbone": "resnet50.a1_in1k"}))
    state = model.state_dict()
    assert [name for name in state if name.startswith("backbone")] == ["backbone.digest"]
    with pytest.raises(UserError, match="not those that this run was trained on"):
        model.load_state_dict({**state, "backbone.digest": state["backbone.digest"] ^ 1})
