"""Rendering on a Slurm cluster."""

from contextlib import closing
from functools import partial
from pathlib import Path

import msgspec

from ovt.folders import default_root
from ovt.generators import check_feasible
from ovt.manifest import EngineSettings
from ovt.plan import Plan
from ovt.rendering import render
from ovt.running.array import ShardArray
from ovt.running.slurm import Options
from sgbase.files import StrPath


def render_on_slurm(
    plan: Plan, out: StrPath | None = None, *, shards: int, options: Options | None = None, quiet: bool = False
) -> int:
    """Make the pairs of `plan` that `out` lacks as one array job, wait for it, and return their number.

    `options` are sbatch's, such as `{"partition": "cpu", "time": "2:00:00"}`. Shards that are finished, queued or
    running are not submitted again. If any shard ends unfinished, a `UserError` names it and its log.
    """
    root = default_root(plan.recipe.DATASET) if out is None else Path(out)
    array = ShardArray(root, plan.counts, shards, options or {})
    check_feasible(plan.recipe)
    settings = _engine_settings(plan)
    # The shards write the manifest, so that a job that Slurm refuses leaves the folder free for any recipe.
    plan.manifest(array.root, settings)
    work = msgspec.json.encode((plan.recipe, plan.size, settings, plan.counts)).decode()
    return array.run(partial(render, plan, array.root), work, record_bytes=plan.bytes_per_pair(), quiet=quiet)


def _engine_settings(plan: Plan) -> EngineSettings | None:
    """Start the engine once, to check its options. A login node need not have the GPU that the jobs ask for."""
    device = "cpu" if plan.engine == "blender" and plan.device == "gpu" else plan.device
    engine = msgspec.structs.replace(plan, device=device, workers=1).open_engine()
    if engine is None:
        return None
    with closing(engine):
        return engine.settings
