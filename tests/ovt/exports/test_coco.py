"""The scene-graph export: its files as `pycocotools` and `sgbench` read them, and its predicates against pixels."""

import json
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import ovt
import vg_tools
from ovt.engines import open_engine
from ovt.exports.relations import PREDICATES, scene_relations
from ovt.rays.camera import EYE, FOCAL, RIGHT, view_row
from ovt.scene import FRAME


@pytest.fixture(scope="module")
def exported(rendered, tmp_path_factory):
    return ovt.export_coco(rendered, tmp_path_factory.mktemp("coco") / "shapes", quiet=True)


@pytest.fixture(scope="module")
def scenes():
    recipes = (ovt.Recipe(), ovt.PRESETS["v1-hard"].recipe, ovt.Recipe(camera_jitter=2, camera_orbit=180))
    pairs = [pair for recipe in recipes for pair in ovt.sample_pairs(recipe, count=150)]
    return [scene for pair in pairs for scene in (pair.before, pair.after)]


def related(scenes, *predicates):
    found = [(scene, *relation) for scene in scenes for relation in scene_relations(scene) if relation[2] in predicates]
    assert {row[3] for row in found} == set(predicates)
    return found


def test_files_hold_each_image_with_its_boxes_and_relations(exported, rendered):
    scenes = {s.image: s for name in ("train", "test") for p in ovt.Split(rendered, name) for s in (p.before, p.after)}
    rel, ids = json.loads((exported / "rel.json").read_text()), []
    for name in ("train", "val", "test"):
        coco = COCO(exported / f"{name}.json")
        ids += coco.imgs
        for number, image in coco.imgs.items():
            scene = scenes.pop(image["file_name"])
            assert (exported / "images" / scene.image).read_bytes() == (rendered / scene.image).read_bytes()
            boxes = coco.loadAnns(coco.getAnnIds(number))
            for box, item in zip(boxes, scene.objects, strict=True):
                x, y, width, height = box["bbox"]
                assert (coco.cats[box["category_id"]]["name"], (x, y, x + width, y + height)) == (item.name, item.box)
            assert [(s, o, rel["rel_categories"][p]) for s, o, p in rel[name][str(number)]] == scene_relations(scene)
    assert len(set(ids)) == len(ids) and not any(map(scene_relations, scenes.values()))


def test_a_pair_lies_in_one_split_however_many_are_exported(exported, rendered, tmp_path):
    def homes(folder):
        files = {name: json.loads((folder / f"{name}.json").read_text()) for name in ("train", "val", "test")}
        return {image["id"]: (image["pair"], name) for name, file in files.items() for image in file["images"]}

    whole = homes(exported)
    assert Counter(name for _, name in set(whole.values())) == {"train": 76, "val": 4, "test": 20}
    assert all(pair.startswith("test") == (name == "test") for pair, name in whole.values())
    assert homes(ovt.export_coco(rendered, tmp_path / "few", pairs=30, quiet=True)).items() < whole.items()


def test_perfect_detections_score_one_in_pycocotools(exported):
    coco = COCO(exported / "test.json")
    evaluation = COCOeval(coco, coco.loadRes([{**box, "score": 1.0} for box in coco.anns.values()]), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("task", ["predcls", "sgdet"])
def test_perfect_predictions_score_100(task, exported, evaluate):
    dataset = vg_tools.load(exported)
    assert dataset.vocabulary.predicates == PREDICATES and len(dataset.vocabulary.objects) == 48 and not dataset.notes
    # Mean recall counts an absent predicate as 0, and only the largest split is sure to have them all.
    coco, images = COCO(exported / "train.json"), []
    for number, rows in json.loads((exported / "rel.json").read_text())["train"].items():
        images.append({"id": int(number), "relations": [[*row, 1.0] for row in rows]})
        if task == "sgdet":
            boxes = coco.imgToAnns[int(number)]
            images[-1]["boxes"] = [[x, y, x + w, y + h] for x, y, w, h in (box["bbox"] for box in boxes)]
            images[-1].update(labels=[box["category_id"] for box in boxes], scores=[1.0] * len(boxes))
    metrics = evaluate({"format": 1, "task": task, "split": "train", "images": images}, exported)["metrics"]
    assert [metrics[key] for key in ("R@20", "mR@20", "ngR@100")] == pytest.approx([100] * 3)


def test_images_without_a_relation_are_left_out_and_counted(tmp_path, ovt_command):
    plan = ovt.Plan(recipe=ovt.Recipe(patterns=("a",), objects=(2, 2)), pairs=30, engine="analytic", size=(32, 24))
    ovt.render(plan, tmp_path / "ovt", quiet=True)
    result = ovt_command("export", tmp_path / "ovt", "--to", "coco")
    kept = len(list(tmp_path.glob("ovt-coco/images/*/*/*.png")))
    assert kept < 60 and f"no relation: {60 - kept}\n" in result.stderr
    assert sum(map(len, vg_tools.load(tmp_path / "ovt-coco").splits.values())) == kept


def test_relations_are_sparse_uneven_and_one_to_a_pair(scenes):
    counts = Counter()
    for scene in scenes:
        relations = scene_relations(scene)
        assert len({frozenset(row[:2]) for row in relations if row[0] != row[1]}) == len(relations)
        counts.update(row[2] for row in relations)
    assert counts.total() < 0.2 * sum(len(scene.objects) * (len(scene.objects) - 1) for scene in scenes)
    assert len(counts) == len(PREDICATES) and max(counts.values()) > 5 * min(counts.values())


def test_relations_do_not_depend_on_the_order_of_objects(scenes):
    def named(scene):
        return {(scene.objects[s].name, scene.objects[o].name, name) for s, o, name in scene_relations(scene)}

    assert all(named(scene) == named(replace(scene, objects=scene.objects[::-1])) for scene in scenes)


def test_support_follows_the_positions(scenes):
    for scene in scenes:
        expected = {
            (s, o, "on" if high.position[2] - low.position[2] < 1.5 * low.size else "above")
            for s, high in enumerate(scene.objects)
            for o, low in enumerate(scene.objects)
            if high.position[:2] == low.position[:2] and high.position[2] > low.position[2]
        }
        assert {row for row in scene_relations(scene) if row[2] in ("on", "above")} == expected


def test_directions_show_in_the_picture(scenes):
    signs = {"left of": (0, -1), "right of": (0, 1), "in front of": (1, 1), "behind": (1, -1)}
    for scene, subject, other, name in related(scenes, *signs):
        view = np.array(view_row(scene.camera, FRAME))
        offsets = np.array([(*scene.objects[own].position[:2], 0) for own in (subject, other)]) - view[EYE:RIGHT]
        seen = offsets @ view[RIGHT:FOCAL].reshape(3, 3).T
        feet = view[FOCAL] * seen[:, :2] / seen[:, 2:]  # in pixels
        axis, sign = signs[name]
        assert sign * (feet[0][axis] - feet[1][axis]) > (20, 5)[axis]
        assert scene.objects[subject].on == scene.objects[other].on == "ground"


def test_hiding_shows_in_the_masks(scenes):
    with closing(open_engine("analytic", masks=True)) as engine:
        for scene, subject, other, _ in related(scenes, "hiding"):
            outline = engine.draw(replace(scene, objects=(scene.objects[other],))).mask == 1
            assert (engine.draw(scene).mask[outline] == subject + 1).mean() > 0.14
