"""A tiny stand-in for Visual Genome, with photos."""

import json

import h5py
import numpy as np
from PIL import Image, ImageDraw

import vg_tools
from vg_tools import SceneGraph

SIZE = (160, 96)
INKS = {1: "red", 2: "blue", 3: "yellow"}
ABOVE, BESIDE, UNDER = 1, 29, 43  # above, near and under in VG150


def random_graph(number, random, count):
    """Boxes in cells of a grid. Of two in one column, the relation's name follows from the top one's class."""
    cells = random.permutation(8)[:count]
    corners = np.column_stack([cells % 4 * 40 + 2, cells // 4 * 48 + 2]) + random.integers(0, 5, (count, 2))
    boxes, labels = np.hstack([corners, corners + 30]), random.integers(1, 4, count)
    pairs = [(a, b) for a in range(count) for b in range(count) if cells[b] == cells[a] + 4]
    relations = [(a, b, ABOVE) if labels[a] > 1 else (b, a, UNDER) for a, b in pairs]
    relations += [(a, b, BESIDE) for a in range(count) for b in range(count) if cells[b] == cells[a] + 1 == 1]
    return SceneGraph(number, f"{number}.jpg", SIZE, boxes, labels, np.array(relations, int).reshape(-1, 3))


def write_photo(graph, path):
    photo = Image.new("RGB", SIZE, "gray")
    for box, label in zip(graph.boxes.tolist(), graph.labels.tolist(), strict=True):
        ImageDraw.Draw(photo).rectangle(box, INKS[label])
    exif = Image.Exif()
    if graph.id % 8 == 7:
        exif[0x0112] = 6  # to be turned when viewed, which the boxes take no notice of
    photo.convert({5: "L", 6: "CMYK"}.get(graph.id % 8, "RGB")).save(path, quality=95, exif=exif)


def write_genome(folder):
    """24 train, 4 val and 6 test images with relations, and some without, in VG150's HDF5 layout."""
    random = np.random.default_rng(0)
    graphs = [random_graph(number, random, 6) for number in range(10_000, 10_034)]
    graphs += [random_graph(10_034 + count, random, count) for count in (0, 1)]
    table = vg_tools.SceneGraphs.of(graphs)
    (folder / "VG_100K").mkdir()
    for graph in graphs:
        write_photo(graph, folder / "VG_100K" / graph.file)
    scaled = table.boxes * 1024 / max(SIZE)
    with h5py.File(folder / "VG-SGG.h5", "w") as file:
        file["split"] = [1] * 4 + [0] * 24 + [2] * 6 + [0, 0]
        file["boxes_1024"] = (
            np.hstack([scaled[:, :2] + scaled[:, 2:], 2 * (scaled[:, 2:] - scaled[:, :2])]).astype(int) // 2
        )
        file["labels"], file["predicates"] = table.labels[:, None], table.relations[:, 2:]
        file["relationships"] = np.column_stack(table.ends())
        for name, offsets in (("box", table.box_offsets), ("rel", table.relation_offsets)):
            has = np.diff(offsets) > 0
            file[f"img_to_first_{name}"] = np.where(has, offsets[:-1], -1)
            file[f"img_to_last_{name}"] = np.where(has, offsets[1:] - 1, -1)
    names = vg_tools.vg150()
    dicts = {}
    for kind, words in (("label", names.objects), ("predicate", names.predicates)):
        dicts[f"{kind}_to_idx"] = {word: number for number, word in enumerate(words, 1)}
        dicts[f"idx_to_{kind}"] = dict(enumerate(words, 1))
    (folder / "VG-SGG-dicts.json").write_text(json.dumps(dicts))
    images = [{"image_id": graph.id, "width": SIZE[0], "height": SIZE[1]} for graph in graphs]
    (folder / "image_data.json").write_text(json.dumps(images))
