"""The training loop of every model."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch
from lightning_fabric import Fabric
from lightning_fabric.loggers import TensorBoardLogger

from baselines import checkpoints, runs
from baselines.catalog import find_model
from baselines.checkpoints import CHECKPOINT, WEIGHTS, Record
from baselines.course import Course, batch_indices
from baselines.hardware import (
    autocast,
    choose_device,
    choose_precision,
    describe_device,
    keep_freed_memory,
    reading_processes,
    start_fabric,
)
from baselines.model import Batch, Learner, Tensors, in_float32
from baselines.optimizers import learning_rate, make_optimizers
from baselines.pairs.settings import NAMER
from baselines.settings import Settings
from sgbase.console import note, progress_bar
from sgbase.errors import UserError
from sgbase.files import StrPath

CHECKPOINT_SECONDS = 60.0
_LOG_STEPS = 20


def train(
    model: str,
    data: StrPath | None = None,
    out: StrPath | None = None,
    *,
    recipe: str = "small",
    seed: int = 0,
    device: str = "auto",
    settings: Mapping[str, object] | None = None,
    entities: StrPath | None = None,
    namer: StrPath | None = None,
) -> Record:
    """Train on a dataset's train split, into `out` (default `runs/<model>`). Repeating the call resumes it.

    `settings` changes single values of the recipe. `entities` is a detector's run, or entity files, for IS-GGT.
    `namer` is a run whose namer is used, in place of a new one. Returns the record that is stored with the weights.
    """
    entry = find_model(model)
    if not 0 <= seed < 1 << 63:
        raise UserError(f"the seed must be from 0 to 2**63 - 1, not {seed}")
    borrowed = None if namer is None else runs.Borrowed(Path(namer), NAMER)
    if borrowed and getattr(entry.settings(recipe, settings or {}), "backbone", None) != NAMER:
        raise UserError(f"{entry.title}'s {recipe} recipe has no namer. Leave out --namer")
    chosen = entry.settings(recipe, {**(settings or {}), **({"namer_steps": borrowed.record.step} if borrowed else {})})
    out = Path("runs", model) if out is None else Path(out)
    fabric = start_fabric(choose_device(device))
    course = entry.open_course(data, chosen, entities)

    def progress(folder: Path, own: Course) -> tuple[_Run, Tensors]:
        values = msgspec.structs.asdict(own.settings)
        wanted = Record(model=model, recipe=recipe, seed=seed, settings=values, data=own.describe(), shape=own.shape)
        record, tensors = runs.find_progress(folder, wanted, own.settings)
        record.entities = own.entities
        return _Run(fabric, own, record, folder), tensors

    with runs.locked(out) if fabric.is_global_zero else nullcontext():
        run, tensors = progress(out, course)
        if run.finished:
            note(f"{out} is already finished.")
            return run.record
        torch.manual_seed(seed)
        network = entry.build(course.settings, course.shape)
        for name, part, own in network.earlier_stages():
            if not tensors:  # or else the part is among them
                if borrowed:
                    record = borrowed.restore(part, run.record)
                else:
                    earlier, weights = progress(out / name, course.under(own))
                    earlier.finish(part, weights)
                    record = earlier.record
                for spent in record.compute:
                    runs.add_compute(run.record, **spent)
            part.requires_grad_(False)
        run.finish(network, tensors)
    return run.record


class Trainer:
    """A learner and its optimisers on their device, with this process's share of each batch."""

    def __init__(self, fabric: Fabric, learner: Learner, settings: Settings, seed: int) -> None:
        if settings.batch % fabric.world_size:
            raise UserError(
                f"{fabric.world_size} processes cannot share a batch of {settings.batch}. Use --set batch=N"
            )
        keep_freed_memory()
        self._fabric, self._learner, self.settings, self._seed = fabric, learner, settings, seed
        learner.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._parameters = [own for own in learner.parameters() if own.requires_grad]
        self._forward, *self.optimizers = fabric.setup(learner, *make_optimizers(self._parameters, settings))

    def batches(self, course: Course, steps: range) -> Iterator[Batch]:
        share, examples = slice(self._fabric.global_rank, None, self._fabric.world_size), course.training
        lists = (batch_indices(examples, self.settings.batch, self._seed, step)[share] for step in steps)
        with closing(course.batches(lists, reading_processes(self._fabric))) as loaded:
            yield from map(self._fabric.to_device, loaded)

    def step(self, step: int, batch: Batch) -> dict[str, float]:
        """Learn from one batch. Returns the terms of the loss."""
        sequence = np.random.SeedSequence((self._seed, step, self._fabric.global_rank))
        torch.manual_seed(int(sequence.generate_state(1)[0]))  # for dropout
        with autocast(self._fabric.device, self.settings.precision):
            outputs = self._forward(*self._learner.given(batch))
        terms = self._learner.loss(in_float32(outputs), batch)
        loss = torch.stack(list(terms.values()))
        self._fabric.backward(loss.sum())
        # Processes share their gradients, so if one has a NaN, all of them stop here.
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, self.settings.clip or torch.inf, foreach=True)
        if not (norm + loss.sum()).isfinite():
            raise UserError(
                f"the loss or its gradient is NaN or infinite at step {step + 1:,}. "
                "Start again in another --out, with a lower --set learning_rate"
            )
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(self.settings, step)
            optimizer.step()
            optimizer.zero_grad()
        return dict(zip(terms, loss.tolist(), strict=True))


