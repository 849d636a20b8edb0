"""The training loop of every model."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from lightning_fabric import Fabric
from lightning_fabric.loggers import TensorBoardLogger

from baselines import checkpoints, runs
from baselines.catalog import find_model
from baselines.checkpoints import CHECKPOINT, WEIGHTS, Record
from baselines.examples import INPUTS, Examples, batch_indices
from baselines.hardware import (
    choose_device,
    choose_precision,
    describe_device,
    fastest_attention,
    keep_freed_memory,
    reading_processes,
    start_fabric,
)
from baselines.images import check_has_images
from baselines.model import Learner, Tensors
from baselines.optimizers import learning_rate, make_optimizers
from baselines.settings import Settings, changed
from leaderboard.ovt.metrics import Counts, count_scene, percentages
from ovt.dataset import Split
from sgbase.console import note, progress_bar
from sgbase.errors import UserError
from sgbase.files import StrPath

CHECKPOINT_SECONDS = 60.0
_LOG_STEPS = 20
_EPOCHS_TO_CACHE = 2  # a shorter run would spend more on writing a cache than it saves


def train(
    model: str,
    data: StrPath | None = None,
    out: StrPath | None = None,
    *,
    recipe: str = "small",
    seed: int = 0,
    device: str = "auto",
    settings: Mapping[str, object] | None = None,
) -> Record:
    """Train on a dataset's train split, into `out` (default `runs/<model>`). Repeating the call resumes it.

    `settings` changes single values of the recipe. Returns the record that is stored with the weights.
    """
    entry = find_model(model)
    if recipe not in entry.recipes:
        raise UserError(f"{model} has no recipe {recipe!r}: choose {' or '.join(entry.recipes)}")
    if not 0 <= seed < 1 << 63:
        raise UserError(f"the seed must be from 0 to 2**63 - 1, not {seed}")
    chosen = changed(entry.recipes[recipe], settings or {})
    out = Path("runs", model) if out is None else Path(out)
    split = Split(data, "train")
    check_has_images(split)
    device = choose_device(device)
    precision = choose_precision(chosen.precision, device)
    fabric = start_fabric(device, precision)
    if chosen.batch % fabric.world_size:
        raise UserError(f"{fabric.world_size} processes cannot share a batch of {chosen.batch}. Use --set batch=N")
    hardware = {"device": describe_device(device), "processes": fabric.world_size, "precision": precision}

    def progress(folder: Path, own: Settings) -> tuple[Record, Tensors]:
        values, source = msgspec.structs.asdict(own), runs.describe_data(split, own)
        return runs.find_progress(folder, Record(model=model, recipe=recipe, seed=seed, settings=values, data=source))

    def finish(folder: Path, learner: Learner, own: Settings, record: Record, tensors: Tensors) -> None:
        if record.step == own.steps:
            checkpoints.restore(folder / WEIGHTS, tensors, learner)
            return
        trainer = Trainer(fabric, learner, own, split, seed)
        if tensors:
            checkpoints.restore(folder / CHECKPOINT, tensors, learner, trainer.optimizers)
        _fit(trainer, record, folder, hardware)

    with runs.locked(out) if fabric.is_global_zero else nullcontext():
        record, tensors = progress(out, chosen)
        if record.step == chosen.steps:
            note(f"{out} is already finished.")
            return record
        torch.manual_seed(seed)
        network = entry.build(chosen)
        for name, part, own in network.earlier_stages():
            if not tensors:  # or else the part is among them
                earlier, weights = progress(out / name, own)
                finish(out / name, part, own, earlier, weights)
                for spent in earlier.compute:
                    runs.add_compute(record, **spent)
            part.requires_grad_(False)
        finish(out, network, chosen, record, tensors)
    return record


class Trainer:
    """A model and its optimiser on their device, with this process's share of each batch."""

    def __init__(self, fabric: Fabric, model: Learner, settings: Settings, split: Split, seed: int) -> None:
        keep_freed_memory()
        self.fabric, self.settings, self._split, self._seed = fabric, settings, split, seed
        self.model: Any = model.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._parameters = [own for own in model.parameters() if own.requires_grad]
        self._forward, *self.optimizers = fabric.setup(model, *make_optimizers(self._parameters, settings))
        self.validating, self.training = runs.divide(split, settings)

    def prepare_data(self, step: int) -> None:
        """Call this once any checkpoint is loaded, as the inputs may depend on frozen weights."""
        self._examples = Examples(self.model, self._split, self.training.stop)
        visits = (self.settings.steps - step) * self.settings.batch
        if self.fabric.is_global_zero and visits >= _EPOCHS_TO_CACHE * len(self.training):
            self._examples.fill_cache(reading_processes(self.fabric))
        self.fabric.barrier()
        self._examples.use_cache()

    def batches(self, steps: range) -> Iterator[Tensors]:
        share = slice(self.fabric.global_rank, None, self.fabric.world_size)
        lists = (batch_indices(self.training, self.settings.batch, self._seed, step)[share] for step in steps)
        with closing(self._examples.batches(lists, reading_processes(self.fabric))) as loaded:
            yield from map(self.fabric.to_device, loaded)

    def step(self, step: int, batch: Tensors) -> dict[str, float]:
        """Learn from one batch. Returns the terms of the loss."""
        sequence = np.random.SeedSequence((self._seed, step, self.fabric.global_rank))
        torch.manual_seed(int(sequence.generate_state(1)[0]))  # for dropout
        with fastest_attention(self.fabric.device.type):
            terms = self.model.loss(self._forward(batch[INPUTS]), batch)
        loss = torch.stack(list(terms.values()))
        self.fabric.backward(loss.sum())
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

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """OVT's metrics on the held-out pairs."""
        self.model.eval()
        own = self.validating[self.fabric.global_rank :: self.fabric.world_size]
        total = np.zeros(len(Counts._fields), np.int64)
        for start in range(0, len(own), self.settings.batch):
            indices = own[start : start + self.settings.batch]
            with self.fabric.autocast():
                outputs = self.model(self._examples.batch(indices)[INPUTS].to(self.fabric.device))
            graphs = self.model.decode({name: value.float().cpu() for name, value in outputs.items()})
            for index, graph in zip(indices, graphs, strict=True):
                total += count_scene(self._split[index].graph, graph)
        self.model.train()
        summed = self.fabric.strategy.all_reduce(torch.from_numpy(total).to(self.fabric.device), reduce_op="sum")
        return percentages(summed.cpu().numpy()[None])


