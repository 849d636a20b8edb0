"""A run's files. Each is one safetensors file, with a JSON record of the run in its header, so loading runs no code."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import nn
from torch.optim import Optimizer

from baselines.model import Learner, Tensors
from sgbase.errors import UserError
from sgbase.files import write_atomic
from sgbase.jsonio import decode_stored

FORMAT = 1
CHECKPOINT = "checkpoint.safetensors"  # weights and the optimiser's state, while a run is unfinished
WEIGHTS = "model.safetensors"

_RECORD = "ovt-sgbench"
_OPTIMIZER = "optimizer/"


class Record(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    model: str
    recipe: str
    seed: int
    settings: dict[str, Any]
    data: dict[str, Any]
    shape: dict[str, Any] = {}  # what the model takes beside its settings, such as its vocabulary
    entities: str | None = None  # the path that a detector's output came from
    step: int = 0  # that have been taken
    compute: list[dict[str, Any]] = []  # seconds of training, for each kind of hardware that took part
    validation: dict[str, float] = {}  # the latest metrics on held-out pairs


def digest(network: nn.Module) -> bytes:
    """A hash of the weights."""
    return hashlib.sha256(b"".join(own.cpu().numpy().tobytes() for own in network.state_dict().values())).digest()


def save(path: Path, record: Record, model: Learner, optimizers: Sequence[Optimizer] = ()) -> None:
    tensors = dict(model.state_dict())
    for place, optimizer in enumerate(optimizers):
        for number, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{_OPTIMIZER}{place}/{number}/{name}": value for name, value in state.items()}
    plain = {name: value.cpu().contiguous() for name, value in tensors.items()}
    write_atomic(path, safetensors.torch.save(plain, {_RECORD: msgspec.json.encode(record).decode()}))


def holds_run(path: Path) -> bool:
    try:
        with safe_open(path, "pt") as file:
            return _RECORD in (file.metadata() or {})
    except SafetensorError:
        return False


def read(path: Path) -> tuple[Record, Tensors]:
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(_RECORD, "").encode()
            if not text:
                raise UserError(f"{path} was not written by `baselines train`")
            return decode_stored(text, Record, path, FORMAT), file.get_tensors()
    except SafetensorError as error:
        raise UserError(f"{path} is not a whole safetensors file ({error})") from error


def restore(path: Path, tensors: Tensors, model: Learner, optimizers: Sequence[Optimizer] = ()) -> None:
    """Load what `read` gave."""
    try:
        model.load_state_dict({name: value for name, value in tensors.items() if not name.startswith(_OPTIMIZER)})
    except RuntimeError as error:
        raise UserError(f"{path} holds the weights of another model: {' '.join(str(error).split())[:300]}") from error
    for place, optimizer in enumerate(optimizers):
        saved = optimizer.state_dict()
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        for key, value in tensors.items():
            if key.startswith(f"{_OPTIMIZER}{place}/"):
                *_, number, name = key.split("/")
                # The fused optimiser needs each state laid out in memory as its parameter is.
                like = parameters[int(number)].detach()
                saved["state"].setdefault(int(number), {})[name] = like.clone().copy_(value) if value.ndim else value
        optimizer.load_state_dict(saved)
