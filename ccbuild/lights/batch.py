"""Relight a batch of torch tensors on their own device."""

import warnings
from collections.abc import Callable, Sequence, Sized
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ccbuild.errors import InputError
from ccbuild.images.arrays import full_level, require_unit_range, sampling_step
from ccbuild.jobs.parallel import available_threads
from ccbuild.lights.formulas import Formula, blend
from ccbuild.lights.light import Light
from ccbuild.lights.methods import Method, Target, method_named

_WHITE_LEVELS = {torch.uint8: 255, torch.uint16: 65535}
_KERNEL_TYPES = (torch.uint8, torch.uint16, torch.float32, torch.float64)
_MOST_GRAPHS = 256  # torch's own limit of 8 is spent by a few types, methods and kinds of mask
_compile_failures: list[str] = []


def relight_batch(
    images: Tensor,
    sources: Light | Sequence[Light],
    targets: Target | Sequence[Target],
    masks: Tensor | None = None,
    method: str | Method = "default",
) -> Tensor:
    """Return each image, taken under its source light, as it would look under its target.

    `images` is (B, 3, H, W) sRGB: uint8, uint16, or floats on 0-1, which carry gradients. `masks` is
    (B, 1, H, W) or (B, H, W), with values as for `relight`. A single image, source, target or mask serves the
    whole batch, so one image and N targets give (N, 3, H, W). The result has the images' type and device.
    """
    chosen = method_named(method)
    _require_images(images)
    masks = None if masks is None else _shaped_masks(masks, images)
    sources, targets = _listed(sources), _listed(targets)
    count = _batch_size(images=images, sources=sources, targets=targets, masks=masks)
    if count == 0 or images.numel() == 0:
        return images.new_empty((count, *images.shape[1:]))

    learning = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in (images, masks))
    if images.device.type == "cpu" and not learning:
        return _relight_with_kernel(images, sources, targets, masks, chosen, count)
    arguments = tensor_arguments(images, sources, targets, masks, chosen)
    return (relight_fused if images.is_cuda else relight_tensors)(*arguments)


def relight_fused(*arguments: Any) -> Tensor:
    """Run `relight_tensors` compiled, or as it is where that fails, as without gcc or on an older card."""
    if not _compile_failures:
        try:
            with torch._dynamo.config.patch(cache_size_limit=_MOST_GRAPHS):
                return fused_relight()(*arguments)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # the compiler and Triton raise many kinds
            _compile_failures.append(type(error).__name__)
            warnings.warn(f"Relighting runs uncompiled, which is slower: {error}", stacklevel=3)
    return relight_tensors(*arguments)


def tensor_arguments(
    images: Tensor, sources: Sequence[Light], targets: Sequence[Target], masks: Tensor | None, method: Method
) -> tuple[Tensor, Tensor | None, Formula, Tensor, Formula, Tensor]:
    """Return the arguments of `relight_tensors`, with the lights' coefficients on the images' device."""

    def table(lights: Sequence[Target], direction: int) -> Tensor:
        real = np.float64 if images.dtype == torch.float64 else np.float32
        columns = np.stack([method.coefficients(light)[direction] for light in lights], axis=1, dtype=real)
        return torch.from_numpy(columns[..., None, None]).to(images.device)

    return images, masks, method.to_standard, table(sources, 0), method.from_standard, table(targets, 1)


def relight_tensors(
    images: Tensor,
    masks: Tensor | None,
    to_standard: Formula,
    sources: Tensor,
    from_standard: Formula,
    targets: Tensor,
) -> Tensor:
    """Apply a method's formulas with plain torch operations. `sources` and `targets` are (n, B, 1, 1)."""
    white = _WHITE_LEVELS.get(images.dtype, 1)
    r, g, b = old = images.to(sources.dtype).unbind(1)
    standard = to_standard(r * (1 / white), g * (1 / white), b * (1 / white), sources)
    new = [channel * white for channel in from_standard(*standard, targets)]
    if masks is not None:
        weights = _weights(masks, sources.dtype)
        new = [torch.where(weights > 0, blend(o, n, weights), o) for o, n in zip(old, new, strict=True)]
    # Each channel is finished before the stack, so that the compiler writes it straight to the result.
    return torch.stack(
        [(channel if white == 1 else channel + 0.5).to(images.dtype) for channel in new], dim=1
    )


