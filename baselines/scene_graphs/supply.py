"""Where entities come from: files that any detector wrote, or our own detector, through a cache of such files."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from baselines.checkpoints import CHECKPOINT, WEIGHTS, digest, holds_run
from baselines.hardware import describe_arithmetic
from baselines.scene_graphs import detr
from baselines.scene_graphs.datasets import Part, check_names
from baselines.scene_graphs.entities import EntityFiles, Kind, write_entities
from baselines.scene_graphs.photos import check_photos, photo_paths
from baselines.trained import Trained
from sgbase.console import note, progress_bar
from sgbase.errors import UserError
from sgbase.files import StrPath, data_root
from sgbase.threads import in_chunks, threaded_map
from vg_tools import Dataset, SceneGraphs
from vg_tools.pixels import read_photo

_IMAGES_PER_FILE = 250
_BATCH = 8
_EXTRACTION = 1  # raise this when extraction gives other values


class FileSupply:
    def __init__(self, path: Path, dataset: Dataset) -> None:
        paths = sorted(path.glob("[!.]*.safetensors")) if path.is_dir() else [path]
        if not paths:
            raise UserError(f"{path} holds neither a detector's run nor entity files (*.safetensors)")
        self._files = EntityFiles(paths, dataset.vocabulary.objects)
        self.detector, self.widths = self._files.detector, self._files.widths
        self.provenance: dict[str, Any] = {"name": self.detector}

    def files(self, parts: Sequence[Part], kinds: Sequence[Kind], device: torch.device) -> EntityFiles:
        for split, graphs in parts:
            for kind in kinds:
                self._files.require(kind, split, graphs)
        return self._files


class DetectorSupply:
    def __init__(self, run: Path, dataset: Dataset) -> None:
        self._run, self._dataset = Trained(run, "cpu"), dataset
        self._run.expect("detector")
        check_names(self._run.record.shape["objects"], dataset.vocabulary.objects, "objects", run, dataset.name)
        self.detector = detector_name(self._run)
        self.widths = {"features": self._run.model.width, "context": detr.WIDTH}
        known = self._run.provenance
        self.provenance = {"name": self.detector, **{key: known[key] for key in known if key != "prediction"}}

    def files(self, parts: Sequence[Part], kinds: Sequence[Kind], device: torch.device) -> EntityFiles:
        """Extract whatever the cache lacks. A file is written whole, so a killed command carries on."""
        folder = data_root() / "cache" / "entities"
        folder.mkdir(parents=True, exist_ok=True)
        self._device = device
        wanted = [
            (split, own, self._paths(folder, Part(split, own), kinds))
            for split, graphs in parts
            for own in map(graphs.take, in_chunks(range(len(graphs)), _IMAGES_PER_FILE))
        ]
        with FileLock(folder / ".lock"):
            jobs = [(split, own, {k: p for k, p in paths.items() if not p.exists()}) for split, own, paths in wanted]
            if jobs := [job for job in jobs if job[2]]:
                check_photos([path for _, own, _ in jobs for path in photo_paths(self._dataset, own)])
                note(f"Caching entities in {folder}, which can be deleted between runs.")
                with progress_bar("Extracting", sum(len(own) for _, own, _ in jobs)) as advance:
                    for split, own, paths in jobs:
                        self._extract(split, own, paths)
                        advance(len(own))
        return EntityFiles((paths[kind] for *_, paths in wanted for kind in kinds), self._dataset.vocabulary.objects)

    def _paths(self, folder: Path, part: Part, kinds: Sequence[Kind]) -> dict[Kind, Path]:
        """Named by all that decides their contents. One pass over a photo gives both kinds of boxes."""
        stats = [(own.st_size, own.st_mtime_ns) for own in map(Path.stat, photo_paths(self._dataset, part.graphs))]
        data = part.split, part.graphs.fingerprint(self._dataset.vocabulary), stats
        key = hashlib.sha256(repr((_EXTRACTION, self.detector, describe_arithmetic(self._device), data)).encode())
        every: tuple[Kind, ...] = ("detected", "true", *kinds)
        return {kind: folder / f"{key.hexdigest()[:32]}-{kind}.safetensors" for kind in every}

    def _extract(self, split: str, graphs: SceneGraphs, paths: dict[Kind, Path]) -> None:
        files, found = photo_paths(self._dataset, graphs), {kind: list[Any]() for kind in paths}
        self._run.move_to(self._device)
        chunks = in_chunks(range(len(graphs)), _BATCH)
        reading = threaded_map(lambda own: [read_photo(files[i], graphs[i]) for i in own], chunks, 2)
        for chunk, photos in zip(chunks, reading, strict=True):
            if "context" in paths:
                found["context"] += map(self._detr.context, photos)
            if paths.keys() - {"context"}:
                with self._run.inferring():
                    detected, true = self._run.model.entities(photos, [graphs[i].boxes for i in chunk])
                found.setdefault("detected", []).extend(detected)
                found.setdefault("true", []).extend(true)
        for kind, path in paths.items():
            images, objects = zip(graphs.ids, found[kind], strict=True), self._dataset.vocabulary.objects
            write_entities(path, images, kind=kind, detector=self.detector, split=split, objects=objects)

    @cached_property
    def _detr(self) -> detr.Detr:
        return detr.Detr(self._device)


Supply = FileSupply | DetectorSupply


def open_supply(source: StrPath, dataset: Dataset) -> Supply:
    path = Path(source)
    if not path.exists():
        raise UserError(
            f"there is no {path}. Run `baselines train detector` on this data, or give --entities a detector's run "
            "or entity files"
        )
    is_run = holds_run(path) if path.is_file() else any((path / name).exists() for name in (WEIGHTS, CHECKPOINT))
    return DetectorSupply(path, dataset) if is_run else FileSupply(path, dataset)


def detector_name(run: Trained) -> str:
    """Differs whenever the weights or the settings do."""
    return "faster-rcnn-" + hashlib.sha256(digest(run.model) + repr(run.settings).encode()).hexdigest()[:16]


def check_detector(run: Trained, name: str, source: object) -> None:
    """A model that reads features is of no use with another detector's."""
    if (known := run.record.shape.get("detector")) and known != name:
        raise UserError(f"{run.path} was trained on the detector {known}, and {source} is from another, {name}")
