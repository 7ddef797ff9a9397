"""The whole network: a composite is split into reflectance and illumination, each harmonized on its own."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ccbuild.models.iih.layers import (
    Conv,
    InstanceNorm,
    LayerNorm,
    decoder,
    encoder,
    from_cells,
    leaky,
    to_cells,
)

CODE = 8
COMPONENTS = 3
TINY = 1e-8

SHARPNESS = 10
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))  # the four 2x2 cells of a 4x4 patch

BLOCKS = 4
GUIDING_BLOCKS = 2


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


def guide_encoder(width: int) -> nn.Sequential:
    """Return the encoder of inharmony-free features, at an eighth of the side."""
    return nn.Sequential(
        encoder(width // 2, 3, LayerNorm, blocks=6), Conv(4 * width, 4 * width, 3), nn.Tanh()
    )


def relate(features: Tensor, mask: Tensor) -> Tensor:
    """Return (B, targets, sources) weights from the covariance of background and foreground patches.

    As in the authors' code, other pairs of patches score 0 and still take part in the softmax.
    """
    centred = (features - features.mean(1, keepdim=True)).flatten(2)
    inside = mask.flatten(2)
    covariance = (centred * inside).mT @ (centred * (1 - inside)) / (features.shape[1] - 1)
    return (SHARPNESS * covariance).softmax(2)


def rebuild(x: Tensor, relations: Tensor) -> Tensor:
    """Replace each 4x4 patch, at stride 2, by its mix of all patches, and average the overlaps.

    This is `unfold`, a product and `fold`, written as shifts of 2x2 cells so that channels stay last.
    """
    cells = to_cells(F.pad(x, (1,) * 4))
    rows, columns = cells.shape[1] - 1, cells.shape[2] - 1
    patches = torch.cat([cells[:, dy : dy + rows, dx : dx + columns] for dy, dx in CORNERS], 3)
    mixed = (relations / 4 @ patches.flatten(1, 2)).view(patches.shape).chunk(4, 3)
    placed = [
        F.pad(part, (0, 0, dx, 1 - dx, dy, 1 - dy)) for part, (dy, dx) in zip(mixed, CORNERS, strict=True)
    ]
    return from_cells(sum(placed[1:], placed[0]))[:, :, 1:-1, 1:-1]


class GuidingBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.merge = Conv(2 * channels, channels, 3)

    def forward(self, x: Tensor, relations: Tensor) -> Tensor:
        return x + self.merge(torch.cat([x, rebuild(x, relations)], 1)).relu_()


class Intrinsics(NamedTuple):
    reflectance: Tensor  # (B, 3, H, W) on 0-1
    illumination: Tensor  # (B, 3, H, W) on 0-1
    guide: Tensor | None  # (B, 1, H/8, W/8): the mean inharmony-free feature, for models that guide

    @property
    def picture(self) -> Tensor:
        return self.reflectance * self.illumination


class Branch(nn.Module):
    """The way from composite to reflectance or to illumination."""

    def __init__(self, width: int, *, lighting: bool, guiding: bool) -> None:
        super().__init__()
        self.encoder = encoder(width, 2, InstanceNorm, blocks=0 if lighting else BLOCKS)
        self.lighting = nn.ModuleList(LightingBlock(4 * width) for _ in range(BLOCKS * lighting))
        self.guiding = nn.ModuleList(GuidingBlock(4 * width) for _ in range(GUIDING_BLOCKS * guiding))
        self.decoder = decoder(width)

    def forward(self, inputs: Tensor, codes: Tensor | None, relations: Tensor | None) -> Tensor:
        x = self.encoder(inputs)
        for block in self.lighting:
            x = block(x, codes, _mask_of(inputs, 4))
        for block in self.guiding:
            x = block(x, relations)
        return self.decoder(x).to(inputs.dtype).tanh() / 2 + 0.5


class IntrinsicNetwork(nn.Module):
    """IIH with `width` base channels, for pictures whose sides are multiples of 8."""

    def __init__(self, width: int = 64, *, lighting: bool = True, guiding: bool = True) -> None:
        super().__init__()
        self.reflectance = Branch(width, lighting=False, guiding=guiding)
        self.illumination = Branch(width, lighting=lighting, guiding=guiding)
        self.light_learner = LightLearner(width) if lighting else None
        self.guide = guide_encoder(width) if guiding else None
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.normal_(layer.weight, 0, 0.02)
                nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, composite: Tensor, mask: Tensor, codes: Tensor | None = None) -> Intrinsics:
        """Take a (B, 3, H, W) composite on 0-1 and its (B, 1, H, W) mask; `codes` replace its own lights."""
        inputs = _join(composite, mask)
        if codes is None:
            codes = self.light_codes(composite, mask)
        if self.guide is None:
            return Intrinsics(
                self.reflectance(inputs, None, None), self.illumination(inputs, codes, None), None
            )
        features = self.guide(inputs)
        relations = relate(features, _mask_of(inputs, 8))
        return Intrinsics(
            self.reflectance(inputs, None, relations),
            self.illumination(inputs, codes, relations.detach()),
            features.mean(1, keepdim=True, dtype=inputs.dtype),
        )

    def light_codes(self, composite: Tensor, mask: Tensor) -> Tensor | None:
        """Return the (B, 2, 8) codes of foreground and background, or None for a model without lighting."""
        inputs = _join(composite, mask)
        return None if self.light_learner is None else self.light_learner(inputs, _mask_of(inputs, 4))


def _join(composite: Tensor, mask: Tensor) -> Tensor:
    return torch.cat([composite, mask], 1).contiguous(memory_format=torch.channels_last)


def _mask_of(inputs: Tensor, stride: int) -> Tensor:
    return inputs[:, 3:, ::stride, ::stride]
