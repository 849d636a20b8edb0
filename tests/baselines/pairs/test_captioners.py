"""The sequence models, and what all models do on CLEVR-Multi-Change."""

import pytest
import torch

import baselines
import leaderboard
import ovt
from baselines.captioners.model import greedy
from baselines.pairs.images import image_paths, read_pairs
from baselines.pairs.tasks import TASKS
from baselines.pairs.vocabulary import END, PADDING
from ovt.multi_change import parse_caption
from ovt.multi_change.sampling import sample_pair
from perf.plain_captioner import plain_greedy
from sgbase.errors import UserError

CAPTIONERS = ["duda", "m-vam", "mccformers-d", "mccformers-s", "trancenet"]


def build(name, dataset="ovt", **settings):
    torch.manual_seed(0)
    entry = baselines.MODELS[name]
    return entry.build(entry.settings("small", {"width": 32, **settings}), {"dataset": dataset}).eval()


def spoken(task, tokens):
    return task.vocabulary.decode([row for row in tokens.tolist() if row[0] not in (END, PADDING)])


def test_tokens_and_fields_give_back_the_true_answer():
    task = TASKS["ovt"]
    for pair in ovt.sample_pairs(count=150):
        targets = task.targets(pair)
        sentences = task.from_words(spoken(task, targets["words"][0])), task.from_rows(spoken(task, targets["rows"][0]))
        assert [ovt.parse_sentence(own).canonical() for own in sentences] == [pair.graph.canonical()] * 2
    task = TASKS["multi-change"]
    for pair in (sample_pair(ovt.MultiChangeRecipe(), "train", index) for index in range(150)):
        targets = task.targets(pair)
        assert tuple(task.from_words(spoken(task, own)) for own in targets["words"]) == pair.captions
        captions = task.from_rows(spoken(task, targets["rows"][0])), task.from_graph(task.graph(pair))
        assert list(map(parse_caption, captions)) == [tuple(sorted(pair.changes))] * 2


@pytest.mark.parametrize("name", CAPTIONERS)
@torch.no_grad()
def test_cached_batches_decode_as_single_pairs_do_from_scratch(name, pictures):
    """With random weights, and an `END` that is likely enough for some sequences to end and some not."""
    model = build(name)
    memory = model.encode(model.prepare(read_pairs(ovt.Split(pictures), range(8))))[0]
    memory += torch.randn_like(memory) * 10
    bias = [own for own in model.decoder.head if isinstance(own, torch.nn.Linear)][0].bias  # noqa: RUF015
    shape, lengths = (8, model.task.shapes[model.form][1]), set()
    for _ in range(12):
        bias[END] += 0.12
        found = greedy(model.decoder, memory, shape)
        assert found == [plain_greedy(model.decoder, own[None], shape) for own in memory]
        lengths |= set(map(len, found))
    assert len(lengths) > 1


def test_a_sequence_that_never_ends_is_empty(pictures):
    model = build("mccformers-s")
    model.decoder.head[1].bias.data[END] = -1e4
    assert model.answer(model.prepare(read_pairs(ovt.Split(pictures), range(2)))) == ["", ""]


@pytest.mark.parametrize("name", CAPTIONERS[:4])
def test_a_batchs_loss_is_the_mean_of_its_pairs(name, pictures):
    model, split = build(name), ovt.Split(pictures)
    batch = torch.utils.data.default_collate([model.targets(pair) for pair in split[:5]])
    batch["inputs"] = model.prepare(read_pairs(split, range(5)))
    alone = [model(*model.given({key: own[at : at + 1] for key, own in batch.items()})) for at in range(5)]
    for term, value in model(*model.given(batch)).items():
        torch.testing.assert_close(value, sum(own[term] for own in alone) / 5)


def test_patches_know_their_places():
    backbone = build("duda").backbone
    patches = torch.zeros(1, 2, 300, backbone.channels)
    patches[..., 96:128] = baselines.layers.position_waves(backbone.cells, 32)
    torch.testing.assert_close(backbone.places(patches.bfloat16())[0, 0], backbone.cells, atol=0.05, rtol=0)


@pytest.mark.parametrize(("name", "steps"), [("vtgen", 60), ("trancenet", 120), ("mccformers-s", 120)])
def test_a_model_can_overfit_multi_change(name, steps, walled, device):
    settings = {"examples": 2, "held_out": 2, "batch": 2, "steps": steps, "learning_rate": 6e-3, "validations": 1}
    settings |= {"width": 64} | ({} if name == "trancenet" else {"namer_steps": 10, "encoder_layers": 1})
    record = baselines.train(name, walled, "run", device=device, settings=settings)
    assert "change_recall" in record.validation
    assert not any("edge" in own for own in baselines.checkpoints.read("run/model.safetensors")[1])
    answers, split = baselines.predict("run", walled, split="train"), ovt.MultiChangeSplit(walled, "train")
    for pair in split[2:4]:
        assert parse_caption(answers[pair.id]) == tuple(sorted(pair.changes))
    assert baselines.explain(*image_paths(split, 2), "a.png", run="run") == answers[split[2].id]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        assert leaderboard.evaluate("preds.json", walled).metrics["scene_accuracy"] >= 100 * 2 / len(split)


@pytest.mark.parametrize("name", ["vtgen", "trancenet"])
def test_a_blind_model_cannot_tell_pictures_apart(name, pictures):
    images = read_pairs(ovt.Split(pictures), range(2))
    seeing, blind = (build(name, blind=blind) for blind in (False, True))
    assert blind.prepare(images).equal(seeing.prepare(images * 0))
    assert blind.cache_key != seeing.cache_key and not torch.equal(*seeing.prepare(images))


def test_runs_share_a_namer_and_its_cache(pictures, walled, tmp_path):
    settings = {"steps": 20, "batch": 4, "width": 16, "validations": 0}
    baselines.train("vtgen", pictures, "first", settings={**settings, "namer_steps": 2})
    cached = set((tmp_path / "data/cache").iterdir())
    record = baselines.train("duda", pictures, "second", settings=settings, namer="first")
    assert cached and set((tmp_path / "data/cache").iterdir()) == cached
    assert record.settings["namer_steps"] == 2 and not (tmp_path / "second/namer").exists()
    for name, data, namer, message in (
        ("duda", walled, "first", "other data"),
        ("duda", pictures, "second", "has not trained a namer"),
        ("trancenet", pictures, "first", "has no namer"),
    ):
        with pytest.raises(UserError, match=message):
            baselines.train(name, data, "third", settings=settings, namer=namer)


def test_data_that_a_model_cannot_learn_is_refused(walled, tmp_path):
    ovt.render(ovt.Plan(recipe=ovt.Recipe(patterns=("a-c+b-c",)), pairs=2, engine="analytic"), "joins", quiet=True)
    with pytest.raises(UserError, match="has a join"):
        baselines.train("trancenet", "joins", settings={"steps": 1, "batch": 2})
    with pytest.raises(UserError, match="this needs ovt"):
        baselines.train("state-reader", walled)
    with pytest.raises(UserError, match="this needs ovt"):
        baselines.predict("state-reader", walled)
