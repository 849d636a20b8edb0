"""Running a page's examples in this process. They run as written, but for the size of datasets and of models."""

import os
import re
import shlex
import shutil
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from click.testing import CliRunner
from msgspec.structs import asdict, replace

import ovt
from ovt import cluster, rendering

ROOT = Path(__file__).parents[1]
COMMANDS = {"ovt": "ovt", "sgbench": "leaderboard", "vg-tools": "vg_tools", "baselines": "baselines"}
ELSEWHERE = ("make", ".ci/run", "torchrun", "srun")  # the first two run these tests, and other tests run the launchers

_PAIRS = 30
_TINY = {"steps": 2, "batch": 2, "width": 16, "layers": 1, "sampler_layers": 1, "validations": 0, "examples": 16}
_TINY |= {"namer_steps": 1, "context": False, "short_side": 96, "proposals": 12, "regions": 8, "detections": 8}


def shrink_datasets(monkeypatch):
    def small(real, plan, *arguments, **options):
        return real(replace(plan, pairs=min(plan.pairs, _PAIRS), engine="analytic"), *arguments, **options)

    for module, name in ((rendering, "render"), (cluster, "render_on_slurm")):
        for owner in (ovt, module):
            monkeypatch.setattr(owner, name, partial(small, getattr(module, name)))


def shrink_models(monkeypatch):
    from baselines.catalog import Entry

    def small(entry, recipe, changes, real=Entry.settings):
        settings = real(entry, recipe, changes)
        fewer = {name: value for name, value in _TINY.items() if name in asdict(settings)}
        return replace(settings, **fewer, **({"backbone": "tiny"} if "proposals" in fewer else {}))

    monkeypatch.setattr(Entry, "settings", small)


def run_page(page, names=(), places=()):
    """`names` are what its Python takes as given, and `places` replace paths. Each block has its own runs."""
    text, names = (ROOT / page).read_text(), dict(names)
    for old, new in places:
        text = text.replace(old, new)
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(compile(code, page, "exec"), names)
            continue
        shutil.rmtree("runs", ignore_errors=True)
        for line in re.split(r"\n|&&", code.replace("\\\n", " ")):
            words = [os.path.expandvars(own) for own in shlex.split(line, comments=True)]
            if words and words[0] not in ELSEWHERE:
                done = CliRunner().invoke(
                    resolve_name(f"{COMMANDS[words[0]]}.cli:main"), words[1:], catch_exceptions=False
                )
                assert done.exit_code == 0, f"{line}\n{done.output}"
