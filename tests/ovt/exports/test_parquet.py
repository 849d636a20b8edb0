"""The Parquet export, as Hugging Face `datasets` reads it."""

import json

import datasets
import huggingface_hub
import numpy as np
import pyarrow.parquet as pq
import pytest

import ovt
from ovt.png import read_png


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return lambda folder, **options: datasets.load_dataset(str(folder), cache_dir=str(tmp_path / "cache"), **options)


def test_every_label_and_pixel_comes_back(rendered, tmp_path, load):
    loaded = load(ovt.export_parquet(rendered, tmp_path / "out", quiet=True))
    assert list(loaded) == ["train", "test"]
    for name, rows in loaded.items():
        split, lines = ovt.Split(rendered, name), (rendered / name / "0000/labels.jsonl").read_text().splitlines()
        for row, record in zip(rows, map(json.loads, lines), strict=True):
            for moment in ("before", "after"):
                scene = record.pop(moment)
                for column, key in ((moment, "image"), (f"{moment}_mask", "mask")):
                    assert np.array_equal(row.pop(column), read_png(split.path(scene.pop(key))))
                assert row.pop(f"{moment}_scene") == scene
            assert row == record


def test_shards_stream_in_order(tmp_path, load):
    ovt.render(ovt.Plan(pairs=1300, split="train", engine="analytic", size=(16, 16)), tmp_path / "ovt", quiet=True)
    out = ovt.export_parquet(tmp_path / "ovt", quiet=True)
    shards = [pq.read_metadata(path) for path in sorted(out.glob("data-*/*"))]
    assert [(shard.num_rows, shard.num_row_groups) for shard in shards] == [(1000, 10), (40, 1)]
    (rows,) = load(out, streaming=True).values()
    assert [row["id"] for row in rows] == [pair.id for pair in ovt.Split(tmp_path / "ovt", "train")]
    assert "before_mask" not in rows.features and next(iter(rows))["after"].size == (16, 16)


def test_the_card_says_what_the_data_is(rendered, tmp_path):
    card = huggingface_hub.DatasetCard.load(ovt.export_parquet(rendered, tmp_path / "out", pairs=10) / "README.md")
    assert "regenerated" in card.data.pretty_name and "not the OVT paper's" in card.text
    assert f"| test | 2 | `{ovt.Split(rendered, 'test', first=2).fingerprint()}` |" in card.text


def test_the_cache_of_datasets_tells_exports_of_one_name_apart(tmp_path, load):
    """It files a local dataset under its folder's name, and a stale copy would be scored against the wrong labels."""
    for seed, size, out in ((0, 32, "a/out"), (1, 32, "a/out"), (1, 48, "a/out"), (2, 48, "b/out")):
        data = tmp_path / f"ovt-{seed}-{size}"
        ovt.render(
            ovt.Plan(recipe=ovt.Recipe(seed=seed), pairs=5, engine="analytic", size=(size, 24)), data, quiet=True
        )
        (row,) = load(ovt.export_parquet(data, tmp_path / out, quiet=True), split="test")
        split = ovt.Split(data)
        assert np.array_equal(row["before"], split.image(split[0].before))
