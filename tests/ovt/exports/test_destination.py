"""What every export does with a bad dataset, a bad destination or an interruption."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

import ovt

every_target = pytest.mark.parametrize("target", ["parquet", "coco", "prompts"])


def snapshot(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def refused(ovt_command, tmp_path):
    """Checks that an export fails with this complaint, and leaves no trace."""

    def check(complaint, *arguments):
        before = snapshot(tmp_path)
        result = ovt_command("export", *arguments)
        assert result.exit_code and complaint in result.stderr
        assert snapshot(tmp_path) == before

    return check


@every_target
def test_an_untouched_export_is_replaced_by_the_same_bytes(target, small, tmp_path, ovt_command):
    out = tmp_path / f"ovt-{target}"
    assert str(out) in ovt_command("export", "--data", small, "--to", target).stdout
    first, summary = snapshot(tmp_path), json.loads((out / "export.json").read_text())
    assert (summary["export"], summary["format"]) == (target, 1)
    assert summary["splits"]["test"]["fingerprint"] == ovt.Split(small).fingerprint()
    assert "1 test pairs" in ovt_command("export", small, "--to", target, "--pairs", 5).stdout
    assert ovt_command("export", small, "--to", target).exit_code == 0
    assert snapshot(tmp_path) == first


@every_target
def test_unusable_datasets(target, small, labels, tmp_path, refused):
    options = ["--to", target, "--out", tmp_path / "out"]
    refused("labels only", labels, *options)
    refused("not an OVT dataset", tmp_path / "absent", *options)
    refused("leave nothing", small, "--pairs", 0, *options)
    refused("cannot take the first", small, "--pairs", 500, *options)
    image, records = small / "test/0000/000001_after.png", small / "test/0000/labels.jsonl"
    image.write_bytes(image.read_bytes()[:-20])
    refused("not a whole PNG", small, *options)
    image.unlink()
    refused("000001_after.png is missing", small, *options)
    records.write_text(records.read_text().splitlines()[0])
    refused("unfinished", small, *options)


def test_other_files_are_never_replaced(small, tmp_path, refused, monkeypatch):
    def check(complaint, out, target="coco"):
        refused(complaint, small, "--to", target, "--out", out)

    (tmp_path / "link").symlink_to(small)
    for inside in (small, small / "coco", tmp_path / "link/test"):
        check("the dataset's folder", inside)
    check("not an untouched", tmp_path)
    out = ovt.export_coco(small, quiet=True)
    check("not an untouched parquet", out, "parquet")
    (out / "images/notes.txt").touch()
    os.utime(out / "images/notes.txt", (0, 0))
    check("not an untouched", out)
    (out / "images/notes.txt").unlink()
    (out / "README.md").write_text((out / "README.md").read_text().upper())
    os.utime(out / "README.md", (time.time() + 5,) * 2)
    check("not an untouched", out)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    check("in use", ".")


@every_target
def test_too_little_disk_space(target, small, refused, monkeypatch):
    usage = shutil.disk_usage(small)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    refused("GB free", small, "--to", target)


def command(data, target):
    return [sys.executable, "-m", "ovt", "export", data, "--to", target]


@every_target
def test_a_failed_write_keeps_the_earlier_export(target, small, tmp_path):
    getattr(ovt, f"export_{target}")(small, quiet=True)
    before = snapshot(tmp_path)
    result = subprocess.run(
        command(small, target),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and "File too large" in result.stderr and "Traceback" not in result.stderr
    assert snapshot(tmp_path) == before


def test_a_killed_export_has_no_final_name_and_the_next_clears_up(small, tmp_path, ovt_command):
    # Reading from a pipe with no writer holds the export up in mid-course.
    image = small / "test/0000/000001_after.png"
    image.rename(tmp_path / "kept")
    os.mkfifo(image)
    with subprocess.Popen(command(small, "coco"), stderr=subprocess.DEVNULL) as process:
        try:
            while not list(tmp_path.glob(".ovt-coco*/new/images/train")):
                assert process.poll() is None
                time.sleep(0.01)
            assert "another export is writing" in ovt_command("export", small, "--to", "coco").stderr
        finally:
            process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "ovt-coco").exists()
    (tmp_path / "kept").replace(image)
    assert ovt_command("export", small, "--to", "coco").exit_code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ovt", "ovt-coco"]
