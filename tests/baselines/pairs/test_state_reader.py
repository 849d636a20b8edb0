import json

import numpy as np
import pytest
from PIL import Image

import baselines
import leaderboard
import ovt
from baselines.state_reader.cells import Sightings
from baselines.state_reader.pairing import likeliest_graph
from ovt.rays.camera import project_points
from ovt.sheet import write_pair
from ovt.vocabulary import IDENTITIES


def sightings(scene, random):
    """What a good network would say of a scene."""
    points = np.array([item.position for item in scene.objects])
    (centre, depth), beneath = project_points(scene.camera, points), project_points(scene.camera, points - (0, 0, 0.9))
    return Sightings(
        found=np.full(len(points), 8.0),
        stacked=np.array([-6.0 if item.on == "ground" else 6.0 for item in scene.objects]),
        centre=random.normal(centre, 0.3),
        beneath=random.normal(beneath[0], 0.5),
        depth=random.normal(depth, 0.1),
        identity=np.array([[0.0 if name == item.name else -12.0 for name in IDENTITIES] for item in scene.objects]),
    )


@pytest.mark.parametrize(("preset", "least"), [("v1", 298), ("v1-hard", 290)])
def test_good_sightings_give_the_true_graph(preset, least):
    random = np.random.default_rng(0)
    right = sum(
        likeliest_graph(sightings(pair.before, random), sightings(pair.after, random)).canonical()
        == pair.graph.canonical()
        for pair in ovt.sample_pairs(ovt.PRESETS[preset].recipe, "train", 300)
    )
    assert right >= least


def test_the_other_view_mends_a_doubtful_name_and_a_faint_object():
    random = np.random.default_rng(0)
    for pair in ovt.sample_pairs(count=15):
        before, after = sightings(pair.before, random), sightings(pair.after, random)
        changed = {change.object for change in pair.changes}
        first, second = [number for number, item in enumerate(pair.after.objects) if item.name not in changed][:2]
        absent = next(name for name in IDENTITIES if name not in str(pair))
        after.identity[first] -= 2
        after.identity[first, IDENTITIES.index(absent)] = -0.2
        after.found[second] = -1
        assert likeliest_graph(before, after).canonical() == pair.graph.canonical()


def test_a_swap_which_no_order_allows_still_gives_its_changes():
    scene = next(
        pair.before for pair in ovt.sample_pairs() if sum(own.on == "ground" for own in pair.before.objects) > 6
    )
    bare = [
        n
        for n, item in enumerate(scene.objects)
        if item.on == "ground" and all(item.name != own.on for own in scene.objects)
    ]
    before, after = (sightings(scene, np.random.default_rng(0)) for _ in range(2))
    after.identity[bare[:2]] = after.identity[bare[1::-1]]
    moves = sorted(ovt.Change("move", scene.objects[number].name, "ground", "ground") for number in bare[:2])
    assert likeliest_graph(before, after) == ovt.Graph(tuple(moves))


@pytest.mark.blender
def test_the_shipped_weights_read_blender_pairs_of_another_seed():
    assert baselines.MODELS["state-reader"].weights.stat().st_size < 10e6
    ovt.render(ovt.Plan(recipe=ovt.Recipe(seed=77), pairs=100, split="test"), "fresh", quiet=True)
    baselines.predict("state-reader", "fresh")
    assert leaderboard.evaluate("preds.json", "fresh").metrics["scene_accuracy"] >= 95


def test_explain_reads_pictures_as_people_save_them(pictures, command):
    split = ovt.Split(pictures)
    pair = next(pair for pair in split if pair.order)
    before, after = (Image.fromarray(split.image(scene)) for scene in (pair.before, pair.after))
    before.convert("RGBA").resize((640, 480), Image.Resampling.BICUBIC).save("before.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    after.rotate(90, expand=True).save("after.jpg", quality=95, exif=exif)
    printed = json.loads(command("explain", "before.png", "after.jpg", "--json").stdout)
    assert len(printed["order"]) == len(pair.order)
    assert baselines.explain("before.png", "after.jpg").canonical() == pair.graph.canonical()
    text = command("explain", "before.png", "after.jpg").stdout
    assert all(change.object in text for change in pair.changes) and "after" in text
    assert Image.open("explanation.png").width > 2 * 320 + 400


def test_explain_answers_any_two_pictures_and_names_what_is_not_one(pictures, command, tmp_path):
    same = pictures / "test/0000/000000_before.png"
    assert command("explain", same, same).stdout == "No change\n"
    Image.new("L", (7, 500)).save("blank.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)).save("noise.png")
    for first, second in (("blank.png", "blank.png"), ("noise.png", same), (same, "blank.png")):
        assert command("explain", first, second).exit_code == 0
    (tmp_path / "cut.png").write_bytes(same.read_bytes()[:9000])
    assert "cut.png: not a whole picture" in command("explain", same, "cut.png").output
    assert "would overwrite" in command("explain", same, "blank.png", "--out", "blank.png").output


def test_a_predicted_cycle_is_drawn_within_the_page():
    graph = next(pair.graph for pair in ovt.sample_pairs() if len(pair.changes) == 4)
    cycle = ovt.Graph(graph.changes, ((0, 1), (1, 2), (2, 0), (2, 3)))
    write_pair("cycle.png", np.zeros((2, 240, 320, 3), np.uint8), cycle, "")
    assert Image.open("cycle.png").width < 1200
