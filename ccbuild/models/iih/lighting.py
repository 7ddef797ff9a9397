"""Lighting: learn the light of foreground and background, and move the foreground from one to the other."""

import torch
from torch import Tensor, nn

from ccbuild.models.iih.layers import Conv, LayerNorm, encoder, leaky

CODE = 8
COMPONENTS = 3
TINY = 1e-8


class LightLearner(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder = encoder(width, 2, nn.Identity)
        self.code = nn.Linear(4 * width, CODE)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Return (B, 2, 8) light codes, foreground then background; `mask` is at a quarter of the side."""
        regions = torch.cat([mask, 1 - mask], 1).flatten(2)
        shares = regions / (regions.sum(2, keepdim=True) + TINY)
        return self.code(shares @ self.encoder(inputs).flatten(2).mT).to(inputs.dtype)


class Transfer(nn.Module):
    """The paper's equation 7, applied to the foreground."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.light = nn.Sequential(nn.Linear(CODE, (1 + COMPONENTS) * channels), leaky())
        wide = COMPONENTS * channels
        self.components = nn.Sequential(Conv(channels, wide, 3), nn.GroupNorm(COMPONENTS, wide), leaky())

    def forward(self, x: Tensor, codes: Tensor, mask: Tensor) -> Tensor:
        light = self.light(codes).to(codes.dtype).unflatten(2, (1 + COMPONENTS, -1))
        values, proportions = light[:, :, 0], light[:, :, 1:].softmax(2)
        ratios = (proportions[:, 1] / (proportions[:, 0] + TINY)).to(x.dtype)[..., None, None]
        moved = (values[:, 1] - values[:, 0]).to(x.dtype)[..., None, None]
        for component, ratio in zip(self.components(x).chunk(COMPONENTS, 1), ratios.unbind(1), strict=True):
            moved = component * ratio + moved
        return x.lerp(moved.to(x.dtype), mask.to(x.dtype))


class LightingBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(Conv(channels, channels, 3) for _ in range(2))
        self.transfers = nn.ModuleList(Transfer(channels) for _ in range(2))
        self.norm = LayerNorm(channels)  # one for both halves, as in the authors' code
        self.activation = leaky()

    def forward(self, x: Tensor, codes: Tensor, mask: Tensor) -> Tensor:
        hidden = self.activation(self.norm(self.transfers[0](self.convs[0](x), codes, mask)))
        return x + self.norm(self.transfers[1](self.convs[1](hidden), codes, mask))
