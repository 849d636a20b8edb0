import itertools
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import baselines
import leaderboard
import vg_tools
from baselines.model import INPUTS
from baselines.scene_graphs.entities import Entities
from baselines.scene_graphs.model import balanced
from baselines.scene_graphs.scenes import Sight, collate, matched_relations
from baselines.trained import Trained
from perf.plain_sampler import sample_plainly
from vg_tools import SceneGraph
from vg_tools.prepared import write_prepared

COUNTS = (7, 0, 1, 12, 2)


def build(**settings):
    torch.manual_seed(0)
    entry = baselines.MODELS["is-ggt"]
    shape = {"objects": "abcde", "predicates": "xyz", "detector": None, "features": 6, "context": 4, "words": 8}
    return entry.build(entry.settings("small", {"width": 32, "max_entities": 16, **settings}), shape).eval()


def sights(counts=COUNTS, sure=False):
    random = np.random.default_rng(0)
    for count in counts:
        corners, scores = random.uniform(0, 50, (count, 2)), np.ones(count) if sure else random.random(count)
        boxes = np.hstack([corners, corners + random.uniform(0, 50, (count, 2))])
        rows = [(a, b, 1 + (a + b) % 3) for a, b in itertools.permutations(range(count), 2) if random.random() < 0.2]
        entities = Entities(boxes, random.integers(1, 6, count), scores, random.normal(size=(count, 6)))
        yield Sight(entities, (100, 100), random.normal(size=(3, 4)), np.array(rows, int).reshape(-1, 3))


@pytest.mark.parametrize("rows", ["slots", "pointer"])
@torch.no_grad()
def test_batched_cached_sampling_equals_a_plain_decoder(rows, device):
    sampler = build(rows=rows).sampler.to(device)
    sampler.previous.weight *= 20  # so that a wrong row would show
    if sampler.pointer:
        sampler.pointer.score[-1].bias -= sampler.sample(collate(list(sights([12])), 16, 6).to(device))["rows"][
            0, 11
        ].median()
    together = sampler.sample(collate(list(sights()), 16, 6).to(device))["rows"]
    assert 0.1 < (together[3][np.tril_indices(12, -1)] > 0).float().mean() < 0.9
    for count, own, sight in zip(COUNTS, together, sights(), strict=True):
        plain = sample_plainly(sampler, collate([sight], 16, 6).to(device))
        torch.testing.assert_close(own[:count, :count].tril(-1), plain[:count, :count].tril(-1), atol=1e-3, rtol=0)


def named_edges(model, images):
    scenes = collate(images, 16, 6)
    edges, probabilities, _ = model.relate(scenes)
    return {
        (*images[i].entities.boxes[scenes.places[i, [s, o]].numpy(), 0].tolist(),): own
        for (i, s, o), own in zip(edges.tolist(), probabilities, strict=True)
    }


