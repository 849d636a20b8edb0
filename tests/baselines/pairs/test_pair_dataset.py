import shutil

import numpy as np
import pytest
import torch

import leaderboard
from baselines import PairDataset
from sgbase.errors import UserError


@pytest.mark.parametrize("data", ["pictures", "walled"])
def test_an_items_targets_are_a_perfect_answer(data, request, monkeypatch):
    monkeypatch.setenv("PATH", "")
    test = PairDataset(root := request.getfixturevalue(data), "test")
    answers = {}
    for batch in torch.utils.data.DataLoader(test, batch_size=4):
        answers |= dict(zip(batch["id"], map(test.answer, batch["changes"], batch["order"]), strict=True))
    test.write_submission("preds.json", answers, "Truth", supervision="oracle")
    assert leaderboard.evaluate("preds.json", root).metrics["scene_accuracy"] == 100
    assert np.array_equal(test[-1]["images"][1].permute(1, 2, 0), test.split.image(test.split[-1].after))


def test_a_copy_without_labels_gives_images_alone(pictures, tmp_path):
    shutil.copytree(pictures, tmp_path / "blind", ignore=shutil.ignore_patterns("labels.jsonl"))
    assert list(PairDataset(tmp_path / "blind", "test")[0]) == ["id", "images"]


@pytest.mark.parametrize("rows", [[[0.0, 0, 0, 0]], [[0, -1, 0, 0]], [[4, 0, 0, 0]], [[0, 0, 50, 0]], [0, 0, 0, 0]])
def test_numbers_that_name_nothing_are_refused(rows, pictures):
    with pytest.raises(UserError, match="whole numbers"):
        PairDataset(pictures).answer(torch.tensor(rows))
