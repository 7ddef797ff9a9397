"""Choose a torch device."""

from typing import TYPE_CHECKING

from ccbuild.errors import InputError

if TYPE_CHECKING:
    import torch


def choose_device(name: str | None) -> "torch.device":
    """Return the named device, or else CUDA, MPS or the CPU, whichever is there."""
    import torch

    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    available = [kind for kind, count in present.items() if count]
    kind, _, index = (available[0] if name in (None, "auto") else str(name)).lower().partition(":")
    if kind not in available or (index and not (index.isdigit() and int(index) < present[kind])):
        raise InputError(f"There is no device {name!r} on this machine. Use one of: {', '.join(available)}.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def device_name(name: str) -> str:
    """Return a device's name as torch spells it. The CPU's needs no torch."""
    return name if name == "cpu" else str(choose_device(name))
