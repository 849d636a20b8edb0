import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

import leaderboard
import ovt
from leaderboard.captions import programs
from leaderboard.captions.scoring import ScoredCaptions, Truth
from leaderboard.captions.submission import read_captions
from leaderboard.cli import main
from ovt.multi_change import write_caption
from sgbase.errors import UserError


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def java():
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Java is not installed")


@pytest.fixture
def no_java(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture(scope="module")
def answers(walled):
    return list(ovt.MultiChangeSplit(walled).answers())


def sgbench(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def saved(content, name="captions.json"):
    Path(name).write_text(json.dumps(content))
    return name


def coco(texts):
    return [{"image_id": name, "caption": text} for name, text in texts.items()]


def test_scores_equal_the_published_ones(shared_data, java, monkeypatch):
    monkeypatch.setattr(programs, "_METEOR_SHARE", 400)  # so that two processes share the work
    folder = shared_data / "captions"
    results = coco({int(name): own[0] for name, own in json.loads((folder / "res.json").read_text()).items()})
    result = leaderboard.evaluate(saved(results[::-1]), folder / "gts.json")
    expected = json.loads((folder / "expected.json").read_text())
    assert result.metrics == pytest.approx({name: 100 * value for name, value in expected.items()}, abs=1e-8)
    assert result.protocol["tokenizer"] == "none"
    assert [own.split(" is left out")[0] for own in result.notes[1:]] == ["SPICE", "Exact change accuracy"]


def test_odd_captions_shift_nothing(java):
    """Were a line split or a field added, the later captions would not meet their own references."""
    odd = ["dogs\nrun", "dogs\rrun\u2028far\x85", "cats ||| cats", "||||", "", None, "dogs " * 300, "é\x00 \U0001f600"]
    clean = {f"clean{at}": f"A {word} sat down here." for at, word in enumerate(("frog", "horse", "lion"))}
    texts = {f"odd{at}": own for at, own in enumerate(odd)} | clean
    references = {name: [clean.get(name, "blue sky\nabove us"), "up above"] for name in texts}
    result = leaderboard.evaluate(path := saved(coco(texts)), saved(references, "truth.json"))
    assert (result.counts["empty"], result.counts["endless"]) == (2, 1)
    assert result.metrics["METEOR"] == pytest.approx(32.7868852)  # from pycocoevalcap, on lines cleaned beforehand
    truth = Truth(split="test", recipe=None, references=references)
    tokenized = ScoredCaptions(read_captions(Path(path).read_bytes(), path), truth, "ptb", wanted=["ROUGE-L"]).result
    assert tokenized.protocol["tokenizer"] == "ptb"
    assert [own.metrics["ROUGE-L"] for own in (result, tokenized)] == pytest.approx([300 / len(texts)] * 2)


def test_the_tokenizer_is_cocos(java):
    lines = ["A man's hat, (red) isn't here!", "", "...", 'She said "Café" -- 3.5 $ e.g. U.S.', "The end."]
    theirs = PTBTokenizer().tokenize({at: [{"caption": own}] for at, own in enumerate(lines)})
    assert programs.ptb_tokenize(lines) == [own[0] for own in theirs.values()]


@pytest.mark.parametrize("seed", range(20))
def test_bleu_is_pycocoevalcaps(seed):
    draws = random.Random(seed)

    def text(least):
        return " ".join(draws.choices("abc", k=draws.randint(least, 12)))

    captions, references = [text(0) for _ in range(9)], [[text(1), text(1)] for _ in range(9)]
    truth = Truth(split="test", recipe=None, references={str(at): own for at, own in enumerate(references)})
    texts = read_captions(json.dumps(coco(dict(enumerate(captions)))).encode(), "captions")
    ours = ScoredCaptions(texts, truth, "none", wanted=["BLEU-4"]).result.metrics
    theirs, _ = Bleu().compute_score(dict(enumerate(references)), {at: [own] for at, own in enumerate(captions)}, 0)
    assert [own / 100 for own in ours.values()] == pytest.approx(theirs, abs=1e-12)


def test_without_java_its_metrics_are_left_out_with_the_reason(answers, walled, no_java):
    path = saved({own.id: [own.captions[0]] for own in answers})
    done = sgbench("evaluate", path, "--data", walled, "--json", "result.json")
    assert "METEOR is left out: there is no `java`" in done.output
    metrics = json.loads(Path("result.json").read_text())["metrics"]
    assert "METEOR" not in metrics and "SPICE" not in metrics
    assert (metrics["scene_accuracy"], metrics["BLEU-4"], metrics["ROUGE-L"]) == pytest.approx((100, 100, 100))
    assert "PTB tokenizer cannot run" in sgbench("evaluate", path, "--data", walled, "--tokenizer", "ptb").output


def test_a_java_that_dies_is_a_reason_and_no_hang(answers, walled, no_java):
    Path("java").write_text("#!/bin/sh\necho 'No room for the heap' >&2\nexit 1\n")
    Path("java").chmod(0o755)
    result = leaderboard.evaluate(saved({own.id: own.captions[0] for own in answers}), walled)
    assert "METEOR is left out: Java failed (No room for the heap)." in result.notes


def test_the_base_install_gives_the_exact_metrics(answers, walled, monkeypatch):
    monkeypatch.setattr(programs, "find_spec", lambda _: None)
    result = leaderboard.evaluate(saved({own.id: own.captions[0] for own in answers}), walled)
    assert list(result.metrics) == ["scene_accuracy", "change_accuracy", "change_recall"]
    with pytest.raises(UserError, match=r"\[captions\]"):
        leaderboard.evaluate(saved({"1": "a"}), saved({"1": ["a"]}, "truth.json"))


def test_exact_metrics_count_changes(answers, walled, no_java):
    texts = {own.id: write_caption(own.changes[::-1]) for own in answers}
    twice, short, endless, garbled, missing = sorted(answers, key=lambda own: -len(own.changes))[:5]
    texts[twice.id] += " " + write_caption(twice.changes[:1])
    texts[short.id] = write_caption(short.changes[1:])
    texts[endless.id] *= 40
    texts[garbled.id] += " And so on"
    del texts[missing.id]
    result = leaderboard.evaluate(saved(coco(texts)), walled, intervals=True)
    true = sum(len(own.changes) for own in answers)
    right = true - 1 - sum(len(own.changes) for own in (endless, garbled, missing))
    expected = [100 * (len(answers) - 5) / len(answers), 100 * right / (right + 1), 100 * right / true]
    assert list(result.metrics.values())[:3] == pytest.approx(expected)
    assert result.counts == {"scenes": len(answers), "missing": 1, "endless": 1, "empty": 0, "parsed": len(answers) - 3}
    assert list(result.intervals) == [*list(result.metrics)[:3], "BLEU-4", "ROUGE-L", "CIDEr"]
    assert all(low < result.metrics[name] < high or high == 100 for name, (low, high) in result.intervals.items())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco({"test-999999": "a"}), "unknown `image_id`"),
        (coco({"test-000000": "a"}) * 2, "two captions"),
        ({"test-000000": ["a", "b"]}, "References go in --data"),
        ([{"id": "test-000000", "caption": "a"}], "image_id"),
        ({"task": "captions", "fingerprint": "0123", "captions": []}, "another dataset"),
        ({"task": "ovt", "scenes": []}, "holds the multi-change dataset"),
    ],
)
def test_bad_files_are_refused(content, message, walled, no_java):
    done = sgbench("evaluate", saved(content), "--data", walled)
    assert done.exit_code == 1 and message in done.output


