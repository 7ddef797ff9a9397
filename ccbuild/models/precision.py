"""The precision that a model computes in."""

import torch

CPU_HAS_BFLOAT16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that computes in bfloat16 where the hardware does so faster than in float32."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, CPU_HAS_BFLOAT16 and device.type == "cpu")
