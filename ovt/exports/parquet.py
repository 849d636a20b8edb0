"""Parquet shards with embedded images and a dataset card, which Hugging Face `datasets` opens."""

import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ovt.dataset import Split
from ovt.exports.destination import drafting
from ovt.exports.source import Advance, StoredPair, estimated_bytes, open_source, stored_pairs
from ovt.folders import folder_ranges
from sgbase.files import StrPath

FORMAT = 1

# Readers load a whole row group to reach one row.
_GROUP_ROWS = 100
_GROUP_BYTES = 32 << 20

_POINT = pa.list_(pa.float64())
_IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_CHANGE = pa.struct(dict.fromkeys(("type", "object", "from", "to"), pa.string()))
_CAMERA = pa.struct({"position": _POINT, "target": _POINT, "focal_length": pa.float64(), "sensor_width": pa.float64()})
_LIGHT = pa.struct({"name": pa.string(), "position": _POINT})
_OBJECT = pa.struct(
    {
        "name": pa.string(),
        "on": pa.string(),
        "position": _POINT,
        "rotation": pa.float64(),
        "size": pa.float64(),
        "box": pa.list_(pa.int32()),
        "visible": pa.float64(),
    }
)
_SCENE = pa.struct({"camera": _CAMERA, "lights": pa.list_(_LIGHT), "objects": pa.list_(_OBJECT)})

_CARD = """\
---
pretty_name: OVT, regenerated
tags:
- synthetic
configs:
- config_name: default
  data_files:
{data_files}
---
# OVT, regenerated

Pairs of images of stacked objects. The task is to find the changes between the two, and the order that they need.

{origin}

```python
from datasets import load_dataset

pairs = load_dataset("path/to/this/folder")
```

| Column | What it holds |
|---|---|
| `id` | The split and the index, as a submission names the pair |
| `before`, `after` | The images: a model's only input |
| `changes` | In no order: `type` (add, delete or move), `object`, and what is underneath it `from` and `to` |
| `order` | `[a, b]` says that `changes[a]` must precede `changes[b]`. Edges that follow from others are left out |
| `pattern` | The shape of that graph |
| `before_scene`, `after_scene` | Camera, lights and objects. A `box` is x0, y0, x1, y1 in pixels, hidden parts too |
{masks}
`sgbench evaluate`, from ovt-sgbench, scores predictions against the dataset that this was exported from.
"""
_MASK_ROW = "| `before_mask`, `after_mask` | 0 for the background, and i + 1 for the scene's `objects[i]` |\n"


def export_parquet(
    data: StrPath | None = None, out: StrPath | None = None, *, pairs: int | None = None, quiet: bool = False
) -> Path:
    """Write one row a pair, 1,000 to a shard, and return the folder. PNG files are embedded as they are.

    `out` defaults to `<data>-parquet`. `pairs` takes only the first pairs, divided 4:1 as by `ovt render`.
    """
    splits = open_source(data, pairs)
    masks = any(split.manifest.engine and split.manifest.engine.masks for split in splits.values())
    size = sum(estimated_bytes(split, masks=masks) for split in splits.values())
    with drafting("parquet", FORMAT, splits, out, size=size, quiet=quiet) as draft:
        # `datasets` caches a local folder by its name and its card's header, and never looks at the shards again.
        # With a hash in the header's paths, other data under the same name is not answered from that cache.
        shards = "data-" + hashlib.sha256(msgspec.json.encode(draft.summary)).hexdigest()[:12]
        (draft.folder / shards).mkdir()
        for split in splits.values():
            _write_shards(draft.folder / shards, split, masks, draft.advance)
        data_files = "\n".join(f"  - split: {name}\n    path: {shards}/{name}-*.parquet" for name in splits)
        card = _CARD.format(data_files=data_files, origin=draft.summary.origin(), masks=_MASK_ROW if masks else "")
        (draft.folder / "README.md").write_text(card, encoding="utf-8")
    return draft.out


def _schema(masks: bool) -> pa.Schema:
    images = ["before", "after", *(("before_mask", "after_mask") if masks else ())]
    columns = {
        "id": pa.string(),
        **dict.fromkeys(images, _IMAGE),
        "changes": pa.list_(_CHANGE),
        "order": pa.list_(pa.list_(pa.int32())),
        "pattern": pa.string(),
        "before_scene": _SCENE,
        "after_scene": _SCENE,
    }
    # `datasets` infers the other columns, whose own notation differs between its releases.
    features = {name: {"_type": "Image"} for name in images}
    metadata = {"huggingface": msgspec.json.encode({"info": {"features": features}}), "ovt_format": str(FORMAT)}
    return pa.schema(columns, metadata)


def _write_shards(folder: Path, split: Split, masks: bool, advance: Advance) -> None:
    schema, shards = _schema(masks), folder_ranges(len(split))
    pairs = stored_pairs(split, advance, masks=masks)
    # PNG files do not shrink, and none repeats.
    settings = {"compression": "none", "use_dictionary": False, "write_statistics": ["id"]}
    for number, indices in enumerate(shards):
        path = folder / f"{split.name}-{number:05d}-of-{len(shards):05d}.parquet"
        with pq.ParquetWriter(path, schema, **settings) as writer:
            for rows in _row_groups(itertools.islice(pairs, len(indices))):
                writer.write_table(pa.Table.from_pylist(rows, schema))


def _row_groups(pairs: Iterator[StoredPair]) -> Iterator[list[dict[str, Any]]]:
    rows, size = [], 0
    for pair in pairs:
        rows.append(_row(pair))
        size += sum(map(len, pair.files.values()))
        if len(rows) == _GROUP_ROWS or size >= _GROUP_BYTES:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def _row(pair: StoredPair) -> dict[str, Any]:
    row = msgspec.to_builtins(pair.labels)
    for moment in ("before", "after"):
        scene = row[f"{moment}_scene"] = row[moment]
        for column, path in ((moment, scene["image"]), (f"{moment}_mask", scene.get("mask"))):
            if path in pair.files:
                row[column] = {"bytes": pair.files[path], "path": path}
    return row
