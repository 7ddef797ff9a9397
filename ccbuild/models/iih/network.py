"""The whole network: a composite is split into reflectance and illumination, each harmonized on its own."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ccbuild.models.iih.guiding import GuidingBlock, guide_encoder, relate
from ccbuild.models.iih.layers import InstanceNorm, decoder, encoder
from ccbuild.models.iih.lighting import LightingBlock, LightLearner

BLOCKS = 4
GUIDING_BLOCKS = 2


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
