"""Where and how a model computes: its device, precision and threads. torch loads only on first use."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import psutil

from ccbuild.errors import InputError

if TYPE_CHECKING:
    import torch

SECONDS_BETWEEN_LOADS = 0.25


def choose_device(name: str | None) -> "torch.device":
    """Return the named device, or else CUDA, MPS or the CPU, whichever works."""
    import torch

    # Cards are counted even where the driver cannot run them.
    cards = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    present = {"cuda": cards, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    available = [kind for kind, count in present.items() if count]
    kind, _, index = (available[0] if name in (None, "auto") else str(name)).lower().partition(":")
    if kind not in available or (index and not (index.isdigit() and int(index) < present[kind])):
        raise InputError(f"There is no device {name!r} on this machine. Use one of: {', '.join(available)}.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def device_name(name: str) -> str:
    """Return a device's name as torch spells it. The CPU's needs no torch."""
    return name if name == "cpu" else str(choose_device(name))


def mixed_precision(device: "torch.device") -> "torch.autocast":
    """Return a context that computes in bfloat16 where the hardware does so faster than in float32."""
    import torch

    return torch.autocast(
        "cuda" if device.type == "cuda" else "cpu", torch.bfloat16, _has_bfloat16(device.type)
    )


@cache
def _has_bfloat16(kind: str) -> bool:
    import torch

    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return kind == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Make torch use `count` threads for what the calling thread computes inside the block."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def using_free_cores(most: int) -> Iterator[Callable[[], None]]:
    """Yield a function, to be called often, that gives torch a thread for each core that others leave free.

    torch's threads wait for each other by spinning, so one that must share its core holds up all of them.
    """
    import torch

    process = psutil.Process()
    cores = process.cpu_affinity() if hasattr(process, "cpu_affinity") else range(psutil.cpu_count())

    def clocks() -> tuple[float, float]:
        """Return the time, and the processor seconds that were idle or ours."""
        idle = sum(core.idle for n, core in enumerate(psutil.cpu_times(percpu=True)) if n in cores)
        return time.monotonic(), idle + time.process_time()

    before = clocks()

    def adapt() -> None:
        nonlocal before
        if time.monotonic() - before[0] >= SECONDS_BETWEEN_LOADS:
            now = clocks()
            free, before = (now[1] - before[1]) / (now[0] - before[0]), now
            torch.set_num_threads(min(max(int(free + 0.25), 1), most))

    with using_threads(most):
        yield adapt
