"""`sgbench evaluate` on OVT files, as people write them."""

import gzip
import json
import shutil
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner

import leaderboard
import ovt
from leaderboard.cli import main
from leaderboard.ovt import score, write_submission
from leaderboard.ovt.answers import parse_text


def sgbench(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def perfect(labels):
    scenes = json.loads(msgspec.json.encode(list(ovt.Split(labels).answers())))
    return {"format": 1, "task": "ovt", "split": "test", "method": "oracle", "scenes": scenes}


@pytest.fixture
def evaluate(labels, tmp_path):
    """Runs the command, and returns its outcome and its JSON result."""

    def run(submission, *options):
        path, out = tmp_path / "preds.json", tmp_path / "result.json"
        path.write_bytes(submission if isinstance(submission, bytes) else json.dumps(submission).encode())
        outcome = sgbench("evaluate", path, "--data", labels, "--json", out, *options)
        return outcome, json.loads(out.read_text()) if out.exists() else None

    return run


def test_the_truth_scores_100(perfect, evaluate, labels):
    outcome, result = evaluate(perfect)
    assert set(result["metrics"].values()) == {100}
    assert (result["fingerprint"], result["notes"]) == (ovt.Split(labels).fingerprint(), [])
    assert "fork-chain" in outcome.stdout


def test_case_spaces_synonyms_and_file_form_change_nothing(perfect, evaluate):
    for scene in perfect["scenes"]:
        scene["id"] = f" {scene['id'].upper()}"
        scene["order"] = [[float(first), str(second)] for first, second in scene["order"]] * 2
        for change in scene["changes"]:
            for field, name in change.items():
                typed = name.replace("gray", "grey").replace(" ", " \u00a0").title() + "\n"
                change[field] = None if name == "none" else typed
    text = b"\xef\xbb\xbf" + json.dumps(perfect, indent=1).replace("\n", "\r\n").encode()
    assert set(evaluate(gzip.compress(text))[1]["metrics"].values()) == {100}


def test_sentences_and_texts_that_do_not_parse_are_wrong_and_counted(perfect, evaluate, labels):
    sentences = [{"id": answer.id, "sentence": ovt.to_sentence(answer.graph)} for answer in ovt.Split(labels).answers()]
    texts = [{"id": scene["id"], "text": f"```json\n{json.dumps(scene)}\n```"} for scene in perfect["scenes"]]
    perfect["scenes"] = sentences[:150] + texts[150:]
    perfect["scenes"][0]["sentence"] = "something moved"
    perfect["scenes"][-1]["text"] = None
    perfect["scenes"][-2]["text"] = "{" * 100_000
    outcome, result = evaluate(perfect)
    assert result["metrics"]["scene_accuracy"] == 99
    assert "297 of 300 sentences and texts parsed" in outcome.stdout


MOVE = '{"type": "Move", "object": "grey metallic ball", "from": "ground", "to": "ground"}'
ANSWER = f'{{"changes": [{MOVE}], "order": []}}'
SENTENCE = "move gray metal sphere ground ground;"


@pytest.mark.parametrize(
    "text",
    [
        ANSWER,
        f"The set {{a, b}} moved:\n```json\n{ANSWER}\n```\nAsk me {{anything}}.",
        f'A draft: {{"changes": []}}. No, rather {ANSWER}',
        f'{{"why": "a {{ brace", "changes": [{MOVE}]}}',
        f'{{"answer": {ANSWER}}}',
        f"Here:\n```\n{SENTENCE}\n```",
        f'"{SENTENCE}"',
    ],
)
def test_a_language_models_text_is_read(text):
    assert parse_text(text) == ovt.parse_sentence(SENTENCE)


@pytest.mark.parametrize(
    "text",
    [ANSWER[:-3], ANSWER.replace("grey", "pink"), ANSWER.replace("[]", "[[0, 1]]"), '{"a":' * 200_000, "`" * 200_001],
    ids=["cut off", "unknown colour", "edge out of range", "deep", "fences"],
)
def test_other_text_does_not_parse(text):
    assert parse_text(text) is None


def test_missing_scenes_count_as_wrong_and_are_reported(perfect, evaluate):
    del perfect["scenes"][30:60]
    outcome, result = evaluate(perfect)
    assert (result["metrics"]["scene_accuracy"], result["metrics"]["unordered_accuracy"]) == (90, 100)
    assert "30 of 300 scenes are missing, from test-000030" in outcome.stdout


def test_first_scores_a_prefix_and_says_so(perfect, evaluate, labels):
    del perfect["scenes"][30:60]
    outcome, result = evaluate(perfect, "--first", 40)
    assert (result["metrics"]["scene_accuracy"], result["protocol"]["first"]) == (75, 40)
    assert result["fingerprint"] == ovt.Split(labels, first=40).fingerprint()
    assert "Only the first 40 of 300" in outcome.stdout


def scene_7(**fields):
    return lambda submission: submission["scenes"][7].update(fields)


def change_of_7(**fields):
    return lambda submission: submission["scenes"][7]["changes"][0].update(fields)


FAULTS = [
    (scene_7(order=[[0, 9]]), ["test-000007", "order[0]"]),
    (scene_7(order=[[-1, 0]]), ["test-000007", "order[0]"]),
    (scene_7(order=[[0, 0.5]]), ["test-000007", "order[0][1]"]),
    (scene_7(order=[[0, float("nan")]]), ["test-000007", "order[0][1]"]),
    (scene_7(order=[[0]]), ["test-000007", "order[0]"]),
    (scene_7(changes=[json.loads(MOVE)] * 2, order=None), ["test-000007", "`order` is missing"]),
    (scene_7(changes=None), ["test-000007", "exactly one of"]),
    (scene_7(sentence=SENTENCE), ["test-000007", "exactly one of"]),
    (scene_7(id="test-000006"), ["test-000006", "repeated"]),
    (scene_7(id="test-000300"), ["test-000300", "unknown `id`"]),
    (scene_7(id="train-000007"), ["train-000007", "unknown `id`"]),
    (scene_7(id=7), ["scenes[7]", "id"]),
    (change_of_7(type="swap"), ["test-000007", "changes[0].type", "swap"]),
    (change_of_7(to="metal red cube"), ["test-000007", "changes[0].to"]),
    (change_of_7(object=3), ["test-000007", "changes[0].object"]),
    (lambda submission: submission["scenes"][7]["changes"][0].pop("from"), ["test-000007", "`from`"]),
    (lambda submission: submission.pop("scenes"), ["`scenes`"]),
    (lambda submission: submission.pop("task"), ["`task`"]),
    (lambda submission: submission.update(format=2), ["`format` is 2"]),
    (lambda submission: submission.update(split="val"), ["unknown split"]),
    (lambda submission: submission.update(dataset="../ovt"), ["`dataset`"]),
    (lambda submission: submission.update(fingerprint="0123456789abcdef"), ["`fingerprint`", "another dataset"]),
]


@pytest.mark.parametrize(("spoil", "words"), FAULTS)
def test_a_bad_submission_gets_one_message_and_no_number(spoil, words, perfect, evaluate):
    spoil(perfect)
    outcome, result = evaluate(perfect)
    assert (outcome.exit_code, outcome.stdout, result, len(outcome.stderr.splitlines())) == (1, "", None, 1)
    assert all(word in outcome.stderr for word in words), outcome.stderr


def test_predictions_for_a_prefix_fit_a_dataset_that_has_grown(labels, tmp_path):
    start = ovt.Split(labels, first=30)
    write_submission(tmp_path / "preds.json", {own.id: own.graph for own in start}, start, "oracle")
    assert "--first" in sgbench("evaluate", tmp_path / "preds.json", "--data", labels).stderr
    result = leaderboard.evaluate(tmp_path / "preds.json", labels, first=30)
    assert result == score({own.id: own.graph for own in start}, start, "oracle")
    assert result.metrics["scene_accuracy"] == 100


def test_chance_is_fitted_on_the_train_split_and_found_by_name(labels, tmp_path, monkeypatch):
    monkeypatch.setenv("SGBENCH_DATA", str(labels.parent))
    sgbench("chance", "--out", tmp_path / "chance.json")
    train = {answer.changes for answer in ovt.Split(labels, "train").answers()}
    scenes = json.loads((tmp_path / "chance.json").read_text())["scenes"]
    assert all(msgspec.convert(scene, ovt.Graph).changes in train for scene in scenes)
    result = leaderboard.evaluate(tmp_path / "chance.json")
    assert result.metrics["scene_accuracy"] < 1 < 30 < result.metrics["type_accuracy"]


def test_a_submission_of_format_1_still_scores_the_same(tmp_path):
    stored = Path(__file__).parents[2] / "ovt" / "format-1"
    shutil.copy(stored / "submission.json", tmp_path)
    result = leaderboard.evaluate(tmp_path / "submission.json", stored)
    assert result.metrics == msgspec.json.decode((stored / "result.json").read_bytes(), type=leaderboard.Result).metrics