@cache
def fused_relight() -> Callable[..., Tensor]:
    """Return `relight_tensors` compiled for pictures of any size."""
    # On a GPU the compiler would otherwise give each channel a thread that works out the whole pixel again.
    limits = {"max_pointwise_cat_inputs", "max_complex_pointwise_cat_inputs"}
    from torch._inductor import list_options

    return torch.compile(
        relight_tensors, dynamic=True, options=dict.fromkeys(limits & set(list_options()), 0)
    )


def _weights(masks: Tensor, real: torch.dtype) -> Tensor:
    """Return (B, H, W) on 0-1. Each mask's scale is found on the device, so nothing waits for it."""
    levels = masks.to(real)
    if masks.dtype == torch.bool:
        return levels
    full = full_level(levels.detach().amax(dim=(1, 2), keepdim=True), not masks.is_floating_point())
    return (levels / full).clip(0, 1)


def _relight_with_kernel(
    images: Tensor,
    sources: Sequence[Light],
    targets: Sequence[Target],
    masks: Tensor | None,
    method: Method,
    count: int,
) -> Tensor:
    from ccbuild.lights.relighting import CpuRelighter, run_in_threads

    pixels = _as_array(images).transpose(0, 2, 3, 1)
    weights = [None] if masks is None else _as_array(masks)
    planar = images.stride(1) != 1
    out = np.empty((count, *(images if planar else pixels).shape[1:]), pixels.dtype)
    pictures = out.transpose(0, 2, 3, 1) if planar else out
    threads = min(available_threads(), torch.get_num_threads())  # torch's is 1 in a DataLoader's worker
    shares = min(threads, count) if out.size > 2**19 else 1
    one_foreground = len(pixels) == len(sources) == len(weights) == 1

    def relight_share(share: int) -> None:
        relighter = None
        for n in range(share, count, shares):
            if relighter is None or not one_foreground:
                image, mask = pixels[n % len(pixels)], weights[n % len(weights)]
                source = sources[n % len(sources)]
                reuse = one_foreground and count > shares
                relighter = CpuRelighter(image, mask, source, method, planar=planar, reuse=reuse)
            relighter.relight(targets[n % len(targets)], pictures[n], threads=threads // shares)

    run_in_threads(relight_share, range(shares), shares)
    return torch.from_numpy(pictures).permute(0, 3, 1, 2).to(images.dtype)


def _as_array(tensor: Tensor) -> np.ndarray:
    is_half = tensor.is_floating_point() and tensor.dtype not in _KERNEL_TYPES
    return (tensor.float() if is_half else tensor).numpy(force=True)


def _listed(lights: Any) -> Sequence[Any]:
    return [lights] if isinstance(lights, Target) else list(lights)


def _require_images(images: Tensor) -> None:
    if not isinstance(images, Tensor) or images.ndim != 4 or images.shape[1] != 3:
        found = tuple(images.shape) if isinstance(images, Tensor) else type(images).__name__
        raise InputError(f"Expected a tensor of RGB images, (batch, 3, height, width), not {found}.")
    if not (images.is_floating_point() or images.dtype in _WHITE_LEVELS):
        raise InputError(f"Pixels must be uint8, uint16 or float on 0-1, not {images.dtype}.")
    if images.is_floating_point() and not (images.is_meta or torch.compiler.is_compiling()):
        step = sampling_step(*images.shape[2:])
        require_unit_range(_as_array(images[..., ::step, ::step]))


def _shaped_masks(masks: Tensor, images: Tensor) -> Tensor:
    """Return the masks as (B, H, W) on the images' device."""
    masks = torch.as_tensor(masks, device=images.device)
    height, width = images.shape[2:]
    if masks.shape[-2:] != (height, width) or masks.shape[1:-2] not in ((), (1,)):
        raise InputError(
            f"The masks must have shape (batch, 1, {height}, {width}), not {tuple(masks.shape)}."
        )
    return masks[:, 0] if masks.ndim == 4 else masks if masks.ndim == 3 else masks[None]


def _batch_size(**parts: Sized | None) -> int:
    lengths = {name: len(part) for name, part in parts.items() if part is not None}
    several = set(lengths.values()) - {1}
    if len(several) > 1:
        found = ", ".join(f"{length} {name}" for name, length in lengths.items())
        raise InputError(f"Got {found}. Give one of each for every image, or a single one for all.")
    return several.pop() if several else 1
