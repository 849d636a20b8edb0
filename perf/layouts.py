"""Generated scene graphs and predictions in other code bases' JSON layouts, for timings."""

from pathlib import Path

from leaderboard.scene_graphs.boxes import rescaled, resized
from leaderboard.scene_graphs.foreign.custom import RESIZED
from perf.scene_graphs_inputs import dense_images
from sgbase.jsonio import write_json
from vg_tools import Dataset, SceneGraphs


def write_coco(reltr: Path, sgg_benchmark: Path, data: Dataset) -> None:
    """The test split, in both COCO-style layouts."""
    graphs, names = data.split("test"), data.vocabulary
    images, annotations, relations = [], [], []
    for own in graphs:
        first = len(annotations)
        images.append({"id": own.id, "width": own.size[0], "height": own.size[1]})
        for (x1, y1, x2, y2), label in zip(own.boxes.tolist(), own.labels.tolist(), strict=True):
            box = [x1, y1, x2 - x1, y2 - y1]
            annotations.append({"id": len(annotations), "image_id": own.id, "category_id": label, "bbox": box})
        for s, o, p in own.relations.tolist():
            relations.append({"image_id": own.id, "subject_id": first + s, "object_id": first + o, "predicate_id": p})
    objects, predicates = (
        [{"id": at, "name": name} for at, name in enumerate(own, 1)] for own in (names.objects, names.predicates)
    )
    coco = {"images": images, "annotations": annotations, "categories": objects}
    write_json(reltr / "test.json", coco)
    rows = {own.id: own.relations.tolist() for own in graphs}
    write_json(reltr / "rel.json", {"rel_categories": ["__background__", *names.predicates], "test": rows})
    with_relations = coco | {"rel_categories": predicates, "rel_annotations": relations}
    write_json(sgg_benchmark / "test/_annotations.coco.json", with_relations)


def write_vrd(folder: Path, data: Dataset) -> None:
    images = {}
    for own in data.split("test"):
        rows = zip(own.boxes[:, [1, 3, 0, 2]].tolist(), own.labels.tolist(), strict=True)
        things = [{"bbox": box, "category": label - 1} for box, label in rows]
        images[own.file] = [
            {"subject": things[s], "object": things[o], "predicate": p - 1} for s, o, p in own.relations.tolist()
        ]
    write_json(folder / "annotations_test.json", images)
    write_json(folder / "objects.json", data.vocabulary.objects)
    write_json(folder / "predicates.json", data.vocabulary.predicates)


def write_custom(path: Path, graphs: SceneGraphs, pairs: int) -> None:
    """A `custom_prediction.json`, with every predicate's score."""
    images = {}
    for graph, own in zip(graphs, dense_images(graphs, pairs), strict=True):
        dense = own["pred_rel_scores"].astype(float).round(6)
        fields = {
            "bbox": rescaled(own["bbox"], graph.size, resized(graph.size, *RESIZED)).round(2),
            "bbox_labels": own["pred_labels"],
            "bbox_scores": own["pred_scores"],
            "rel_pairs": own["rel_pair_idxs"],
            "rel_labels": dense[:, 1:].argmax(1) + 1,
            "rel_scores": dense[:, 1:].max(1),
            "rel_all_scores": dense,
        }
        images[graph.file] = {name: values.tolist() for name, values in fields.items()}
    write_json(path, images)
