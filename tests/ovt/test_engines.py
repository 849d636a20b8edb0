"""Real renders from both engines."""

import re
import sysconfig
import venv
from contextlib import closing

import msgspec
import numpy as np
import pytest

import ovt
from ovt.engines import blender, open_engine
from ovt.engines.filtering import soften
from ovt.engines.window import find_window
from ovt.look import ALBEDOS
from ovt.multi_change.sampling import sample_pair
from ovt.png import encode_png, read_png
from sgbase.errors import UserError

needs_blender = pytest.mark.blender
ENGINES = [pytest.param("blender", marks=needs_blender), "analytic"]
SCENES = [pair.after for pair in ovt.sample_pairs(ovt.Recipe(seed=11), "train", 3)]


def draw(name, scenes, **settings):
    with closing(open_engine(name, device="cpu", **settings)) as engine:
        return [engine.draw(scene) for scene in scenes]


def psnr(errors):
    return 10 * np.log10(255**2 / np.mean(errors))


@pytest.mark.parametrize("size", [(320, 240), (203, 251), (500, 240)])
@pytest.mark.parametrize("engine", ENGINES)
def test_masks_agree_with_boxes_and_visibility(engine, size):
    scenes = [ovt.sample_pair(ovt.Recipe(seed=3), "train", index, size).after for index in range(2)]
    alone = [msgspec.structs.replace(scene, objects=(item,)) for scene in scenes for item in scene.objects]
    pictures = iter(draw(engine, [*scenes, *alone], size=size, masks=True, samples=1, denoise=False))
    for scene, (image, mask) in [(scene, next(pictures)) for scene in scenes]:
        assert (image.shape, mask.shape) == ((size[1], size[0], 3), (size[1], size[0]))
        assert set(np.unique(mask)) == set(range(len(scene.objects) + 1))
        for number, item in enumerate(scene.objects, 1):
            ys, xs = np.nonzero(next(pictures).mask)
            assert item.box == pytest.approx((xs.min(), ys.min(), xs.max() + 1, ys.max() + 1), abs=1)
            assert item.visible == pytest.approx((mask == number).sum() / len(xs), abs=0.03)


@pytest.fixture(scope="module")
def reference():
    return draw("blender", SCENES, samples=128, masks=True)


@needs_blender
@pytest.mark.parametrize(("engine", "whole", "objects"), [("blender", 42, 35), ("analytic", 44, 37)])
def test_default_pictures_are_close_to_a_long_cycles_render(reference, engine, whole, objects):
    errors = np.array(
        [(own.image - long.image.astype(float)) ** 2 for own, long in zip(draw(engine, SCENES), reference, strict=True)]
    )
    assert psnr(errors) > whole
    assert psnr(errors[np.array([long.mask > 0 for long in reference])]) > objects


@needs_blender
def test_both_engines_draw_the_same_walls_and_blender_can_take_them_down():
    scene = sample_pair(ovt.MultiChangeRecipe(seed=11), "train", 1).after
    (long,) = draw("blender", [scene], size=(256, 256), samples=48, masks=True)
    (own,) = draw("analytic", [scene], size=(256, 256), masks=True)
    errors = (own.image - long.image.astype(float)) ** 2
    assert psnr(errors) > 42 and psnr(errors[long.mask > 0]) > 35
    assert (own.mask != long.mask).mean() < 1e-3
    assert [own.image[5, x].argmax() for x in (5, 250)] == list(np.argmax(scene.walls, axis=1))
    first, _, again = draw("blender", [SCENES[0], scene, SCENES[0]], size=(64, 48))
    assert np.array_equal(first.image, again.image)


@needs_blender
@pytest.mark.parametrize("size", [(320, 240), (333, 241), (501, 190)])
def test_the_window_and_its_backdrop_make_the_picture_that_one_render_does(size, monkeypatch):
    windows = [find_window(scene, size) for scene in SCENES]
    assert all((x1 - x0) * (y1 - y0) < 0.75 * size[0] * size[1] for x0, y0, x1, y1 in windows)
    combined = draw("blender", SCENES, size=size)
    monkeypatch.setattr(blender, "find_window", lambda *_: None)
    for own, plain, (x0, y0, x1, y1) in zip(
        combined, draw("blender", SCENES, size=size, masks=True), windows, strict=True
    ):
        assert psnr((own.image - plain.image.astype(float)) ** 2) > 43
        assert plain.mask[y0:y1, x0:x1].sum() == plain.mask.sum()


