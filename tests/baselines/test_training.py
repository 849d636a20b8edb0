import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import pytest
import torch
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import baselines
import ovt
from baselines import checkpoints, runs
from baselines.course import batch_indices
from baselines.pairs import examples
from baselines.pairs.examples import Examples
from sgbase.errors import UserError

TINY = {"batch": 4, "width": 32, "encoder_layers": 1, "query_layers": 1, "validations": 2, "namer_steps": 2}


def options(settings):
    return ["--device=cpu", *(f"--set={name}={value}" for name, value in settings.items())]


def train(pictures, out, **settings):
    return baselines.train("vtgen", pictures, out, device="cpu", settings={**TINY, "steps": 2, **settings})


def weights(out):
    return load_file(Path(out, checkpoints.WEIGHTS))


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("model", "settings"), [("vtgen", {**TINY, "dropout": 0.1}), ("state-reader", {"batch": 2, "width": 16})]
)
def test_a_killed_run_resumes_to_the_same_weights(model, settings, pictures):
    settings = {**settings, "steps": 40}
    script = "from baselines import cli, training; training.CHECKPOINT_SECONDS = 0; cli.main()"
    arguments = ["train", model, "--data", pictures, "--out", "killed", *options(settings)]
    checkpoint = Path("killed", checkpoints.CHECKPOINT)
    with subprocess.Popen([sys.executable, "-c", script, *arguments]) as process:
        while not (checkpoint.exists() and checkpoints.read(checkpoint)[0].step >= 3):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL and checkpoints.read(checkpoint)[0].step < 40
    for out in ("killed", "whole"):
        baselines.train(model, pictures, out, device="cpu", settings=settings)
    assert_same(weights("killed"), weights("whole"))
    assert {path.name for path in Path("killed").iterdir()} <= {checkpoints.WEIGHTS, "tensorboard", "namer", ".lock"}


def test_a_run_from_before_a_setting_existed_is_taken_up(pictures):
    train(pictures, "run")
    record, tensors = checkpoints.read(path := Path("run", checkpoints.WEIGHTS))
    del record.settings["blind"]
    save_file(tensors, path, {"ovt-sgbench": msgspec.json.encode(record).decode()})
    assert train(pictures, "run").step == 2


def test_two_processes_train_as_one(pictures):
    settings = {"batch": 4, "width": 16, "steps": 4, "batch_norm": False, "precision": "float32"}
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    arguments = ["--nproc-per-node=2", "-m", "baselines", "train", "state-reader", "--data", pictures, "--out", "two"]
    subprocess.run([*launcher, *arguments, *options(settings)], check=True, timeout=300)
    one = baselines.train("state-reader", pictures, "one", device="cpu", settings=settings)
    baselines.train("state-reader", pictures, "half", device="cpu", settings={**settings, "batch": 2})
    two = checkpoints.read(Path("two", checkpoints.WEIGHTS))[0]
    assert (two.compute[0]["processes"], two.validation) == (2, one.validation)

    def distance(name):
        return max((value - weights(name)[key]).abs().mean() for key, value in weights("one").items())

    assert distance("two") < 1e-5 < 1e-3 < distance("half")


def test_training_needs_no_test_split_and_logs_validation(pictures, tmp_path):
    alone = shutil.copytree(pictures, tmp_path / "alone", ignore=shutil.ignore_patterns("test"))
    record = train(alone, "run")
    assert (record.data["pairs"], record.data["held_out"]) == (36, 4)
    log = EventAccumulator("run/tensorboard").Reload()
    assert [event.step for event in log.Scalars("validation/scene_accuracy")] == [1, 2]
    assert log.Scalars("loss/nodes")[-1].value > 0


def test_each_epoch_holds_every_training_pair_once_and_no_held_out_one(pictures):
    entry = baselines.MODELS["vtgen"]
    training = entry.open_course(pictures, entry.recipes["small"]).training
    seen = [index for step in range(9) for index in batch_indices(training, 8, 0, step)]
    assert sorted(seen[:36]) == sorted(seen[36:]) == list(range(4, 40))
    assert seen[:36] != seen[36:] and seen[:8] != batch_indices(training, 8, 1, 0)


@pytest.mark.parametrize("name", ["vtgen", "state-reader"])
def test_the_cache_gives_the_same_batches_and_follows_the_data(name, pictures, tmp_path, monkeypatch):
    root = shutil.copytree(pictures, tmp_path / "copy")
    entry = baselines.MODELS[name]
    model = entry.build(entry.recipes["small"])

    def batch():
        source = Examples(model, ovt.Split(root, "train"), 40)
        computed = source.batch([39, 0, 7])
        source.fill_cache()
        source.use_cache()
        with monkeypatch.context() as patch:
            patch.delattr(examples, "read_pairs")
            assert_same(source.batch([39, 0, 7]), computed)
        return computed["inputs"]

    first = batch()
    shutil.copy(root / "train/0000/000001_before.png", root / "train/0000/000007_before.png")
    assert not batch().equal(first)
    for path in (tmp_path / "data/cache").iterdir():
        os.truncate(path, 1000)
    batch()
    model = entry.build(entry.recipes["small"])  # VTGen's backbone now has other weights
    batch()
    assert len(list((tmp_path / "data/cache").iterdir())) == {"vtgen": 3, "state-reader": 2}[name]


