import json
import math
import random
import string
from collections import Counter

import pytest

import vg_tools
from sgbase.errors import UserError
from vg_tools import Options
from vg_tools.readers.merging import read_aliases
from vg_tools.vocabulary import vg150_aliases


def spelled(name, aliases):
    plain = "".join(letter for letter in name.strip().lower() if letter not in string.punctuation)
    return aliases.get(plain, plain)


def likeness(a, b):
    """'box' for all but equal boxes, 'thing' for one named thing boxed twice, else None."""
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = a["box"], b["box"]
    shared = max(min(ax2, bx2) - max(ax1, bx1), 0) * max(min(ay2, by2) - max(ay1, by1), 0)
    around = (min(ax1, bx1), min(ay1, by1), max(ax2, bx2), max(ay2, by2))
    overlap = shared / ((around[2] - around[0]) * (around[3] - around[1]))
    if overlap > 0.9:
        return "box"
    return "thing" if a["names"][0] == b["names"][0] and (overlap > 0.6 or around in (a["box"], b["box"])) else None


def plainly_merged(record, aliases):
    listed = list(record["objects"])
    for row in record["relationships"]:
        for end in (row["subject"], row["object"]):
            if all(end["object_id"] != entry["object_id"] for entry in listed):
                listed.append(end)
    left = [
        {
            "id": entry["object_id"],
            "box": (entry["x"], entry["y"], entry["x"] + entry["w"], entry["y"] + entry["h"]),
            "names": [spelled(name, aliases) for name in entry.get("names") or [entry["name"]]],
        }
        for entry in listed
        if entry["w"] * entry["h"] > record["width"] * record["height"] * 0.002
    ]
    while left:
        group = [entry for entry in left if likeness(left[0], entry)]
        left = [entry for entry in left if not likeness(group[0], entry)]
        sides = list(zip(*(entry["box"] for entry in group), strict=True))
        if all(likeness(group[0], entry) == "box" for entry in group):
            x1, y1, x2, y2 = (sum(side) / len(side) for side in sides)
        else:
            x1, y1, x2, y2 = min(sides[0]), min(sides[1]), max(sides[2]), max(sides[3])
        names = list(dict.fromkeys(name for entry in group for name in entry["names"]))
        yield [entry["id"] for entry in group], (int(x1), int(y1), int(x2 - x1), int(y2 - y1)), names