@pytest.mark.parametrize("sampling", [True, False])
@torch.no_grad()
def test_an_images_graph_depends_on_neither_its_batch_nor_the_order_of_its_boxes(sampling):
    model, images = build(max_edges=20, graph_sampling=sampling), list(sights(sure=True))
    alone = {}
    for sight in images:
        alone |= named_edges(model, [sight._replace(entities=Entities(*(own[::-1] for own in sight.entities)))])
    assert len(alone) == 20 + 20 + 2
    torch.testing.assert_close(named_edges(model, images), alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("prior", [True, False])
def test_the_edges_kept_are_those_of_a_plain_sort(prior):
    model, scenes = build(max_edges=10, edge_prior=prior), collate(list(sights()), 16, 6)
    model.sampler.threshold.fill_(-0.3)
    rows = torch.randn(5, 12, 12)
    chosen = model.choose_edges(scenes, rows)
    for image, count in enumerate(COUNTS):
        logits = {(a, b): rows[image, max(a, b), min(a, b)] for a, b in itertools.permutations(range(count), 2)}
        key = {
            (a, b): scenes.scores[image, a] * scenes.scores[image, b] if prior else own
            for (a, b), own in logits.items()
        }
        expected = sorted((edge for edge in logits if logits[edge] >= -0.3), key=key.get, reverse=True)[:10]
        assert chosen[image].nonzero().tolist() == sorted(map(list, expected))


def test_the_predicate_loss_equals_a_plain_sum():
    model, scenes = build(class_weights=1.0, label_dropout=0), collate(list(sights()), 16, 6)
    model.counts.copy_(torch.tensor([6.0, 2.0, 1.0]))
    outputs = model(scenes)
    weights, expected = [0.5, 0.5, 1.5, 3.0], 0
    for edge, logs in zip(outputs["chosen"].nonzero().tolist(), outputs["logits"].log_softmax(1), strict=True):
        for predicate in [row[3] for row in scenes.relations.tolist() if row[:3] == edge] or [0]:
            expected -= weights[predicate] * logs[predicate].item() / len(COUNTS)
    assert sum(model.loss(outputs, {INPUTS: scenes}).values()).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("counts", [(0,), (1, 0), (2,)])
@pytest.mark.parametrize("rows", ["slots", "pointer"])
def test_images_with_nothing_to_relate_give_every_parameter_a_finite_gradient(counts, rows):
    model = build(rows=rows).train()
    scenes = collate([own._replace(relations=own.relations[:0]) for own in sights(counts)], 16, 6)
    for learner in (model.sampler, model):
        sum(learner.loss(learner(scenes), {INPUTS: scenes}).values()).backward()
    assert all(own.grad.isfinite().all() for own in model.parameters())
    assert len(model.eval().relate(scenes).edges) == counts[0] * (counts[0] - 1)


@torch.no_grad()
def test_the_threshold_keeps_the_asked_share_of_related_pairs():
    model, scenes = build(edge_recall=0.7), collate(list(sights([12] * 8)), 16, 6)
    model.sampler.calibrate([scenes])
    kept = model.choose_edges(scenes, model.sampler.sample(scenes)["rows"])
    assert 0.7 <= kept[scenes.linked()].float().mean() < 0.72


def test_detections_take_the_relations_of_what_they_match():
    boxes = np.float32([[0, 0, 9, 9], [20, 20, 29, 29]])
    graph = SceneGraph(1, "", (40, 40), boxes, np.array([1, 2]), np.array([[0, 1, 3]]))
    found = np.float32([[0, 0, 9, 4], [0, 0, 9, 3], [0, 0, 9, 9], [1, 0, 9, 9], [20, 20, 29, 29]])
    entities = Entities(found, np.array([1, 1, 2, 1, 2]), np.ones(5), found)
    assert matched_relations(entities, graph).tolist() == [[0, 4, 3], [3, 4, 3]]


def test_the_frequency_prior_counts_as_a_plain_loop_does(vg):
    baselines.train("frequency", vg, "run", settings={"steps": 5})
    expected = Counter()
    for graph in vg_tools.load(vg).split("train"):
        for a, b in itertools.permutations(range(len(graph.labels)), 2):
            for predicate in [p for s, o, p in graph.relations.tolist() if (s, o) == (a, b)] or [0]:
                expected[graph.labels[a], graph.labels[b], predicate] += 1
    counts = Trained("run", "cpu").model.counts
    assert {tuple(key): counts[tuple(key)] for key in counts.nonzero().tolist()} == expected


def test_without_photos_it_trains_on_boxes_and_labels_and_says_so(vg, tiny, command, tmp_path):
    data = vg_tools.load(vg)
    write_prepared(
        replace(data, photo_folders=(), splits={"train": data.split("train"), "test": data.split("test")}),
        tmp_path / "bare",
        replace=False,
    )
    result = command("train", "is-ggt", "--data", "bare", *(f"--set={k}={v}" for k, v in tiny.items()))
    assert "without visual features" in result.output
    assert command("predict", "runs/is-ggt", "--data", "bare").exit_code == 0
    provenance = leaderboard.evaluate("preds.json", "bare").provenance
    assert (provenance["settings"]["visual"], provenance["data"]["images"], provenance["data"]["held_out"]) == (
        False,
        22,
        2,
    )
    assert "there is no runs/detector" in command("predict", "runs/is-ggt", "--data", "bare", "--task", "sgdet").output
    assert "has no photos" in command("train", "detector", "--data", "bare").output
    assert not Path("runs/detector/model.safetensors").exists()


@pytest.mark.parametrize("balance", [0, 0.5, 2, 1e6])
def test_balancing_names_the_predicate_that_adds_most_to_recall_and_mean_recall(balance):
    torch.manual_seed(0)
    logits, counts = 2 * torch.randn(200, 5), torch.tensor([900.0, 70, 25, 5])
    chances = logits.softmax(1)[:, 1:]
    gains = chances / counts.sum() + balance * chances / counts / len(counts)
    found = balanced(logits, counts, balance)
    assert found.argmax(1).equal(gains.argmax(1))
    torch.testing.assert_close(found.sum(1), chances.sum(1))
