"""The rules that keep labels readable, checked from the records alone by code that shares nothing with the sampler."""

import hashlib
import math
import shutil
from itertools import combinations, permutations

import msgspec
import numpy as np
import pytest

import ovt
from ovt.dataset import open_splits
from ovt.look import EDGE_RADIUS
from ovt.rays.solids import cos_sin
from sgbase.errors import UserError

RECIPES = [ovt.PRESETS[name].recipe for name in ("v1", "v1-hard")]
# The fingerprints of train and test, and a hash of the first 1,000 test records, geometry included. Never change them.
FROZEN = {
    "v1": ("7259b5b391b05132", "f86ca6c7caaa2bff", "e72b03d23b50b530"),
    "v1-mini": ("c5aa692d84382e9d", "7818eed1bdc11ba3", "e72b03d23b50b530"),
    "v1-hard": ("850c4a37104787a4", "3cfab5a6fed29307", "6f0e7fbf42ced5b8"),
}


def axes(camera):
    forward = np.subtract(camera.target, camera.position)
    right = np.cross(forward, (0, 0, 1))
    return np.array([axis / np.linalg.norm(axis) for axis in (right, np.cross(forward, right), forward)])


def project(camera, point):
    x, y, depth = axes(camera) @ np.subtract(point, camera.position)
    return np.array([160 + 350 * x / depth, 120 + 350 * y / depth]), depth


def distance_to(item, points):
    x, y, z = (points - item.position).T
    cos, sin = math.cos(item.rotation), math.sin(item.rotation)
    if item.name.endswith("sphere"):
        return np.sqrt(x * x + y * y + z * z) - item.size / 2
    parts = [x * cos + y * sin, y * cos - x * sin, z] if item.name.endswith("cube") else [np.hypot(x, y), z]
    radius = EDGE_RADIUS * item.size
    return np.linalg.norm(np.maximum(np.abs(parts) - (item.size / 2 - radius), 0), axis=0) - radius


def depth_map(camera, item):
    """By sphere tracing, in a window that reaches well beyond the recorded box."""
    x0, y0, x1, y1 = item.box
    ys, xs = np.mgrid[max(y0 - 4, 0) : min(y1 + 4, 240), max(x0 - 4, 0) : min(x1 + 4, 320)].reshape(2, -1)
    rays = np.stack([(xs - 159.5) / 350, (ys - 119.5) / 350, np.ones(len(xs))], 1) @ axes(camera)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    along = np.zeros(len(xs))
    for _ in range(120):
        along += (gap := distance_to(item, camera.position + rays * along[:, None])).clip(max=5)
    depths = np.full((240, 320), np.inf)
    depths[ys, xs] = np.where(gap < 1e-3, along, np.inf)
    return depths


@pytest.mark.parametrize("recipe", RECIPES)
def test_boxes_and_visibility_equal_an_independent_ray_caster(recipe):
    for pair in ovt.sample_pairs(recipe, "train", 12):
        scene = pair.after
        depths = np.array([depth_map(scene.camera, item) for item in scene.objects])
        for number, item in enumerate(scene.objects):
            ys, xs = np.nonzero(np.isfinite(depths[number]))
            shown = (depths.argmin(axis=0)[ys, xs] == number).sum()
            assert item.box == pytest.approx((xs.min(), ys.min(), xs.max() + 1, ys.max() + 1), abs=1)
            assert item.visible == pytest.approx(shown / len(xs), abs=0.01)
            assert shown >= 197


@pytest.mark.parametrize("recipe", RECIPES)
def test_scenes_keep_the_rules(recipe):
    for pair in ovt.sample_pairs(recipe, "train", 400):
        assert recipe.objects[0] <= len(pair.before.objects) <= recipe.objects[1]
        before, after = ({item.name: item for item in scene.objects} for scene in (pair.before, pair.after))
        spots = {item.position[:2] for item in (*before.values(), *after.values())}
        assert all(math.dist(a, b) >= 1.35 for a, b in combinations(spots, 2))
        for change in pair.changes:
            if change.source == change.target == "ground":
                assert math.dist(before[change.object].position, after[change.object].position) >= 1.8
        for name in before.keys() - {change.object for change in pair.changes}:
            assert (before[name].position, before[name].rotation) == (after[name].position, after[name].rotation)
        assert pair.before.camera != pair.after.camera
        assert pair.before.lights != pair.after.lights
        check_scene(pair.before, before)
        check_scene(pair.after, after)


