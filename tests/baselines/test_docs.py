"""Every command and Python example in the docs. The page on clusters is run by `test_slurm.py`."""

import gzip
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import ovt
import vg_tools
from leaderboard.ovt.chance import write_chance_submission
from perf import scene_graphs_inputs as inputs
from perf.scene_graphs_pickle import write_eval_results
from tests.examples import ROOT, run_page, shrink_datasets, shrink_models

PAGES = ["README.md", *(f"docs/{own.name}" for own in sorted(ROOT.glob("docs/*.md")) if own.stem != "clusters")]


def pairs(request):
    shutil.copytree(request.getfixturevalue("pictures"), "data/ovt")
    for name in ("preds", "a", "b"):
        write_chance_submission(f"{name}.json", seed=len(name))
    return {"ask_my_model": lambda *_: "No idea"}


def training(request):
    for name in ("v1", "v1-mini"):
        Path("data").mkdir(exist_ok=True)
        Path("data", name).symlink_to(request.getfixturevalue("pictures"))
    for moment in ("before", "after"):
        shutil.copy(f"data/v1/test/0000/000000_{moment}.png", f"{moment}.png")
    return pairs(request)


def raw_genome(_):
    inputs.write_raw(Path("raw"), 40)
    return {}


def scoring_graphs(request):
    data = vg_tools.prepare("datasets/vg")[0]
    test = data.split("test")
    inputs.write_sgdet(Path("preds.json"), test)
    write_eval_results(Path("eval_results.pytorch"), zip(test, inputs.dense_images(test, 50), strict=True))
    torch.save(torch.tensor(test.triplets()[:3], dtype=torch.long), "zeroshot_triplet.pytorch")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    request.addfinalizer(torch.distributed.destroy_process_group)
    fields = ("boxes", "labels", "scores", "pairs", "predicate_scores")
    outputs = (dict(zip(fields, own.values(), strict=True)) for own in inputs.dense_images(data.split("val"), 50))
    predictions = [(name, SimpleNamespace(**own)) for name, own in zip(data.split("val").ids, outputs, strict=True)]
    return {"predictions": predictions, "torch": torch}


def graph_models(request):
    shared = request.getfixturevalue("shared_data")
    ovt.export_coco(request.getfixturevalue("pictures"), "data/ovt-coco", pairs=10)
    Path("VRD_FOLDER").symlink_to(shared / "vrd")
    shutil.copy("datasets/vg/VG_100K/10000.jpg", "photo.jpg")
    Path("glove.6B.300d.txt").write_text("airplane 1 2 3\n")
    Path("numberbatch-en.txt.gz").write_bytes(gzip.compress(b"1 2\nairplane 1 2\n"))
    found = (7, (np.array([[0, 0, 9, 9]]), np.array([1]), np.array([0.5]), np.ones((1, 4))))
    return {"detections": [found], "names": ["cat"]}


# What each page takes its reader to have.
GIVEN = {
    "exports": pairs,
    "leaderboard": pairs,
    "ovt-scoring": pairs,
    "training": training,
    "visual-genome": raw_genome,
    "scene-graphs": scoring_graphs,
    "scene-graph-models": graph_models,
}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_in_order(page, genome, request, monkeypatch, tmp_path):
    Path("datasets").mkdir()
    Path("datasets/vg").symlink_to(genome)
    monkeypatch.setenv("PATH", "")  # or each caption would wait for Java
    monkeypatch.setattr("webbrowser.open", str)
    monkeypatch.setattr(ovt.Viewer, "serve_forever", str)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    names = GIVEN.get(Path(page).stem, lambda _: {})(request)
    shrink_datasets(monkeypatch)
    shrink_models(monkeypatch)
    run_page(page, names, [("~/datasets", "datasets")])
