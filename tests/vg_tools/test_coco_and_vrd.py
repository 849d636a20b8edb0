import json
import random

import pytest

import vg_tools
from sgbase.errors import UserError


def coco_of(dataset, seed):
    """The test split in COCO's form, with classes numbered at random and the images' annotations interleaved."""
    rng = random.Random(seed)
    objects, predicates = (
        rng.sample(names, len(names)) for names in (dataset.vocabulary.objects, dataset.vocabulary.predicates)
    )
    images, annotations, relations = [], [], {}
    for graph in dataset.split("test"):
        images.append({"id": graph.id, "width": graph.size[0], "height": graph.size[1], "file_name": graph.file})
        for place, ((x1, y1, x2, y2), label) in enumerate(zip(graph.boxes.tolist(), graph.labels, strict=True)):
            category = objects.index(dataset.vocabulary.objects[label - 1]) + 1
            about = {"id": graph.id * 1000 - place, "image_id": graph.id, "category_id": category}
            annotations.append((place, about | {"bbox": [x1, y1, x2 - x1, y2 - y1]}))
        names = dataset.vocabulary.predicates
        relations[graph.id] = [[s, o, predicates.index(names[p - 1]) + 1] for s, o, p in graph.relations.tolist()]
    coco = {
        "images": images,
        "annotations": [entry for _, entry in sorted(annotations, key=lambda pair: pair[0])],
        "categories": [{"id": number, "name": name} for number, name in enumerate(objects, 1)],
    }
    return coco, predicates, relations


def write_reltr(folder, coco, predicates, relations):
    (folder / "test.json").write_text(json.dumps(coco))
    (folder / "rel.json").write_text(json.dumps({"test": relations, "rel_categories": ["__background__", *predicates]}))


def write_sgg_benchmark(folder, coco, predicates, relations):
    coco["rel_categories"] = [{"id": number, "name": name} for number, name in enumerate(predicates)]
    coco["rel_annotations"] = [
        {"image_id": image, "subject_id": image * 1000 - s, "object_id": image * 1000 - o, "predicate_id": p - 1}
        for image, rows in relations.items()
        for s, o, p in rows
    ]
    (folder / "test").mkdir()
    (folder / "test/_annotations.coco.json").write_text(json.dumps(coco))


@pytest.mark.parametrize("write", [write_reltr, write_sgg_benchmark])
def test_coco_layouts_give_the_same_graphs_as_hdf5(mini, tmp_path, write):
    write(tmp_path, *coco_of(mini, 0))
    dataset = vg_tools.load(tmp_path)
    assert dataset.fingerprint("test") == mini.fingerprint("test")
    assert "renumbered by name" in dataset.notes[0]


@pytest.mark.parametrize("write", [write_reltr, write_sgg_benchmark])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda coco, rows: rows[2339172].append([0, 99, 1]), "image 2339172: .*(not in the image|not its own)"),
        (lambda coco, rows: rows[2339172].append([0, 1, 77]), "image 2339172: class id 7[67]"),
        (lambda coco, rows: coco["images"].pop(0), "image 2339172 has annotations"),
        (lambda coco, rows: coco["annotations"][0].update(bbox=[9, 9, -5, 5]), "image 2339172: box 0 is reversed"),
    ],
)
def test_coco_faults_name_the_image(mini, tmp_path, write, change, message):
    coco, predicates, relations = coco_of(mini, 1)
    change(coco, relations)
    write(tmp_path, coco, predicates, relations)
    with pytest.raises(UserError, match=message):
        vg_tools.load(tmp_path)


def test_vrd_keeps_every_relation_of_the_real_files(shared_data):
    dataset = vg_tools.load(shared_data / "vrd")
    assert {name: len(graphs) for name, graphs in dataset.splits.items()} == {"train": 3780, "test": 955}
    test = dataset.split("test")
    assert (test.relations[:, 0] == test.relations[:, 1]).sum() == 26
    listed = json.loads((shared_data / "vrd/annotations_test.json").read_text())
    for graph in test:
        ends = [
            {"category": label - 1, "bbox": [y1, y2, x1, x2]}
            for label, (x1, y1, x2, y2) in zip(graph.labels.tolist(), graph.boxes.tolist(), strict=True)
        ]
        rows = [{"subject": ends[s], "object": ends[o], "predicate": p - 1} for s, o, p in graph.relations.tolist()]
        assert rows == listed[graph.id]
        assert len(set(map(str, ends))) == len(ends)
