"""Every image as a scene graph, in the COCO-style layout of RelTR and EGTR."""

import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import msgspec

from ovt.exports.destination import Draft, drafting, write_files
from ovt.exports.relations import MEANINGS, PREDICATES, Relation, scene_relations
from ovt.exports.source import StoredPair, estimated_bytes, open_source, stored_pairs
from ovt.folders import MOMENTS
from ovt.scene import Scene
from ovt.vocabulary import IDENTITIES
from sgbase.errors import UserError
from sgbase.files import StrPath

FORMAT = 1
VAL_EVERY = 20

_CLASSES = {name: number for number, name in enumerate(IDENTITIES, 1)}
_PREDICATES = {name: number for number, name in enumerate(PREDICATES, 1)}
_encode = msgspec.json.encode

_README = """\
# OVT's images as scene graphs

{origin}

`train.json`, `val.json` and `test.json` are COCO files, whose `file_name`s lie under `images/`. Boxes include hidden
parts. `rel.json` lists `[subject, object, predicate]` by split and image id: the first two are places in the image's
annotations, from 0, and the third is a place in `rel_categories`. Val is every {val_every}th pair of the train split.

| Predicate | The subject |
|---|---|
{meanings}

Do not mirror these images in training without swapping `left of` and `right of`.
"""


class _Spool:
    """The members of a JSON array or object, kept on disk until the file around them is written."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._comma = b""

    def add(self, members: list[Any] | dict[int, Any]) -> None:
        self._file.write(self._comma + _encode(members)[1:-1])
        self._comma = b","

    def copy_to(self, file: IO[bytes], name: str, brackets: bytes) -> None:
        file.write(b"," + _encode(name) + b":" + brackets[:1])
        self._file.seek(0)
        shutil.copyfileobj(self._file, file)
        file.write(brackets[1:])


class _Part:
    """One of train, val and test."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        spools = [_Spool(cleanup.enter_context(tempfile.TemporaryFile(dir=folder))) for _ in range(3)]  # noqa: SIM115
        self.images, self.annotations, self.relations = spools
        self.image_count = self.box_count = 0
        self.predicates = Counter(dict.fromkeys(PREDICATES, 0))

    def add(self, image: dict[str, Any], scene: Scene, relations: list[Relation]) -> None:
        boxes = []
        for number, item in enumerate(scene.objects, self.box_count + 1):
            x0, y0, x1, y1 = item.box
            place = {"bbox": (x0, y0, x1 - x0, y1 - y0), "area": (x1 - x0) * (y1 - y0), "iscrowd": 0}
            boxes.append({"id": number, "image_id": image["id"], "category_id": _CLASSES[item.name], **place})
        self.images.add([image])
        self.annotations.add(boxes)
        self.relations.add({image["id"]: [(first, second, _PREDICATES[name]) for first, second, name in relations]})
        self.image_count += 1
        self.box_count += len(boxes)
        self.predicates.update(relation[2] for relation in relations)


def export_coco(
    data: StrPath | None = None, out: StrPath | None = None, *, pairs: int | None = None, quiet: bool = False
) -> Path:
    """Write `train.json`, `val.json`, `test.json`, `rel.json` and `images/`, and return their folder.

    `out` defaults to `<data>-coco`. `pairs` takes only the first pairs, divided 4:1 as by `ovt render`.
    An image with no relation is left out, as in VG150, and counted in `export.json`.
    """
    splits = open_source(data, pairs)
    size = sum(map(estimated_bytes, splits.values()))
    with drafting("coco", FORMAT, splits, out, size=size, quiet=quiet) as draft, ExitStack() as cleanup:
        parts = {name: _Part(draft.folder, cleanup) for name in ("train", "val", "test")}
        for name, split in splits.items():
            for index, pair in enumerate(stored_pairs(split, draft.advance)):
                # By index alone, so that a pair keeps its split and its ids when the dataset grows.
                part = parts["val" if name == "train" and index % VAL_EVERY == 1 else name]
                _add_pair(draft, part, pair, 4 * index + 2 * (name == "test") + 1)
        _write_tables(draft, {name: part for name, part in parts.items() if part.image_count})
    return draft.out


def _add_pair(draft: Draft, part: _Part, pair: StoredPair, first_id: int) -> None:
    width, height = draft.summary.source.size
    files = {}
    for number, moment in enumerate(MOMENTS, first_id):
        scene = getattr(pair.labels, moment)
        if strangers := {item.name for item in scene.objects} - _CLASSES.keys():
            raise UserError(f"{pair.labels.id}: {min(strangers)!r} is no object. `ovt verify` checks the dataset")
        if relations := scene_relations(scene):
            image = {"id": number, "file_name": scene.image, "width": width, "height": height, "pair": pair.labels.id}
            part.add(image, scene, relations)
            files[scene.image] = pair.files[scene.image]
    if files:
        write_files(draft.folder / "images", files)


def _write_tables(draft: Draft, parts: dict[str, _Part]) -> None:
    if not parts:
        raise UserError("no image has two related objects, so there is no scene graph. Render with more --objects")
    info = {"description": "Scene graphs of regenerated OVT images", "version": str(FORMAT)}
    categories = [{"id": number, "name": name, "supercategory": name.split()[-1]} for name, number in _CLASSES.items()]
    with (draft.folder / "rel.json").open("wb") as relations:
        relations.write(_encode({"rel_categories": ["__background__", *PREDICATES]})[:-1])
        for name, part in parts.items():
            part.relations.copy_to(relations, name, b"{}")
            with (draft.folder / f"{name}.json").open("wb") as file:
                file.write(_encode({"info": info, "licenses": [], "categories": categories})[:-1])
                part.images.copy_to(file, "images", b"[]")
                part.annotations.copy_to(file, "annotations", b"[]")
                file.write(b"}\n")
        relations.write(b"}\n")
    _describe(draft, parts)


def _describe(draft: Draft, parts: dict[str, _Part]) -> None:
    summary = draft.summary
    for name, part in parts.items():
        summary.counts[name] = {"images": part.image_count, "boxes": part.box_count, "relations": dict(part.predicates)}
    images = len(MOMENTS) * sum(split.pairs for split in summary.splits.values())
    summary.counts["left_out"] = images - sum(part.image_count for part in parts.values())
    meanings = "\n".join(f"| `{name}` | {meaning} |" for name, meaning in MEANINGS.items())
    text = _README.format(origin=summary.origin(), val_every=VAL_EVERY, meanings=meanings)
    (draft.folder / "README.md").write_text(text, encoding="utf-8")
