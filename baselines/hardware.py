"""Choosing the device, the number format and the processes."""

import ctypes
import logging
import os
import platform
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment
from torch.nn.attention import SDPBackend, sdpa_kernel

from baselines.settings import DEVICES
from sgbase.errors import UserError
from sgbase.threads import usable_cores

_MAX_READERS = 16
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def choose_device(wanted: str) -> str:
    if wanted not in DEVICES:
        raise UserError(f"unknown device {wanted!r}: choose one of {', '.join(DEVICES)}")
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(name for name, found in present.items() if found)
    if not present[wanted]:
        raise UserError(f"torch finds no {wanted} device. Leave out --device to use the best one that there is")
    return wanted


@cache
def choose_precision(wanted: str, device: str) -> str:
    """`auto` is bfloat16 where the hardware computes in it. Where it is emulated, it is slower than float32."""
    if wanted != "auto":
        return wanted
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        native = device == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bfloat16" if native else "float32"


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    """Fabric's own mixed precision would also round a model's inputs, such as boxes."""
    return torch.autocast(device.type, torch.bfloat16, enabled=choose_precision(precision, device.type) == "bfloat16")


def describe_arithmetic(device: torch.device) -> str:
    """What, beside its weights, decides the results of a frozen network."""
    return f"{choose_precision('auto', device.type)} on {device.type}"


def describe_device(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    threads = torch.get_num_threads()
    return f"{name} (mps)" if device == "mps" else f"{name}, {threads} thread{'s' * (threads > 1)}"


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system, only to fault the pages in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 1 << 30)


def fastest_attention(device: str) -> AbstractContextManager[None]:
    """On a CPU, and with as few items as our models have, plain matrix products beat the flash kernel."""
    return sdpa_kernel(SDPBackend.MATH) if device == "cpu" else nullcontext()


def reading_processes(fabric: Fabric) -> int:
    """A GPU's share of the cores, less one for its own process. Other devices are slow enough for a thread."""
    if fabric.device.type != "cuda":
        return 0
    sharing = int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # under Slurm, each task has its own cores
    return min(max(usable_cores() // sharing - 1, 0), _MAX_READERS)


def start_fabric(device: str) -> Fabric:
    """One process, or this one's share of those that `torchrun` or `srun` started."""
    variables = os.environ
    if "TORCHELASTIC_RUN_ID" in variables:
        processes = int(variables["WORLD_SIZE"])
        nodes = processes // int(variables["LOCAL_WORLD_SIZE"])
    else:
        processes, nodes = (int(variables.get(f"SLURM_STEP_NUM_{name}", 1)) for name in ("TASKS", "NODES"))
    logging.getLogger("lightning_fabric.utilities.rank_zero").setLevel(logging.WARNING)
    fabric = Fabric(
        accelerator=device,
        strategy="ddp" if processes > 1 else "auto",
        devices=processes // nodes,
        num_nodes=nodes,
        # A lone process inside a larger Slurm job must not take that job's size for its own.
        plugins=None if processes > 1 else [LightningEnvironment()],
    )
    fabric.launch()
    return fabric
