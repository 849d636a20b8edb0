"""What a run is to make, and whether a folder can take it."""

from pathlib import Path

import msgspec

import sgbase
from ovt.engines import Engine, check_size, open_engine
from ovt.manifest import MANIFEST, MAX_PAIRS, EngineSettings, Manifest, read_manifest
from ovt.recipe import SPLITS, AnyRecipe, MultiChangeRecipe, Recipe
from ovt.running.runner import dataset_lock
from ovt.scene import Size
from sgbase.errors import UserError
from sgbase.jsonio import write_json
from sgbase.threads import MAX_WORKERS

# Sizes on disk, a little above what default scenes take.
_BYTES_PER_OBJECT = 180
_BYTES_PER_PIXEL = 0.7
_BYTES_PER_NOISY_PIXEL = 2.2
_BLOCK = 4096

_RECIPES_FRAME: Size = (-1, -1)  # stands for `recipe.FRAME`


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `ovt render`. `None` leaves a setting to the engine."""

    recipe: AnyRecipe = Recipe()
    pairs: int = 150  # divided among the splits
    split: str | None = None  # make this part alone
    size: Size = _RECIPES_FRAME
    engine: str = "blender"
    samples: int | None = None
    denoise: bool | None = None
    masks: bool = False
    labels_only: bool = False
    workers: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.size is _RECIPES_FRAME:
            msgspec.structs.force_setattr(self, "size", self.recipe.FRAME)
        check_size(self.size)
        if isinstance(self.recipe, MultiChangeRecipe) and self.size[0] != self.size[1]:
            raise UserError("multi-change images are square, and not {}x{}".format(*self.size))
        if self.split is not None:
            self.recipe.check_split(self.split)
        if not 1 <= self.pairs <= MAX_PAIRS:
            raise UserError(f"pairs must be from 1 to {MAX_PAIRS:,}, not {self.pairs:,}")
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise UserError(f"workers must be from 1 to {MAX_WORKERS:,}, not {self.workers}")
        if not self.counts:
            share = sum(self.recipe.SHARES.values())
            raise UserError(f"{self.pairs} pairs leave none for the {self.split} split, which takes one in {share}")
        if self.labels_only and self.masks:
            raise UserError("masks are images, so --masks cannot go with --labels-only")

    @property
    def counts(self) -> dict[str, int]:
        """The number of pairs in each split that is to be made."""
        sizes = self.recipe.split_sizes(self.pairs)
        return {name: count for name, count in sizes.items() if count and self.split in (None, name)}

    def open_engine(self) -> Engine | None:
        if self.labels_only:
            return None
        return open_engine(
            self.engine,
            size=self.size,
            samples=self.samples,
            denoise=self.denoise,
            masks=self.masks,
            device=self.device,
            workers=self.workers,
        )

    def bytes_per_pair(self) -> int:
        """An estimate of the disk space that one pair takes."""
        labels = 1200 * (1 + isinstance(self.recipe, MultiChangeRecipe)) + _BYTES_PER_OBJECT * sum(self.recipe.objects)
        if self.labels_only:
            return labels
        noisy = self.engine == "blender" and self.denoise is False
        image = self.size[0] * self.size[1] * (_BYTES_PER_NOISY_PIXEL if noisy else _BYTES_PER_PIXEL)
        return labels + 2 * int(image + _BLOCK * (1 + self.masks))

    def manifest(self, root: Path, engine: EngineSettings | None) -> Manifest:
        """The manifest that `root` has once it takes this plan. Refuses a folder that holds anything else."""
        versions = {"ovt-sgbench": sgbase.__version__}
        wanted = Manifest(
            dataset=self.recipe.DATASET,
            recipe=self.recipe,
            size=self.size,
            engine=engine,
            pairs=self.counts,
            versions=versions,
        )
        taken = [split for split in SPLITS if (root / split).exists()]
        if not (root / MANIFEST).exists():
            if taken:
                raise UserError(f"{root} has a {taken[0]} folder and no {MANIFEST}. Choose another --out")
            return wanted
        found = read_manifest(root)
        if found.dataset != wanted.dataset:
            raise UserError(f"{root} holds {found.dataset}, and not {wanted.dataset}. Choose another --out")
        if differences := _differences(found, wanted):
            raise UserError(
                f"{root} holds a dataset made by another recipe ({'; '.join(differences)}). "
                "Choose another --out, or repeat the options that made it"
            )
        counts = {split: max(found.pairs.get(split, 0), self.counts.get(split, 0)) for split in SPLITS}
        return msgspec.structs.replace(found, pairs={split: count for split, count in counts.items() if count})

    def claim(self, root: Path, engine: EngineSettings | None) -> None:
        """Write the manifest. Shards may do this at the same time."""
        with dataset_lock(root, "manifest"):
            for leftover in root.glob(f".{MANIFEST}.*.partial"):
                leftover.unlink()
            write_json(root / MANIFEST, self.manifest(root, engine), indent=2)


def _differences(found: Manifest, wanted: Manifest) -> list[str]:
    old, new = _settings(found), _settings(wanted)
    if old["engine"] != new["engine"]:
        old = {name: value for name, value in old.items() if name not in EngineSettings.__struct_fields__}
    return [f"{name} is {old[name]} there, and {new[name]} here" for name in old if old[name] != new[name]]


def _settings(manifest: Manifest) -> dict[str, object]:
    recipe = msgspec.structs.asdict(manifest.recipe)
    return {
        **{name: ",".join(value) if name == "patterns" else value for name, value in recipe.items()},
        "size": "{}x{}".format(*manifest.size),
        "engine": manifest.engine.name if manifest.engine else "none (labels only)",
        **(msgspec.structs.asdict(manifest.engine) if manifest.engine else {}),
    }
