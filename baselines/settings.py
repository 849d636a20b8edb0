"""What can be set for every model. A recipe is a full set of values, and `--set` changes single ones."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

from sgbase.errors import UserError

DEVICES = ("auto", "cpu", "cuda", "mps")

Count = Annotated[int, Meta(ge=1, le=10**9)]
CountOrZero = Annotated[int, Meta(ge=0, le=10**9)]
Layers = Annotated[int, Meta(ge=1, le=24)]
Width = Annotated[int, Meta(ge=8, le=2048, multiple_of=8)]
Share = Annotated[float, Meta(ge=0, le=1)]
Dropout = Annotated[float, Meta(ge=0, lt=1)]
Weight = Annotated[float, Meta(ge=0, le=1e30)]


class BaseSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    LATE: ClassVar[tuple[str, ...]] = ()  # those that can be changed after training

    examples: CountOrZero = 0  # train on at most this many pairs or photos, or 0 for all
    held_out: CountOrZero = 1000  # validate on at most this many
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


class Settings(BaseSettings, frozen=True, kw_only=True):
    """Of a model that learns by gradient steps."""

    steps: Count
    batch: Annotated[int, Meta(ge=1, le=65_536)]  # examples a step, over all processes
    learning_rate: Weight
    optimizer: Literal["adamw", "muon"] = "adamw"
    warmup: Share = 0.05  # of the steps, over which the rate rises
    decay: bool = True  # whether it then falls in a straight line to zero
    weight_decay: Weight = 0.05
    clip: Weight = 1.0  # the largest norm of the gradient, or 0 for no limit
    validations: CountOrZero = 10  # in the whole run


def check_heads(heads: int, width: int) -> None:
    if width % heads:
        raise UserError(f"{heads} heads cannot share a width of {width}")


def changed[S: BaseSettings](settings: S, changes: Mapping[str, object]) -> S:
    """A checked copy with other values, which may be given as text."""
    values = msgspec.structs.asdict(settings)
    for name, value in changes.items():
        if name not in values:
            raise UserError(f"unknown setting {name!r}: choose from {', '.join(values)}")
        values[name] = value
    return checked(values, type(settings))


def checked[S: BaseSettings](values: Mapping[str, object], kind: type[S]) -> S:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"bad setting: {error}") from error