def test_captions_go_on_a_board_and_into_a_report(answers, walled, page, no_java):
    assert sgbench("oracle", "--data", walled, "--out", "oracle.json").exit_code == 0
    shifted = saved(coco({own.id: f"<b>{answers[at - at % 2].captions[0]}" for at, own in enumerate(answers)}))
    assert "scene_accuracy 100.00" in sgbench("submit", "oracle.json", "--data", walled).output
    entry = leaderboard.submit(shifted, walled, method="Half", supervision="graph")
    assert [own.state for own in leaderboard.verify()] == ["verified"] * 2
    (table,) = leaderboard.board_tables()
    assert (list(table.sections), entry.score) == (["Trained on graphs", "Given the answers"], 50)
    comparison = leaderboard.compare("oracle.json", shifted, walled)
    assert np.sum([own.contribution for own in comparison.groups.values()]) == pytest.approx(50)
    page.goto(leaderboard.build_site().resolve().as_uri())
    assert "tokenizer: none" in page.inner_text("main")
    leaderboard.evaluate(shifted, walled, report="report.html")
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator(".case image").count() == len(answers) and "<b>" in page.locator(".case").first.inner_text()

    entry.result.metrics["METEOR"] = 1.0
    entry.result.save(entry.folder / "result.json")
    assert [own.state for own in leaderboard.verify()] == ["unchecked", "verified"]
    entry.result.metrics["CIDEr"] += 1
    entry.result.save(entry.folder / "result.json")
    assert [own.state for own in leaderboard.verify()] == ["failed", "verified"]
