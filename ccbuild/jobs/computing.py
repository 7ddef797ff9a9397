"""How a model computes: in which precision, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

CPU_HAS_BFLOAT16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Make torch use `count` threads for what the calling thread computes inside the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that computes in bfloat16 where the hardware does so faster than in float32."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, CPU_HAS_BFLOAT16 and device.type == "cpu")
