"""The export for vision-language models, and whether its prompt states the task that is scored."""

import hashlib
import itertools
import json

import jsonschema
import msgspec
import networkx
import pytest

import ovt
from leaderboard.ovt.answers import parse_text
from ovt.exports.prompt import PROMPT, PROMPT_VERSION, answer_schema
from ovt.ordering import derive_graph


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def exported(rendered, tmp_path_factory):
    return ovt.export_prompts(rendered, tmp_path_factory.mktemp("prompts"), quiet=True)


def answer_as_the_prompt_says(pair):
    """Follows the prompt's sections sentence by sentence, with none of the package's ordering code."""
    before, after = ({item.name: item for item in scene.objects} for scene in (pair.before, pair.after))

    def place(scene, name):
        if name in scene:
            return scene[name].position[:2] if scene[name].on == "ground" else scene[name].on

    names = [name for name in {**before, **after} if place(before, name) != place(after, name)]
    changes = [
        {
            "type": "add" if name not in before else "delete" if name not in after else "move",
            "object": name,
            "from": before[name].on if name in before else "none",
            "to": after[name].on if name in after else "none",
        }
        for name in names
    ]
    graph = networkx.DiGraph()
    for (first, a), (second, b) in itertools.permutations(enumerate(names), 2):
        if place(before, a) == b or place(after, b) == a or (b in after and place(after, b) == place(before, a)):
            graph.add_edge(first, second)
    return {"changes": changes, "order": list(map(list, networkx.transitive_reduction(graph).edges))}


@pytest.mark.parametrize("preset", ["v1", "v1-hard"])
def test_the_prompts_rules_give_the_labels(preset):
    for pair in ovt.sample_pairs(ovt.PRESETS[preset].recipe, count=300):
        assert msgspec.convert(answer_as_the_prompt_says(pair), ovt.Graph).canonical() == pair.graph.canonical()


def test_the_prompts_own_example_is_right():
    before = {"red metal cube": "blue rubber cylinder", "blue rubber cylinder": 1}
    truth = derive_graph(before, {"red metal cube": 2, "green rubber sphere": 1})
    assert parse_text(PROMPT).canonical() == truth.canonical()


def test_an_edit_to_the_prompt_needs_a_new_version():
    digest = hashlib.sha256((PROMPT + json.dumps(answer_schema())).encode()).hexdigest()[:12]
    assert (PROMPT_VERSION, digest) == (1, "e27fff1726a6")


@pytest.mark.parametrize(("pairs", "options"), [(None, []), (25, ["--first", "5"])])
def test_right_replies_score_100(pairs, options, rendered, tmp_path, evaluate):
    out = ovt.export_prompts(rendered, tmp_path / "out", pairs=pairs, quiet=True)
    assert " ".join(["--data DATASET", *options]) + "\n" in (out / "README.md").read_text()
    submission = json.loads((out / "submission.json").read_text())
    for question, pair in zip(lines(out / "questions.jsonl"), ovt.Split(rendered), strict=False):
        assert (out / question["before"]).read_bytes() == (rendered / pair.before.image).read_bytes()
        assert (out / question["after"]).read_bytes() == (rendered / pair.after.image).read_bytes()
        reply = f"Here it is:\n```json\n{json.dumps(answer_as_the_prompt_says(pair))}\n```"
        submission["scenes"].append({"id": question["id"], "text": reply})
    assert evaluate(submission, rendered, *options)["metrics"]["scene_accuracy"] == 100


def test_examples_are_train_pairs_of_every_pattern_and_fit_the_schema(exported, rendered):
    schema = json.loads((exported / "schema.json").read_text())
    train, patterns = {pair.id: pair for pair in ovt.Split(rendered, "train")}, []
    for example in lines(exported / "examples.jsonl"):
        jsonschema.validate(example["answer"], schema)
        pair = train[example["id"]]
        assert parse_text(json.dumps(example["answer"])) == pair.graph
        assert (exported / example["after"]).read_bytes() == (rendered / pair.after.image).read_bytes()
        patterns.append(pair.pattern)
    assert sorted(patterns) == sorted(ovt.Recipe().patterns)


@pytest.mark.parametrize(
    "answer",
    [
        {"changes": []},
        {"changes": [], "order": [[0]]},
        {"changes": [{"type": "add", "object": "ground", "from": "none", "to": "ground"}], "order": []},
        {"changes": [{"type": "add", "object": "red metal cube", "to": "ground"}], "order": []},
    ],
)
def test_the_schema_refuses_malformed_answers(answer):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(answer, answer_schema())


def test_no_test_answer_is_exported(exported):
    assert {key for line in lines(exported / "questions.jsonl") for key in line} == {"id", "before", "after"}
    assert not list(exported.rglob("*mask*"))
    texts = {path.name: path.read_text() for path in exported.rglob("*.*") if path.suffix != ".png"}
    assert {name for name, text in texts.items() if "rubber" in text} == {"prompt.txt", "schema.json", "examples.jsonl"}
    assert "test" not in texts["examples.jsonl"]


def test_a_dataset_of_one_split(tmp_path, ovt_command):
    for split in ("train", "test"):
        ovt.render(ovt.Plan(pairs=5, split=split, engine="analytic", size=(32, 24)), tmp_path / split, quiet=True)
    assert "there is none" in ovt_command("export", tmp_path / "train", "--to", "prompts").stderr
    assert "has 0 train pairs" in ovt_command("export", tmp_path / "test", "--to", "prompts", "--examples", 1).stderr
    assert "no examples" in ovt_command("export", tmp_path / "test", "--to", "prompts").stderr
    assert lines(tmp_path / "test-prompts/examples.jsonl") == []