@dataclass
class _Run:
    """One stage in its folder. The first process alone reports and saves."""

    fabric: Fabric
    course: Course
    record: Record
    out: Path
    _counted_to: float = field(default=0.0, init=False)

    @property
    def finished(self) -> bool:
        return (self.out / WEIGHTS).exists()

    def finish(self, learner: Learner, tensors: Tensors) -> None:
        """Carry on from `tensors`, which the folder held, if there are any."""
        if self.finished:
            checkpoints.restore(self.out / WEIGHTS, tensors, learner)
            return
        self._counted_to = time.perf_counter()
        settings = self.course.settings
        if not tensors:
            self.course.begin(learner)
        if isinstance(settings, Settings):
            trainer = Trainer(self.fabric, learner, settings, self.record.seed)
            if tensors:
                checkpoints.restore(self.out / CHECKPOINT, tensors, learner, trainer.optimizers)
            self.course.prepare(learner, self.fabric, (settings.steps - self.record.step) * settings.batch)
            self._take_steps(learner, trainer)
        else:
            self.course.prepare(learner.to(self.fabric.device), self.fabric, 0)
            self._validate(learner, "")
        with self._judging(learner):
            self.course.conclude(learner, self.fabric)
        self.fabric.barrier()
        if self.fabric.is_global_zero:
            self._count_time()
            checkpoints.save(self.out / WEIGHTS, self.record, learner)
            (self.out / CHECKPOINT).unlink(missing_ok=True)
        self.fabric.barrier()

    def _take_steps(self, learner: Learner, trainer: Trainer) -> None:
        settings, record, leads = trainer.settings, self.record, self.fabric.is_global_zero
        steps = range(record.step, settings.steps)
        # TensorBoard drops what an interrupted run logged past its last checkpoint.
        logger = TensorBoardLogger(self.out, name="", version="tensorboard", purge_step=record.step + 1)
        with ExitStack() as stack:
            stack.callback(logger.finalize, "")
            advance: Callable[[int], object] = int
            if leads:
                count = sum(own.numel() for own in learner.parameters() if own.requires_grad)
                hardware = "{device}, {precision}".format(**self._hardware)
                note(f"{self.out}: {count:,} parameters, {len(self.course.training):,} examples; {hardware}")
                advance = stack.enter_context(progress_bar("Training", settings.steps, record.step))
            for step, batch in zip(steps, trainer.batches(self.course, steps), strict=True):
                terms = trainer.step(step, batch)
                record.step = done = step + 1
                advance(1)
                if done % _LOG_STEPS == 0 or done == settings.steps:
                    logger.log_metrics({f"loss/{name}": value for name, value in terms.items()}, done)
                if done * settings.validations // settings.steps > step * settings.validations // settings.steps:
                    self._validate(learner, f"Step {done:,}: ")
                    logger.log_metrics({f"validation/{name}": own for name, own in record.validation.items()}, done)
                if leads and done < settings.steps and time.perf_counter() - self._counted_to >= CHECKPOINT_SECONDS:
                    self._count_time()
                    checkpoints.save(self.out / CHECKPOINT, record, learner, trainer.optimizers)

    def _validate(self, learner: Learner, when: str) -> None:
        if self.record.data["held_out"]:
            with self._judging(learner):
                self.record.validation = self.course.validate(learner, self.fabric)
            if self.fabric.is_global_zero:
                note(when + self.course.headline(self.record.validation))

    @contextmanager
    def _judging(self, learner: Learner) -> Iterator[None]:
        learner.eval()
        with torch.no_grad(), autocast(self.fabric.device, self.course.settings.precision):
            yield
        learner.train()

    @property
    def _hardware(self) -> dict[str, object]:
        device = self.fabric.device.type
        precision = choose_precision(self.course.settings.precision, device)
        return {"device": describe_device(device), "processes": self.fabric.world_size, "precision": precision}

    def _count_time(self) -> None:
        before, self._counted_to = self._counted_to, time.perf_counter()
        runs.add_compute(self.record, self._counted_to - before, **self._hardware)