def _fit(trainer: Trainer, record: Record, out: Path, hardware: dict[str, object]) -> None:
    """Take the remaining steps. The first process alone reports and saves."""
    settings, leads = trainer.settings, trainer.fabric.is_global_zero
    steps = range(record.step, settings.steps)
    saved_at = time.perf_counter()
    trainer.prepare_data(record.step)
    # TensorBoard drops what an interrupted run logged past its last checkpoint.
    logger = TensorBoardLogger(out, name="", version="tensorboard", purge_step=record.step + 1)
    with ExitStack() as stack:
        stack.callback(logger.finalize, "")
        advance: Callable[[int], object] = int
        if leads:
            count = sum(own.numel() for own in trainer.model.parameters())
            note(
                f"{count:,} parameters, {len(trainer.training):,} pairs; {hardware['device']}, {hardware['precision']}"
            )
            advance = stack.enter_context(progress_bar("Training", settings.steps, record.step))
        for step, batch in zip(steps, trainer.batches(steps), strict=True):
            terms = trainer.step(step, batch)
            record.step = done = step + 1
            advance(1)
            if done % _LOG_STEPS == 0 or done == settings.steps:
                logger.log_metrics({f"loss/{name}": value for name, value in terms.items()}, done)
            due = done * settings.validations // settings.steps > step * settings.validations // settings.steps
            if due and trainer.validating:
                record.validation = metrics = trainer.validate()
                logger.log_metrics({f"validation/{name}": value for name, value in metrics.items()}, done)
                if leads:
                    scenes, changes = metrics["scene_accuracy"], metrics["unordered_accuracy"]
                    note(f"Step {done:,}: {scenes:.1f}% of held-out scenes and {changes:.1f}% of changes are right")
            now = time.perf_counter()
            if leads and (done == settings.steps or now - saved_at >= CHECKPOINT_SECONDS):
                runs.add_compute(record, now - saved_at, **hardware)
                saved_at = now
                if done < settings.steps:
                    checkpoints.save(out / CHECKPOINT, record, trainer.model, trainer.optimizers)
    if leads:
        checkpoints.save(out / WEIGHTS, record, trainer.model)
        (out / CHECKPOINT).unlink(missing_ok=True)
    trainer.fabric.barrier()
