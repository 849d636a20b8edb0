"""Starting a run, or taking up the one that a folder holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec.structs import asdict

from baselines import checkpoints
from baselines.checkpoints import CHECKPOINT, WEIGHTS, Record
from baselines.model import Learner, Tensors
from baselines.settings import BaseSettings, checked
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


def find_progress(out: Path, wanted: Record, settings: BaseSettings) -> tuple[Record, Tensors]:
    """How far the run in `out` has come, with its tensors. Any other run there is an error."""
    path = next((out / name for name in (WEIGHTS, CHECKPOINT) if (out / name).exists()), None)
    if path is None:
        return wanted, {}
    found, tensors = checkpoints.read(path)
    if found.model != wanted.model:
        raise UserError(f"{out} holds a run of another model, {found.model}. Choose another --out")
    # A setting that is newer than the run had its default there.
    found.settings = asdict(checked(found.settings, type(settings)))
    old, new = (
        {"recipe": own.recipe, "seed": own.seed, **own.settings, **{f"data {k}": v for k, v in own.data.items()}}
        for own in (found, wanted)
    )
    if differences := [f"{name} {old.get(name)}, not {value}" for name, value in new.items() if old.get(name) != value]:
        raise UserError(f"{out} holds a run with {'; '.join(differences)}. Repeat its command, or choose another --out")
    return found, tensors


class Borrowed:
    """A finished stage of another run."""

    def __init__(self, run: Path, stage: str) -> None:
        self._path = run / stage / WEIGHTS
        if not self._path.is_file():
            raise UserError(f"{run} has not trained a {stage}: there is no {self._path}")
        self.record, self._tensors = checkpoints.read(self._path)

    def restore(self, part: Learner, borrower: Record) -> Record:
        """A run's record names one train split, and its held-out examples must stay unseen."""
        for name in ("fingerprint", "held_out"):
            if (theirs := self.record.data.get(name)) != (ours := borrower.data[name]):
                raise UserError(f"{self._path} was trained on other data: its {name} is {theirs}, and not {ours}")
        checkpoints.restore(self._path, self._tensors, part)
        return self.record


def add_compute(record: Record, seconds: float, **hardware: object) -> None:
    entry = next((own for own in record.compute if hardware.items() <= own.items()), None)
    if entry is None:
        record.compute.append(entry := {**hardware, "seconds": 0.0})
    entry["seconds"] = round(entry["seconds"] + seconds, 1)
