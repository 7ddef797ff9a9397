"""Choose a torch device, and relight NumPy pictures on it. The CPU needs no torch."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ccbuild.errors import InputError
from ccbuild.images.pixels import to_float
from ccbuild.lights.light import Light
from ccbuild.lights.relighting import relight_each

if TYPE_CHECKING:
    import torch

PIXELS_PER_BATCH = 2**26


def choose_device(name: str | None) -> "torch.device":
    """Return the named device, or else CUDA, MPS or the CPU, whichever is there."""
    import torch

    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    available = [kind for kind, count in present.items() if count]
    kind, _, index = (available[0] if name in (None, "auto") else str(name)).lower().partition(":")
    if kind not in available or (index and not (index.isdigit() and int(index) < present[kind])):
        raise InputError(f"There is no device {name!r} on this machine. Use one of: {', '.join(available)}.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def relight_on(
    device: str, image: np.ndarray, source: Light, targets: Sequence[Light], mask: np.ndarray, method: str
) -> Iterator[np.ndarray]:
    """Yield the picture under each target: by `relight_each` on "cpu", and else by `relight_batch`."""
    if device == "cpu":
        yield from relight_each(image, source, targets, mask, method)
        return
    import torch

    from ccbuild.lights.batch import relight_batch

    pixels = image if image.dtype == np.uint8 else to_float(image)  # torch has little for uint16
    images = torch.tensor(pixels, device=device).permute(2, 0, 1)[None]
    masks = torch.tensor(mask, device=device)[None, None]
    step = max(PIXELS_PER_BATCH // mask.size, 1)
    for start in range(0, len(targets), step):
        relit = relight_batch(images, [source], targets[start : start + step], masks, method)
        yield from relit.permute(0, 2, 3, 1).contiguous().cpu().numpy()
