"""Opening a scene-graph dataset, and dividing it for training."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import vg_tools
from baselines.settings import BaseSettings
from sgbase.errors import UserError
from sgbase.files import StrPath, data_root
from vg_tools import Dataset, SceneGraphs, Vocabulary
from vg_tools.vocabulary import name_key


class Part(NamedTuple):
    """Some of a split's images."""

    split: str
    graphs: SceneGraphs


def open_dataset(data: StrPath | None) -> Dataset:
    return vg_tools.load(data_root() / "vg150" if data is None else data, check_photos=())


def divide(dataset: Dataset, settings: BaseSettings) -> tuple[Part, Part]:
    """The images that validate, and those that train. With no val split, the train split's first ones validate."""
    train = dataset.split("train")
    name = "val" if "val" in dataset.splits else "train"
    count = min(settings.held_out, len(dataset.split("val")) if name == "val" else len(train) // 10)
    training = range(count if name == "train" else 0, len(train))[: settings.examples or None]
    return Part(name, dataset.split(name).take(range(count))), Part("train", train.take(training))


def describe_data(dataset: Dataset, held_out: Part, training: Part) -> dict[str, Any]:
    return {
        "name": dataset.name,
        "fingerprint": dataset.fingerprint("train"),
        "images": len(training.graphs),
        "held_out": len(held_out.graphs),
    }


def check_names(known: Sequence[str], found: Sequence[str], kind: str, model: object, data: object) -> None:
    """A model's classes must be the data's, in the same order."""
    ours, theirs = list(map(name_key, known)), list(map(name_key, found))
    if ours != theirs:
        odd = next(
            (f"class {n} is {a!r}, not {b!r}" for n, (a, b) in enumerate(zip(ours, theirs, strict=False), 1) if a != b),
            "",
        )
        detail = odd if len(ours) == len(theirs) else f"it has {len(ours)}, not {len(theirs)}"
        raise UserError(f"{model} has another vocabulary of {kind} than {data}: {detail}")


def vocabulary_shape(vocabulary: Vocabulary) -> dict[str, Any]:
    return {"objects": list(vocabulary.objects), "predicates": list(vocabulary.predicates)}
