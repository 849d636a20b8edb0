"""Runs that are interrupted, repeated, extended, sharded or refused."""

import re
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import ovt
from ovt.running.runner import dataset_lock

ANALYTIC = ["--engine", "analytic", "--size", "48x36", "--masks"]
BLENDER = ["--size", "48x36", "--masks", "--device", "cpu"]
needs_blender = pytest.mark.blender


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def start(out, *options, **settings):
    command = [sys.executable, "-m", "ovt", "render", "--out", out, *map(str, options)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings)


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def assert_records_point_at_whole_files(root):
    split = ovt.Split(root, "train")
    for index in range(sum(len(path.read_bytes().splitlines()) for path in root.glob("train/*/labels.jsonl"))):
        scene = ovt.Split(root, "train", first=index + 1)[index].after
        assert split.image(scene).shape[:2] == split.mask(scene).shape


@pytest.mark.parametrize(
    ("options", "pairs", "stops"),
    [(ANALYTIC, 300, (3, 60, 150)), pytest.param(BLENDER, 60, (2, 30), marks=needs_blender)],
)
def test_a_killed_run_carries_on_to_the_same_bytes(options, pairs, stops, tmp_path, ovt_command):
    for stop, how in zip(stops, (signal.SIGKILL, signal.SIGINT, signal.SIGTERM), strict=False):
        run = start(tmp_path / "cut", "--pairs", pairs, *options, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
        wait_for(tmp_path / f"cut/train/0000/{stop:06d}_after.png", run)
        children = psutil.Process(run.pid).children()
        run.send_signal(how)
        assert "Traceback" not in run.communicate(timeout=60)[1]
        assert run.returncode != 0
        assert all(child.status() == "zombie" for child in psutil.wait_procs(children, timeout=10)[1])
        assert_records_point_at_whole_files(tmp_path / "cut")
    resumed = ovt_command("render", "--out", tmp_path / "cut", "--pairs", pairs, *options)
    assert 0 < int(resumed.stdout.split()[1]) < pairs
    ovt_command("render", "--out", tmp_path / "whole", "--pairs", pairs, "--workers", 3, *options)
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


@needs_blender
def test_a_crashed_worker_stops_the_run_with_a_message(tmp_path):
    run = start(tmp_path, "--pairs", 5000, *BLENDER)
    wait_for(tmp_path / "train/0000/000003_after.png", run)
    psutil.Process(run.pid).children()[0].kill()
    errors = run.communicate(timeout=60)[1]
    assert (run.returncode, "worker died" in errors, "Traceback" in errors) == (1, True, False)
    assert_records_point_at_whole_files(tmp_path)


@pytest.mark.parametrize("limit", [1500, 40_000])
def test_a_failed_write_stops_the_run_and_loses_nothing(limit, tmp_path, ovt_command):
    """The file size limit fails a write part of the way, as a full disk does: an image's, or later the labels'."""
    options = ["--pairs", 40, "--engine", "analytic", "--size", "96x72", "--masks"]
    ovt_command("render", "--out", tmp_path / "whole", *options)
    run = start(
        tmp_path / "cut", *options, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    errors = run.communicate(timeout=60)[1]
    assert (run.returncode, "File too large" in errors, "Traceback" in errors) == (1, True, False)
    assert_records_point_at_whole_files(tmp_path / "cut")
    ovt_command("render", "--out", tmp_path / "cut", *options)
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


def test_more_pairs_extend_a_dataset_and_fewer_leave_it_alone(labels, tmp_path, ovt_command):
    for options in (["--pairs", 100, "--split", "test"], ["--pairs", 1300], ["--pairs", 1500, "--workers", 1]):
        assert ovt_command("render", "--labels-only", "--out", tmp_path, *options).exit_code == 0
    assert "Nothing is left" in ovt_command("render", "--labels-only", "--out", tmp_path, "--pairs", 10).stdout
    assert contents(tmp_path) == contents(labels)


def test_shards_running_at_once_add_up_to_one_run(labels, tmp_path):
    runs = [start(tmp_path, "--labels-only", "--pairs", 1500, "--shard", f"{index}/4") for index in range(4)]
    assert [run.communicate()[0].split()[1] for run in runs] == ["1,000", "200", "300", "is"]
    assert contents(tmp_path) == contents(labels)


def test_a_labels_file_that_was_cut_short_is_finished(labels, tmp_path, ovt_command):
    shutil.copytree(labels, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "test/0000/labels.jsonl"
    path.write_bytes(path.read_bytes()[:100_000])
    ovt_command("render", "--labels-only", "--pairs", 1500, "--out", tmp_path)
    assert contents(tmp_path) == contents(labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--labels-only", "--seed", 1], "seed is 0 there, and 1 here"),
        (["--labels-only", "--patterns", "fork"], "and fork here"),
        (["--labels-only", "--size", "640x480"], "size is 320x240 there"),
        (["--engine", "analytic"], "engine is none (labels only) there, and analytic here"),
    ],
)
def test_another_recipe_is_refused(options, message, labels, ovt_command):
    before = contents(labels)
    result = ovt_command("render", "--out", labels, *options)
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert contents(labels) == before


def test_other_engine_settings_are_refused(tmp_path, ovt_command):
    ovt_command("render", "--out", tmp_path, "--pairs", 1, *ANALYTIC)
    assert "samples is 8 there, and 16" in ovt_command("render", "--out", tmp_path, "--samples", 16, *ANALYTIC).stderr


def test_someone_elses_folder_is_refused(tmp_path, ovt_command):
    (tmp_path / "train").mkdir()
    assert "no manifest.json" in ovt_command("render", "--labels-only", "--out", tmp_path).stderr
    assert contents(tmp_path) == {}


def test_two_runs_never_write_one_folder(tmp_path):
    with dataset_lock(tmp_path, "train/0000"):
        assert "another run is writing" in start(tmp_path, "--labels-only").communicate()[1]


def test_a_run_that_would_fill_the_disk_is_refused_with_the_size(tmp_path, ovt_command):
    result = ovt_command("render", "--out", tmp_path / "out", "--engine", "analytic", "--size", 4096, "--pairs", 10**7)
    assert re.search(r"needs about 2\d\d,\d{3}\.\d+ GB, and .* has .* GB free", result.stderr)
    assert not (tmp_path / "out").exists()


def test_the_estimate_of_disk_space_is_a_little_high(tmp_path):
    for plan in (ovt.Plan(pairs=20, engine="analytic", masks=True), ovt.Plan(pairs=200, labels_only=True)):
        ovt.render(plan, tmp_path / str(plan.pairs), quiet=True)
        used = sum(map(len, contents(tmp_path / str(plan.pairs)).values()))
        assert used < plan.pairs * plan.bytes_per_pair() < 1.5 * used


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pairs", 0], "pairs must be"),
        (["--pairs", 4, "--split", "test"], "none for the test split"),
        (["--size", "big"], "WxH"),
        (["--size", "9000x10"], "from 16 to 4096"),
        (["--objects", "8-6"], "rising range"),
        (["--camera-jitter", "nan"], "camera jitter must be"),
        (["--seed", -1], "seed must be"),
        (["--shard", "2/2"], "counts from 0"),
        (["--samples", 0], "samples must be"),
        (["--workers", 0], "workers must be"),
        (["--preset", "v1", "--seed", 1], "frozen"),
        (["--labels-only", "--masks"], "cannot go with"),
        (["--engine", "analytic", "--device", "gpu"], "runs on the CPU"),
    ],
)
def test_bad_options_say_why(options, message, tmp_path, ovt_command):
    result = ovt_command("render", "--out", tmp_path / "out", *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_streamed_pairs_equal_written_ones(tmp_path):
    ovt.render(ovt.Plan(pairs=10, engine="analytic", masks=True), tmp_path, quiet=True)
    split = ovt.Split(tmp_path, "train")
    endless = ovt.stream_pairs(start=1, step=3, masks=True)
    for index, (labels, before, after) in zip((1, 4, 7), endless, strict=False):
        written = split[index]
        assert (labels.id, labels.graph, labels.after.objects) == (written.id, written.graph, written.after.objects)
        assert np.array_equal(before.image, split.image(written.before))
        assert np.array_equal(after.mask, split.mask(written.after))
    assert len(list(ovt.stream_pairs(count=3))) == 3
