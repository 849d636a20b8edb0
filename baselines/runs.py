"""Starting a run, or taking up the one that a folder holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from baselines import checkpoints
from baselines.checkpoints import CHECKPOINT, WEIGHTS, Record
from baselines.model import Tensors
from sgbase.errors import UserError


@contextmanager
def locked(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", blocking=False):
            for leftover in out.rglob(".*.safetensors.*.partial"):
                leftover.unlink()
            yield
    except Timeout as error:
        raise UserError(f"another command is training in {out}") from error


def find_progress(out: Path, wanted: Record) -> tuple[Record, Tensors]:
    """How far the run in `out` has come, with its tensors. Any other run there is an error."""
    path = next((out / name for name in (WEIGHTS, CHECKPOINT) if (out / name).exists()), None)
    if path is None:
        return wanted, {}
    found, tensors = checkpoints.read(path)
    if found.model != wanted.model:
        raise UserError(f"{out} holds a run of another model, {found.model}. Choose another --out")
    old, new = (
        {"recipe": own.recipe, "seed": own.seed, **own.settings, **{f"data {k}": v for k, v in own.data.items()}}
        for own in (found, wanted)
    )
    if differences := [f"{name} {old.get(name)}, not {value}" for name, value in new.items() if old.get(name) != value]:
        raise UserError(f"{out} holds a run with {'; '.join(differences)}. Repeat its command, or choose another --out")
    return found, tensors


def add_compute(record: Record, seconds: float, **hardware: object) -> None:
    entry = next((own for own in record.compute if hardware.items() <= own.items()), None)
    if entry is None:
        record.compute.append(entry := {**hardware, "seconds": 0.0})
    entry["seconds"] = round(entry["seconds"] + seconds, 1)
