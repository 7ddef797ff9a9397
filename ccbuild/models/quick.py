"""The quick model: it samples colours of foreground, background and seam, and predicts a colour map."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ccbuild.jobs.devices import mixed_precision
from ccbuild.models.augmentation import augmented, fit_changes, some_of
from ccbuild.models.colour_map import TERMS, gain_map, recolour, recolour_foreground
from ccbuild.models.harmonizer import SOFTENING, Architecture, Harmonizer, TrainingConfig, unpack
from ccbuild.models.points import (
    POINTS,
    STEPS,
    WHOLE,
    Sample,
    choose_points,
    pasted_seam,
    pasted_sources,
    take,
)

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
    def __init__(self, more: int = 0, reads_seam: bool = True) -> None:
        """`more` counts the features that another network adds to this one's."""
        super().__init__()
        self.foreground, self.background, self.seam = Palette(), Palette(), Seam() if reads_seam else None
        self.head = perceptron(2 * Palette.size + Seam.size * reads_seam + more, HEAD_WIDTH, HEAD_WIDTH)
        self.output = nn.Linear(HEAD_WIDTH, 3 * (TERMS + 1))
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, foreground: Tensor, background: Tensor, seam: Tensor, *more: Tensor) -> Tensor:
        """Return (B, 3, 13) colour maps, which before training are the identity.

        The points are as `Sample.split` gives them, with four channels: sRGB on 0-1 and the mask.
        """
        features = [self.foreground(foreground[:, :3]), self.background(background[:, :3])]
        features += [self.seam(seam)] if self.seam else []
        output = self.output(self.head(torch.cat([*features, *more], 1))).unflatten(1, (3, TERMS + 1))
        # Most of a change of light is a gain, so the other terms start out with less say.
        return gain_map((0.3 * output[..., 0]).clamp(-2, 2).exp()) + 0.05 * output[..., 1:]


PASTED_SHARE = 0.3  # of the training pairs, whose seam is hidden
UNCHANGED_SHARE = 0.08  # whose composite is the real photo, which must be left alone
SUBSAMPLE = Sample(foreground=96, background=48, crossings=96)  # what a training step sees of an example


class QuickHarmonizer(Harmonizer):
    """Its examples are the points of `choose_points`, then those of `pasted_seam`."""

    maps_colours = True
    most_threads = 1  # its arrays are too small to share out

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.network = QuickNetwork()

    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        places = np.stack([choose_points(each) for each in mask[:, 0].detach().cpu().numpy()])
        chosen = torch.from_numpy(places).to(composite.device)[:, None].expand(-1, 4, -1)
        maps = self.network(*WHOLE.split(torch.cat([composite, mask], 1).flatten(2).gather(2, chosen)))
        return torch.lerp(
            composite, recolour(composite.flatten(2), maps).view_as(composite).clamp(0, 1), mask
        )

    def training_config(self, pairs: int) -> TrainingConfig:
        return TrainingConfig(
            steps=min(max(2 * pairs, 1000), 50_000), batch_size=64, learning_rate=3e-3, watched=640
        )

    def examples(self, pictures: np.ndarray) -> np.ndarray:
        mask = pictures[0, ..., 6]
        return take(pictures, np.concatenate([choose_points(mask), pasted_seam(mask, pasted_sources(mask))]))

    def loss(self, examples: Tensor, random: np.random.Generator, augment: bool = True) -> Tensor:
        composite, real, mask = unpack(
            SUBSAMPLE.select(examples, some_of(examples, PASTED_SHARE, random), random)
        )
        if augment:
            changes = fit_changes(composite, real, SUBSAMPLE.foreground)
            composite, real = augmented(composite, real, mask, changes, changes, random)
        composite = torch.where(some_of(real, UNCHANGED_SHARE, random), real, composite)
        colours = self._harmonized_points(composite, mask, SUBSAMPLE)
        errors = (colours - real[..., : SUBSAMPLE.foreground]).square().mean((1, 2))
        return (errors + SOFTENING).sqrt().mean()

    @torch.no_grad()
    def errors(self, examples: Tensor) -> Tensor:
        composite, real, mask = unpack(examples[:, :POINTS])
        colours = self._harmonized_points(composite, mask, WHOLE).clamp(0, 1)
        return (255 * (colours - real[..., : WHOLE.foreground])).square().mean((1, 2))

    def change_foreground(self, composite: np.ndarray, mask: np.ndarray, solid: np.ndarray) -> np.ndarray:
        small, weights = self.look_at(composite, solid)
        places = choose_points(weights)
        points = np.vstack([take(small, places).T / 255, weights.ravel()[places]])
        batch = torch.from_numpy(points).float().contiguous()[None].to(self.device)
        return recolour_foreground(composite, mask, self.network(*WHOLE.split(batch))[0].cpu())

    def _harmonized_points(self, composite: Tensor, mask: Tensor, sample: Sample) -> Tensor:
        maps = self.network(*sample.split(torch.cat([composite, mask], 1)))
        return recolour(composite[..., : sample.foreground], maps)
