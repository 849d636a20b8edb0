"""What holds for every model of OVT."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

import baselines
import leaderboard
import ovt

MODELS = [name for name, entry in baselines.MODELS.items() if "OVT" in entry.benchmarks]
PIXELS = ("state-reader", "trancenet")
FEW = 3
STEPS = dict.fromkeys(MODELS, 80) | {"vtgen": 150, "state-reader": 300, "trancenet": 200}


def as_graph(answer):
    return (ovt.parse_sentence(answer) or ovt.Graph() if isinstance(answer, str) else answer).canonical()


@pytest.fixture(scope="module", params=MODELS)
def overfitted(request, device, pictures, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    settings = {"examples": FEW, "held_out": 0, "batch": FEW, "steps": STEPS[request.param]}
    settings |= {} if request.param in PIXELS else {"namer_steps": 30 if request.param == "vtgen" else 5}
    settings |= {} if request.param in ("vtgen", "state-reader") else {"width": 64, "learning_rate": 8e-3}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SGBENCH_DATA", str(out))
        baselines.train(request.param, pictures, out, device=device, settings=settings)
    return out


def test_a_model_can_overfit_a_few_pairs(overfitted, pictures, device):
    answers = baselines.predict(overfitted, pictures, split="train", device=device)
    pairs = ovt.Split(pictures, "train")[:FEW]
    assert any(pair.order for pair in pairs)
    assert [as_graph(answers[pair.id]) for pair in pairs] == [pair.graph.canonical() for pair in pairs]


def test_predictions_do_not_change_when_the_labels_are_removed(overfitted, pictures, tmp_path):
    blind = shutil.copytree(pictures, tmp_path / "blind", ignore=shutil.ignore_patterns("labels.jsonl"))
    answers = baselines.predict(overfitted, blind, "blind.json")
    assert any(as_graph(own).changes for own in answers.values())
    assert answers == baselines.predict(overfitted, pictures, "seeing.json")
    assert leaderboard.evaluate("blind.json", pictures).metrics == leaderboard.evaluate("seeing.json", pictures).metrics


def test_a_submission_says_where_it_came_from(overfitted, pictures, command, tmp_path):
    assert command("predict", overfitted, "--data", pictures).exit_code == 0
    submission = json.loads((tmp_path / "preds.json").read_text())
    provenance = submission["provenance"]
    assert submission["fingerprint"] == ovt.Split(pictures, "test").fingerprint()
    assert provenance["supervision"] == ("scene" if provenance["model"] == "state-reader" else "graph")
    assert (provenance["recipe"], provenance["seed"], provenance["steps"]) == ("small", 0, STEPS[provenance["model"]])
    assert provenance["data"]["fingerprint"] == ovt.Split(pictures, "train").fingerprint()
    assert (provenance["data"]["pairs"], provenance["data"]["engine"]["name"]) == (FEW, "analytic")
    assert provenance["compute"][0]["seconds"] > 0
    assert leaderboard.evaluate("preds.json", pictures).provenance == provenance


@pytest.mark.parametrize("model", MODELS)
def test_the_paper_recipe_takes_steps(model, device, pictures, tmp_path):
    """ResNet-50 stands in for ResNet-101, which has the same `layer3` features and twice the download."""
    settings = {"batch": 2, "held_out": 0}
    settings |= {} if model in PIXELS else {"backbone": "resnet50.a1_in1k"}
    for steps in (1, 2):
        baselines.train(
            model, pictures, str(steps), recipe="paper", device=device, settings={**settings, "steps": steps}
        )
    first, second = (load_file(tmp_path / name / "model.safetensors") for name in "12")
    assert all(not first[name].equal(second[name]) for name in first if name.endswith("weight"))
    assert len(baselines.Predictor("2", device)(torch.zeros(1, 2, 240, 320, 3, dtype=torch.uint8))) == 1


def test_list_names_models_and_settings(command):
    assert all(name in command("list").output for name in baselines.MODELS)
    assert "resnet101" in command("list", "vtgen").output