@needs_blender
def test_a_picture_with_no_window_does_not_depend_on_earlier_windows(monkeypatch):
    monkeypatch.setattr(blender, "find_window", lambda scene, size: None if scene is SCENES[0] else (9, 9, 99, 99))
    first, _, again = draw("blender", [SCENES[0], SCENES[1], SCENES[0]])
    assert np.array_equal(first.image, again.image)


def test_there_is_no_backdrop_where_the_horizon_shows():
    assert find_window(SCENES[0], (320, 480)) is None


@needs_blender
def test_both_engines_put_the_horizon_in_the_same_place():
    pictures = [draw(engine, SCENES[:1], size=(96, 160))[0].image.astype(float) for engine in ("blender", "analytic")]
    assert pictures[0][0].mean() < 60 < pictures[0][50].mean()
    assert np.abs(pictures[0][:50] - pictures[1][:50]).mean() < 1


@pytest.mark.parametrize("engine", ENGINES)
def test_a_picture_does_not_depend_on_what_was_drawn_before(engine, monkeypatch):
    monkeypatch.setattr(blender, "_IMAGES_PER_PROCESS", 3)
    first, _, again, in_new_process = draw(engine, [SCENES[0], SCENES[1], SCENES[0], SCENES[0]])
    assert np.array_equal(first.image, again.image)
    assert np.array_equal(first.image, in_new_process.image)


@pytest.mark.parametrize("engine", ENGINES)
def test_metal_and_rubber_differ_on_every_object(engine):
    def made_of(scene, material):
        names = (
            f"{color} {material} {item.name.split()[2]}" for color, item in zip(ALBEDOS, scene.objects, strict=False)
        )
        objects = [msgspec.structs.replace(item, name=name) for name, item in zip(names, scene.objects, strict=False)]
        return msgspec.structs.replace(scene, objects=tuple(objects))

    pictures = draw(
        engine, [made_of(scene, material) for scene in SCENES for material in ("rubber", "metal")], masks=True
    )
    for rubber, metal in zip(pictures[::2], pictures[1::2], strict=True):
        difference = np.abs(rubber.image.astype(float) - metal.image).max(axis=2)
        for number in range(1, rubber.mask.max() + 1):
            assert np.percentile(difference[rubber.mask == number], 90) > 20


def test_more_samples_converge():
    few, more, many = (draw("analytic", SCENES[:1], samples=count)[0].image.astype(float) for count in (8, 64, 256))
    assert psnr((more - many) ** 2) > psnr((few - many) ** 2) + 5


def test_the_filter_is_a_separable_blur():
    image = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    padded = np.pad(image.astype(float), ((1, 1), (1, 1), (0, 0)), "edge")
    rows = (padded[:-2] + 14 * padded[1:-1] + padded[2:]) / 16
    assert np.abs(soften(image) - (rows[:, :-2] + 14 * rows[:, 1:-1] + rows[:, 2:]) / 16).max() <= 0.5


@pytest.mark.parametrize("shape", [(17, 23, 3), (17, 23)])
def test_pillow_reads_our_png_files(shape, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    (tmp_path / "a.png").write_bytes(encode_png(pixels))
    assert np.array_equal(read_png(tmp_path / "a.png"), pixels)


@needs_blender
def test_a_gpu_is_used_or_refused():
    with closing(open_engine("blender", size=(32, 24))) as engine:
        found = engine.device
        assert engine.draw(SCENES[0]).image.mean() > 50
    if found == "CPU":
        with pytest.raises(UserError, match="no GPU"):
            open_engine("blender", device="gpu")


@pytest.mark.parametrize(
    ("bpy", "message"),
    [
        (None, "there is no .*`ovt install-blender`"),
        ("raise ModuleNotFoundError(name='bpy')", "lacks bpy.*`ovt install-blender`"),
        ("raise ImportError('libXi.so.6: cannot open shared object file')", "libXi.so.6.*apt-get install libx11-6"),
    ],
)
def test_a_missing_blender_or_system_library_says_what_to_do(bpy, message, ovt_command, tmp_path, monkeypatch):
    monkeypatch.setenv("OVT_BLENDER_PYTHON", str(tmp_path / "bin/python"))
    if bpy:
        venv.create(tmp_path)
        (packages,) = tmp_path.glob("lib/*/site-packages")
        (packages / "bpy.py").write_text(bpy)
        (packages / "ours.pth").write_text(sysconfig.get_path("platlib"))
    done = ovt_command("render", "--out", tmp_path / "out")
    assert done.exit_code == 1 and re.search(message, done.stderr)
    assert not (tmp_path / "out").exists()