def plain_pixels(box, width, height):
    scale, corners = 1024 / max(width, height), []
    for start, extent, side in ((box[0], box[2], width), (box[1], box[3], height)):
        start = min(max(math.floor(scale * (start - 1)), 0), 1022)
        extent = min(math.ceil(scale * extent), 1024 - start)
        start = int(start + extent // 2 - extent / 2)
        corners.append([min(max(end / 1024 * max(width, height), 0), side - 1) for end in (start, start + extent)])
    return [corners[0][0], corners[1][0], corners[0][1], corners[1][1]]


def plainly_rebuilt(records, vocabulary):
    """Xu et al.'s steps, one object at a time."""
    nouns, verbs = vg150_aliases()
    merged = [list(plainly_merged(record, nouns)) for record in records]
    counts = Counter(name for image in merged for _, _, names in image for name in names)
    graphs = {}
    for record, image in zip(records, merged, strict=True):
        boxes, labels, places, relations = [], [], {}, []
        for ids, box, names in image:
            if known := [name for name in names if name in vocabulary.objects]:
                places |= dict.fromkeys(ids, len(boxes))
                boxes.append(plain_pixels(box, record["width"], record["height"]))
                labels.append(vocabulary.objects.index(max(known, key=counts.get)) + 1)
        for row in record["relationships"]:
            ends = [places.get(row[end]["object_id"]) for end in ("subject", "object")]
            verb = spelled(row["predicate"], verbs)
            if None not in ends and ends[0] != ends[1] and verb in vocabulary.predicates:
                relations.append([*ends, vocabulary.predicates.index(verb) + 1])
        graphs[record["image_id"]] = (boxes, labels, relations)
    return graphs, counts


def graphs_of(dataset):
    parts = [*dataset.splits.values(), *dataset.unrelated.values()]
    return {g.id: (g.boxes.tolist(), g.labels.tolist(), g.relations.tolist()) for part in parts for g in part}


def write_three_files(folder, records):
    for name, keys in {
        "image_data": ("width", "height"),
        "objects": ("objects",),
        "relationships": ("relationships",),
    }.items():
        entries = [{key: record[key] for key in ("image_id", *keys)} for record in records]
        (folder / f"{name}.json").write_text(json.dumps(entries))


def crowded_record(rng, number):
    """Boxes on a coarse grid with few names, so that many merge."""
    names = ["Man", "trees", "tree.", " dog ", "unicorn"]
    objects = [
        {"object_id": place, "names": rng.sample(names, rng.randint(1, 2))}
        | {key: rng.choice([0, 2, 40, 100, 104, 200]) for key in "xywh"}
        for place in range(rng.randint(1, 25))
    ]
    rows = [
        {"subject": rng.choice(objects), "object": rng.choice(objects), "predicate": rng.choice(["ON", "next to", "x"])}
        for _ in range(rng.randint(0, 12))
    ]
    return {"image_id": number, "width": 333, "height": 250, "objects": objects[2:], "relationships": rows}


@pytest.fixture
def records(shared_data):
    return json.loads((shared_data / "vg-raw/v1.2_hf_style_first20.json").read_text())


@pytest.mark.parametrize("options", [Options(val_size=2), Options(val_size=2, objects=30, predicates=5)])
def test_real_records_equal_a_plain_rebuild(records, tmp_path, options):
    write_three_files(tmp_path, records)
    dataset = vg_tools.load(tmp_path, options)
    expected, counts = plainly_rebuilt(records, dataset.vocabulary)
    assert graphs_of(dataset) == expected
    assert dataset.split("test").ids == [record["image_id"] for record in records[14:]]
    assert dataset.name == ("vg-30-5" if options.objects else "vg150-rebuilt")
    assert dataset.departures_from_vg150()
    if options.objects:
        assert list(dataset.vocabulary.objects) == sorted(dataset.vocabulary.objects)
        assert sorted(map(counts.get, dataset.vocabulary.objects)) == sorted(counts.values())[-30:]


def test_crowded_images_equal_a_plain_rebuild(tmp_path):
    rng = random.Random(0)
    records = [crowded_record(rng, number) for number in range(1500, 1800)]
    write_three_files(tmp_path, records)
    sound = [record for record in records if record["image_id"] not in (1592, 1722)]
    assert graphs_of(vg_tools.load(tmp_path)) == plainly_rebuilt(sound, vg_tools.vg150())[0]


def test_release_1_4_with_unequal_files_and_an_entry_without_an_id(shared_data, tmp_path):
    objects, relations = (
        json.loads((shared_data / "vg-raw" / name).read_text())
        for name in ("v1.4_objects_first15.json", "v1.4_relationships_first50.json")
    )
    records = [{"image_id": n, "width": 800, "height": 600, "objects": []} | relations[n - 1] for n in range(1, 51)]
    for record, entry in zip(records, objects, strict=False):
        record["objects"] = entry["objects"]
    write_three_files(tmp_path, records)
    (tmp_path / "objects.json").write_text(json.dumps(objects))
    (tmp_path / "relationships.json").write_text(json.dumps(relations))
    dataset = vg_tools.load(tmp_path)
    assert graphs_of(dataset) == plainly_rebuilt(records, vg_tools.vg150())[0]
    assert "objects.json has no entry for 35 of the images" in dataset.notes[0]
    (tmp_path / "relationships.json").write_text(json.dumps(relations[::-1]))
    with pytest.raises(UserError, match="entry 0 has no image_id"):
        vg_tools.load(tmp_path)


@pytest.mark.parametrize(("kind", "file"), [(0, "object_alias.txt"), (1, "predicate_alias.txt")])
def test_shipped_aliases_choose_the_same_classes_as_the_full_lists(shared_data, kind, file):
    full, shipped = read_aliases(shared_data / "vg150-meta" / file), vg150_aliases()[kind]
    names = set((vg_tools.vg150().objects, vg_tools.vg150().predicates)[kind])
    for term in {*full, *shipped, *names}:
        assert {full.get(term, term)} & names == {shipped.get(term, term)} & names, term


def test_an_alias_file_beside_the_data_is_used(records, tmp_path):
    write_three_files(tmp_path, records)
    (tmp_path / "object_alias.txt").write_bytes("\ufeffzebra, building\r\n\r\n".encode())
    counts = vg_tools.summarise(vg_tools.load(tmp_path)).object_counts
    assert counts["building"] == 0 < counts["zebra"]


def test_a_broken_record_names_its_image(records, tmp_path):
    del records[3]["objects"][0]["w"]
    write_three_files(tmp_path, records)
    with pytest.raises(UserError, match=r"objects.json: image 4: .*`w`"):
        vg_tools.load(tmp_path)
