"""Guiding: rebuild each foreground patch from the background patches that are of the same material."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ccbuild.models.iih.layers import Conv, LayerNorm, encoder, from_cells, to_cells

SHARPNESS = 10
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))  # the four 2x2 cells of a 4x4 patch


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