def check_scene(scene, named):
    assert len(named) == len(scene.objects)
    heights = {}
    for item in scene.objects:
        x, y, z = item.position
        assert item.visible >= 0.5
        assert 0 < item.box[0] < item.box[2] < 320
        assert 0 < item.box[1] < item.box[3] < 240
        assert (x, y, z - 0.9) == pytest.approx((x, y, -0.45) if item.on == "ground" else named[item.on].position)
        heights[x, y] = max(heights.get((x, y), 0), z + 0.45)
    assert max(heights.values()) < 3.61
    tops = {spot: project(scene.camera, (*spot, height)) for spot, height in heights.items()}
    feet = {spot: project(scene.camera, (*spot, 0)) for spot in heights}
    for near, far in permutations(heights, 2):
        (top, depth), (foot, foot_depth) = tops[near], feet[far]
        assert depth > foot_depth or np.abs(top - foot).max() > 0.45 * 350 / depth


@pytest.mark.parametrize("name", ovt.PRESETS)
def test_presets_are_frozen(name, tmp_path):
    """Of `v1`, the test split alone is made: its train split takes over a minute, and starts with `v1-mini`'s."""
    preset, only = ovt.PRESETS[name], "test" if name == "v1" else None
    ovt.render(ovt.Plan(recipe=preset.recipe, pairs=preset.pairs, split=only, labels_only=True), tmp_path, quiet=True)
    found = preset.fingerprints | {split.name: split.fingerprint() for split in open_splits(tmp_path, ovt.Split)}
    geometry = hashlib.sha256((tmp_path / "test/0000/labels.jsonl").read_bytes()).hexdigest()[:16]
    shutil.rmtree(tmp_path)
    assert found == preset.fingerprints
    assert (found["train"], found["test"], geometry) == FROZEN[name]


def test_no_platform_can_round_an_angle_differently():
    """Maths libraries differ by about 1e-16, so it is enough that no angle in use comes near a rounding boundary."""
    for angle in np.arange(-3142, 3143) / 1000:
        for rounded, exact in zip(cos_sin(angle), (math.cos(angle), math.sin(angle)), strict=True):
            assert abs(rounded - exact) < 0.5e-7 - 1e-14


def test_size_only_rescales_the_boxes():
    small, large = (ovt.sample_pair(RECIPES[0], "test", 3, size) for size in ((320, 240), (640, 640)))
    for one, other in zip(small.after.objects, large.after.objects, strict=True):
        assert other.box == pytest.approx(2 * np.array(one.box) + (0, 80, 0, 80), abs=1)
        assert msgspec.structs.replace(other, box=one.box) == one


def test_recipes_that_mean_the_same_give_the_same_pairs():
    typed = ovt.Recipe(patterns=["A-B", "free1"], objects=[6, 8], light_jitter=1, seed=np.int64(0))
    assert ovt.sample_pair(typed, "test", 0) == ovt.sample_pair(ovt.Recipe(patterns=("free1", "chain2")), "test", 0)


@pytest.mark.parametrize("change", [{"seed": 1}, {"camera_jitter": 0.0}, {"light_jitter": 0.5}, {"camera_orbit": 5}])
def test_any_other_recipe_has_other_graphs(change):
    assert ovt.sample_pair(ovt.Recipe(**change), "test", 0).changes != ovt.sample_pair(RECIPES[0], "test", 0).changes


def test_train_and_test_share_no_scene():
    train, test = ({pair.before.objects for pair in ovt.sample_pairs(None, split, 200)} for split in ("train", "test"))
    assert len(train | test) == 400


def test_no_jitter_means_a_still_camera():
    pair = ovt.sample_pair(ovt.Recipe(camera_jitter=0, light_jitter=0), "train", 0)
    assert (pair.before.camera, pair.before.lights) == (pair.after.camera, pair.after.lights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"objects": (30, 30)}, "no room for 30 objects"),
        ({"objects": (1, 1), "patterns": "-".join("abcdefghij")}, "no scenes"),
    ],
)
def test_a_recipe_that_cannot_be_met_says_why_and_writes_nothing(change, message, tmp_path):
    with pytest.raises(UserError, match=message):
        ovt.render(ovt.Plan(recipe=ovt.Recipe(**change), labels_only=True), tmp_path / "out")
    assert not (tmp_path / "out").exists()
