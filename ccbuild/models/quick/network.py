"""The quick model's network: from sampled colours to a colour map."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from ccbuild.models.colour_map import TERMS, gain_map
from ccbuild.models.computing import mixed_precision
from ccbuild.models.quick.points import STEPS

POINT_WIDTH = 32
SEAM_WIDTH = 64
HEAD_WIDTH = 256
VOTES = 4  # weighted means of the seam, each free to trust other crossings
SOFT_EXTREMES = (-40, -8, 8, 40)  # sharpnesses of the soft minima and maxima of each channel
DARK = 0.05  # added before a logarithm, which would otherwise be all noise in the shadows
# Brightness and two colour differences; these vary less, and are scaled to match.
OPPONENTS = ((0.5, 0.5, 0.5), (2.5, 0.0, -2.5), (-2.0, 4.0, -2.0))


def logarithm(colours: Tensor) -> Tensor:
    """Return (B, 3, N) colours on a scale where a change of light is nearly a shift, and mid-grey is 0."""
    return colours.new_tensor(OPPONENTS).expand(len(colours), 3, 3) @ ((colours + DARK).log() + 0.8)


def perceptron(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(inputs, outputs), nn.ReLU(True)) for inputs, outputs in pairwise(widths)]
    return nn.Sequential(*(layer for pair in layers for layer in pair))


class Palette(nn.Module):
    """Describes the (B, 3, N) colours of a region, by learned means and by its darks and highlights."""

    size = POINT_WIDTH + 3 * len(SOFT_EXTREMES)

    def __init__(self) -> None:
        super().__init__()
        self.points = perceptron(3, POINT_WIDTH, POINT_WIDTH)

    def forward(self, colours: Tensor) -> Tensor:
        features = logarithm(colours).mT
        with mixed_precision(colours.device):
            means = self.points(features).mean(1)
        sharpness = colours.new_tensor(SOFT_EXTREMES)
        extremes = (colours[:, :, None] * sharpness[:, None]).exp().mean(3).log() / sharpness
        return torch.cat([means, logarithm(extremes).flatten(1)], 1)


class Seam(nn.Module):
    """Describes (B, 4, steps, S) crossings, colour and mask. Those within one surface show the change."""

    size = SEAM_WIDTH + VOTES * 3 * len(STEPS)

    def __init__(self) -> None:
        super().__init__()
        self.points = perceptron(4 * len(STEPS), SEAM_WIDTH, SEAM_WIDTH)
        self.trust = nn.Linear(SEAM_WIDTH, VOTES)

    def forward(self, crossings: Tensor) -> Tensor:
        colours = logarithm(crossings[:, :3].flatten(2)).unflatten(2, crossings.shape[2:])
        steps = torch.cat([colours[:, :, -1:], 3 * colours.diff(dim=2)], 2).flatten(1, 2)
        with mixed_precision(crossings.device):
            features = self.points(torch.cat([steps, crossings[:, 3] - 0.5], 1).mT)
            trust = self.trust(features)
        votes = trust.mT.float().softmax(2) @ steps.mT
        return torch.cat([features.mean(1), votes.flatten(1)], 1)


class QuickNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.foreground, self.background, self.seam = Palette(), Palette(), Seam()
        self.head = perceptron(2 * Palette.size + Seam.size, HEAD_WIDTH, HEAD_WIDTH)
        self.output = nn.Linear(HEAD_WIDTH, 3 * (TERMS + 1))
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, foreground: Tensor, background: Tensor, seam: Tensor) -> Tensor:
        """Return (B, 3, 13) colour maps, which before training are the identity.

        The points are as `Sample.split` gives them, with four channels: sRGB on 0-1 and the mask.
        """
        features = self.foreground(foreground[:, :3]), self.background(background[:, :3]), self.seam(seam)
        output = self.output(self.head(torch.cat(features, 1))).unflatten(1, (3, TERMS + 1))
        # Most of a change of light is a gain, so the other terms start out with less say.
        return gain_map((0.3 * output[..., 0]).clamp(-2, 2).exp()) + 0.05 * output[..., 1:]
