import codecs
import gzip
import json
import random
import shutil
from collections import Counter

import h5py
import numpy as np
import pytest

import vg_tools
from sgbase.errors import UserError
from vg_tools import Options


def edit_listing(folder, change):
    path = folder / "image_data.json"
    images = json.loads(path.read_text())
    path.write_text(json.dumps(change(images) or images))


def edit_column(folder, name, change):
    with h5py.File(folder / "mini_VG-SGG.h5", "r+") as file:
        values = change(file[name][:])
        del file[name]
        file[name] = values


def with_value(row, value):
    def change(values):
        values = values.astype(type(value))
        values[row] = value
        return values

    return change


def test_equals_the_reference_loader(mini, shared_data):
    expected = json.loads((shared_data / "golden/truth_first50.json").read_text())
    found = [
        {"id": g.id, "boxes": g.boxes.tolist(), "labels": g.labels.tolist(), "relations": g.relations.tolist()}
        for g in mini.split("test").take(range(50))
    ]
    assert found == expected
    assert (len(mini.split("test")), len(mini.unrelated["test"])) == (751, 249)


def test_shipped_vocabulary_is_the_official_one(shared_data):
    dicts = json.loads((shared_data / "vg150-meta/VG-SGG-dicts.json").read_text())
    assert dict(enumerate(vg_tools.vg150().objects, 1)) == {int(k): v for k, v in dicts["idx_to_label"].items()}
    assert dict(enumerate(vg_tools.vg150().predicates, 1)) == {int(k): v for k, v in dicts["idx_to_predicate"].items()}


def test_val_is_the_first_train_images_that_have_relations(mini, mini_copy):
    edit_column(mini_copy, "split", lambda split: np.where(np.arange(len(split)) < 700, 0, 2))
    dataset = vg_tools.load(mini_copy, Options(val_size=100))
    ids = {name: graphs.ids for name, graphs in dataset.splits.items()}
    assert len(ids["val"]) == 100
    assert ids["val"] + ids["train"] + ids["test"] == mini.split("test").ids

    def triplets(split):
        return [(g.labels[s], g.labels[o], p) for g in dataset.split(split) for s, o, p in g.relations]

    assert set(map(tuple, dataset.zero_shot_triplets())) == set(triplets("test")) - set(triplets("train"))
    counts = Counter(predicate for _, _, predicate in triplets("train"))
    assert dataset.predicate_counts().tolist() == [counts[number] for number in range(1, 51)]
    head, body, tail = ([counts[number] for number in ids] for ids in dataset.predicate_groups().values())
    assert head + body + tail == sorted(dataset.predicate_counts(), reverse=True)
    assert "--val-size" in vg_tools.load(mini_copy).notes[0]


def test_a_listing_as_people_have_it_reads_the_same(mini, mini_copy):
    path = mini_copy / "image_data.json"
    images = [
        {"image_id": str(image["image_id"]), "width": float(image["width"]), "height": image["height"], "url": None}
        for image in json.loads(path.read_text())
    ]
    for corrupt in (1592, 1722, 4616, 4617):
        images.insert(corrupt % 900, {"image_id": corrupt, "width": 800, "height": 600})
    path.unlink()
    path.with_suffix(".json.gz").write_bytes(gzip.compress(codecs.BOM_UTF8 + json.dumps(images).encode()))
    edit_column(mini_copy, "img_to_first_rel", lambda rows: np.where(rows < 0, -7, rows))
    assert vg_tools.load(mini_copy).fingerprint("test") == mini.fingerprint("test")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda images: images[1:], "do not line up.*1,000 rows, and 999 images"),
        (lambda images: [*images, {"image_id": 5, "width": 9, "height": 9}], "do not line up.*image 5 has no row"),
        (lambda images: images[::-1], r"do not line up.*first image \d+.*original order"),
        (lambda images: random.Random(0).shuffle(images), "do not line up"),
        (lambda images: images[1].update(image_id=2339172), "image 2339172 is listed more than once"),
        (lambda images: images[1].update(width=0), "width"),
    ],
)
def test_a_listing_that_does_not_fit_is_refused(mini_copy, change, message):
    edit_listing(mini_copy, change)
    with pytest.raises(UserError, match=message):
        vg_tools.load(mini_copy)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("labels", with_value(0, 151), "image 2339172: object 0 has a class outside 1 to 150"),
        ("predicates", with_value(1, 0), "image 2339172: relation 1 has a predicate outside"),
        ("relationships", with_value(0, 5000), "image 2339172: the subject of relation 0 is not in the image"),
        ("img_to_last_box", with_value(0, 10**6), "image 2339172: rows 0 to 1000000"),
        ("boxes_1024", with_value(0, float("nan")), "not a 32-bit whole number"),
        ("split", lambda values: values[1:], "differ in length"),
    ],
)
def test_damaged_columns_are_named(mini_copy, name, change, message):
    edit_column(mini_copy, name, change)
    with pytest.raises(UserError, match=message):
        vg_tools.load(mini_copy)


def test_a_cut_off_file_is_named(mini_copy):
    path = mini_copy / "mini_VG-SGG.h5"
    path.write_bytes(path.read_bytes()[:200_000])
    with pytest.raises(UserError, match="cut off or damaged"):
        vg_tools.load(mini_copy)


def test_two_graph_files_need_a_choice(mini, mini_copy):
    other = shutil.copy(mini_copy / "mini_VG-SGG.h5", mini_copy / "VG-SGG-with-attri.h5")
    with pytest.raises(UserError, match="give the path of one"):
        vg_tools.load(mini_copy)
    assert vg_tools.load(other).fingerprint("test") == mini.fingerprint("test")


def test_photos_expose_a_wrong_size_and_mend_it(mini, mini_copy):
    assert not mini.notes
    photographed = next(graph for graph in mini.split("test") if mini.photo(graph))
    edit_listing(
        mini_copy, lambda images: [i | {"width": 640} if i["image_id"] == photographed.id else i for i in images]
    )
    wrong = vg_tools.load(mini_copy)
    assert wrong.fingerprint("test") != mini.fingerprint("test")
    assert f"image {photographed.id} is {photographed.size[0]}x" in wrong.notes[0]
    assert vg_tools.load(mini_copy, Options(fix_sizes=True)).fingerprint("test") == mini.fingerprint("test")
