"""What can be set for every model. A recipe is a full set of values, and `--set` changes single ones."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta

from sgbase.errors import UserError

DEVICES = ("auto", "cpu", "cuda", "mps")

Count = Annotated[int, Meta(ge=1, le=10**9)]
CountOrZero = Annotated[int, Meta(ge=0, le=10**9)]
Layers = Annotated[int, Meta(ge=1, le=24)]
Width = Annotated[int, Meta(ge=8, le=2048, multiple_of=8)]
Weight = Annotated[float, Meta(ge=0, le=1e30)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    steps: Count
    batch: Annotated[int, Meta(ge=1, le=65_536)]  # pairs a step, over all processes
    learning_rate: Weight
    optimizer: Literal["adamw", "muon"] = "adamw"
    warmup: Annotated[float, Meta(ge=0, le=1)] = 0.05  # the share of steps over which the rate rises
    decay: bool = True  # whether it then falls in a straight line to zero
    weight_decay: Weight = 0.05
    clip: Weight = 1.0  # the largest norm of the gradient, or 0 for no limit
    examples: CountOrZero = 0  # train on at most this many, or 0 for all
    held_out: CountOrZero = 1000  # the train split's first pairs validate; never more than a tenth of it
    validations: CountOrZero = 10  # in the whole run
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


S = TypeVar("S", bound=Settings)


def changed(settings: S, changes: Mapping[str, object]) -> S:
    """A checked copy with other values, which may be given as text."""
    values = msgspec.structs.asdict(settings)
    for name, value in changes.items():
        if name not in values:
            raise UserError(f"unknown setting {name!r}: choose from {', '.join(values)}")
        values[name] = value
    return checked(values, type(settings))


def checked(values: Mapping[str, object], kind: type[S]) -> S:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"bad setting: {error}") from error