def test_reading_processes_give_the_same_batches_and_the_same_errors(pictures, tmp_path):
    root = shutil.copytree(pictures, tmp_path / "copy")
    entry = baselines.MODELS["vtgen"]
    source = Examples(entry.build(entry.recipes["small"]), ovt.Split(root, "train"), 40)
    lists = [[3, 1], [39], [0, 7, 8]]
    assert_same(list(source.batches(iter(lists), 2)), [source.batch(own) for own in lists])
    os.truncate(root / "train/0000/000007_after.png", 500)
    with pytest.raises(UserError, match=r"^\S+000007_after.png: not a whole picture"):
        list(source.batches(iter(lists), 2))


def test_a_cache_that_does_not_fit_is_not_made_and_changes_nothing(pictures, tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(examples, "_DISK_SHARE", 0)
        train(pictures, "without", steps=20)
    assert "there is none" in capsys.readouterr().err and not any((tmp_path / "data/cache").iterdir())
    train(pictures, "with", steps=20)
    assert any((tmp_path / "data/cache").iterdir())
    assert_same(weights("with"), weights("without"))


def test_a_nan_loss_stops_the_run_and_is_not_saved(pictures):
    with pytest.raises(UserError, match=r"NaN or infinite at step \d"):
        train(pictures, "run", steps=9, learning_rate=1e30)
    assert not list(Path("run").glob("*.safetensors"))


def test_a_folder_keeps_its_own_run(pictures, command, tmp_path):
    train(pictures, "run")
    stored = Path("run", checkpoints.WEIGHTS).read_bytes()
    train(pictures, "run")
    with pytest.raises(UserError, match="steps 2, not 3"):
        train(pictures, "run", steps=3)
    assert "another model, vtgen" in command("train", "state-reader", "--data", pictures, "--out", "run").output
    ovt.render(ovt.Plan(pairs=5, engine="analytic"), "other", quiet=True)
    with pytest.raises(UserError, match="data fingerprint"):
        train("other", "run")
    with runs.locked(tmp_path / "run"), pytest.raises(UserError, match="another command is training"):
        train(pictures, "run")
    assert Path("run", checkpoints.WEIGHTS).read_bytes() == stored


def test_bad_weights_are_named(pictures):
    record = train(pictures, "run")
    path = Path("run", checkpoints.WEIGHTS)
    whole = path.read_bytes()
    other = baselines.MODELS["state-reader"]
    spoilers = {
        "weights of another model": lambda: checkpoints.save(path, record, other.build(other.recipes["small"])),
        "not written by": lambda: save_file({"weight": torch.zeros(1)}, path),
        "not a whole safetensors": lambda: path.write_bytes(whole[:-9]),
        "safetensors file": lambda: torch.save({"weight": torch.zeros(1)}, path),
        "has format 2": lambda: path.write_bytes(whole.replace(b'format\\":1', b'format\\":2')),
    }
    for message, spoil in spoilers.items():
        spoil()
        with pytest.raises(UserError, match=message):
            baselines.Predictor("run")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["vtgan"], "unknown model 'vtgan'"),
        (["vtgen", "--recipe", "large"], "small or paper"),
        (["vtgen", "--set", "layer=2"], "unknown setting 'layer'"),
        (["vtgen", "--set", "layers"], "KEY=VALUE"),
        (["vtgen", "--set", "layers=0"], "layers"),
        (["vtgen", "--set", "learning_rate=nan"], "learning_rate"),
        (["vtgen", "--set", "heads=3"], "3 heads"),
        (["vtgen", "--set", "steps=4", "--steps", "5"], "set twice"),
        (["vtgen", "--set", "backbone=hf-hub:some/one"], "backbone"),
        (["vtgen", "--set", "backbone=resnet0.none"], "could not get the pretrained weights"),
        (["vtgen", "--set", "queries=2", "--set", "namer_steps=1"], "Raise --set queries"),
        (["vtgen", "--seed", "-1"], "seed"),
    ],
)
def test_bad_options_are_named(arguments, message, pictures, command):
    result = command("train", *arguments, "--data", pictures)
    assert result.exit_code == 1 and message in result.output


def test_missing_images_are_named(labels, pictures, command, tmp_path):
    for arguments in (("train", "vtgen"), ("predict", "state-reader")):
        assert "has labels and no images" in command(*arguments, "--data", labels).output
    holed = shutil.copytree(pictures, tmp_path / "holed", ignore=shutil.ignore_patterns("000008_after.png"))
    for arguments in (("train", "vtgen"), ("predict", "state-reader")):
        result = command(*arguments, "--data", holed)
        assert result.exit_code == 1 and "000008_after.png: No such file" in result.output
