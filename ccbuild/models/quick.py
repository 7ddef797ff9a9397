"""The quick model: it samples colours of foreground, background and seam, and predicts a colour map."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from ccbuild.jobs.computing import mixed_precision
from ccbuild.models.colour_map import TERMS, gain_map, moments, recolour, recolour_foreground, solve
from ccbuild.models.harmonizer import SOFTENING, Architecture, Harmonizer, TrainingConfig, unpack

FOREGROUND = 512
BACKGROUND = 256
CROSSINGS = 256
# Where a crossing of the seam is sampled, in pixels outwards from the foreground's last one.
STEPS = np.array([-3, -1, 0, 1, 2, 4])

POINT_WIDTH = 32
SEAM_WIDTH = 64
HEAD_WIDTH = 256
VOTES = 4  # weighted means of the seam, each free to trust other crossings
SOFT_EXTREMES = (-40, -8, 8, 40)  # sharpnesses of the soft minima and maxima of each channel
DARK = 0.05  # added before a logarithm, which would otherwise be all noise in the shadows
# Brightness and two colour differences; these vary less, and are scaled to match.
OPPONENTS = ((0.5, 0.5, 0.5), (2.5, 0.0, -2.5), (-2.0, 4.0, -2.0))

SWAPPED_SHARE = 0.85  # the share of pairs that take another pair's change of colour
RIDGE = 3e-4  # keeps a change that was fitted to one object sensible on the colours of another
FAINT_CHANGE = 3e-3  # a squared change below which JPEG noise hides how much of it a pixel received

# Standard deviations of the changes to a whole picture: natural logarithms of factors, and radians of hue.
EXPOSURE = 0.2
CAST = 0.05
CONTRAST = 0.25
SATURATION = 0.4
HUE = 1.0
# The cross product with the grey axis, which turns every hue by 90 degrees.
QUARTER_TURN = torch.tensor([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / 3**0.5


@dataclass(frozen=True)
class Sample:
    """How many of the points of each part are in a list."""

    foreground: int = FOREGROUND
    background: int = BACKGROUND
    crossings: int = CROSSINGS

    def split(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Split (B, C, N) points: (B, C, F) foreground, (B, C, G) background, (B, C, steps, S) seam."""
        sizes = [self.foreground, self.background, len(STEPS) * self.crossings]
        foreground, background, seam = points.split(sizes, 2)
        return foreground, background, seam.unflatten(2, (len(STEPS), self.crossings))

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Return the positions, in the whole list, of a random selection of this size."""
        foreground = random.permutation(FOREGROUND)[: self.foreground]
        background = FOREGROUND + random.permutation(BACKGROUND)[: self.background]
        crossings = random.permutation(CROSSINGS)[: self.crossings]
        seam = FOREGROUND + BACKGROUND + CROSSINGS * np.arange(len(STEPS))[:, None] + crossings
        return np.concatenate([foreground, background, seam.ravel()])


def choose_points(mask: np.ndarray) -> np.ndarray:
    """Return the flat positions of the points for a mask, in which nonzero is foreground."""
    inside = (mask > 0).astype(np.uint8)
    edge = inside - cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    seam = _crossings(inside, spread(edge, CROSSINGS))
    return np.concatenate([spread(inside, FOREGROUND), spread(1 - inside, BACKGROUND), seam.ravel()])


def spread(region: np.ndarray, count: int) -> np.ndarray:
    """Return flat positions spread over a region, or over the whole picture if the region is empty."""
    places = np.flatnonzero(region.view(bool)) if region.any() else np.arange(region.size)
    golden_ratio = (5**0.5 - 1) / 2  # its multiples cover a range evenly without falling in step with rows
    return places[(np.arange(count) * golden_ratio % 1 * len(places)).astype(int)]


def _crossings(inside: np.ndarray, edge: np.ndarray) -> np.ndarray:
    """Return (steps, len(edge)) flat positions on the lines that cross the seam squarely at edge pixels."""
    smooth = cv2.GaussianBlur(inside.astype(np.float32), (7, 7), 1.5)
    slope_y, slope_x = (cv2.Sobel(smooth, -1, dx, 1 - dx).ravel()[edge] for dx in (0, 1))
    outwards = np.arctan2(-slope_y, -slope_x)
    rows, columns = np.unravel_index(edge, inside.shape)
    line = np.rint(
        [rows + np.outer(STEPS, np.sin(outwards)), columns + np.outer(STEPS, np.cos(outwards))]
    ).astype(int)
    return np.ravel_multi_index(tuple(line), inside.shape, mode="clip")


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


def augment(
    composite: Tensor, real: Tensor, mask: Tensor, foreground: int, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Return a new composite and real image for (B, C, N) points, whose first `foreground` lie in the mask.

    The real image is graded afresh, and its foreground then takes the change of colour of another pair.
    What a colour map cannot explain of the composite, such as noise or shading, stays with it.
    """
    changes = solve(moments(real[..., :foreground], composite[..., :foreground]), RIDGE)
    explained = _change(real, changes)
    received = _share_received(composite - real, explained, mask)
    unexplained = composite - real - received * explained

    swapped = torch.from_numpy(random.random((len(real), 1, 1)) < SWAPPED_SHARE).to(real.device)
    changes = torch.where(swapped, changes.roll(1, 0), changes)
    real = _grade(real, random)
    return (real + received * _change(real, changes) + unexplained).clamp(0, 1), real


def _change(colours: Tensor, maps: Tensor) -> Tensor:
    return recolour(colours, maps).clamp(0, 1) - colours


def _share_received(change: Tensor, explained: Tensor, mask: Tensor) -> Tensor:
    """Return how much of the foreground's change each point took: resizing blends the two sides of a seam."""
    agreement = (change * explained).sum(1, keepdim=True) + FAINT_CHANGE * mask
    return (agreement / (explained.square().sum(1, keepdim=True) + FAINT_CHANGE)).clamp(0, 1)


def _grade(colours: Tensor, random: np.random.Generator) -> Tensor:
    """Return whole pictures in other colours. Greys stay nearly grey, so they still show the light."""

    def draw(deviation: float, channels: int = 1) -> Tensor:
        return torch.from_numpy(random.normal(0, deviation, (len(colours), channels, 1))).to(colours)

    angle, grey = draw(HUE), colours.mean(1, keepdim=True)
    turned = angle.cos() * (colours - grey) + (angle.sin() * QUARTER_TURN.to(colours)) @ colours
    colours = (grey + draw(SATURATION).exp() * turned).clamp(1e-4, 1)
    return (colours.log() * draw(CONTRAST).exp() + draw(EXPOSURE) + draw(CAST, 3)).exp().clamp(0, 1)


WHOLE = Sample()
SUBSAMPLE = Sample(foreground=96, background=48, crossings=96)  # what a training step sees of an example


class QuickHarmonizer(Harmonizer):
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
        return pictures.reshape(len(pictures), -1, 7).take(choose_points(pictures[0, ..., 6]), axis=1)

    def loss(self, examples: Tensor, random: np.random.Generator) -> Tensor:
        places = torch.from_numpy(SUBSAMPLE.draw(random)).to(examples.device)
        composite, real, mask = unpack(examples.index_select(1, places))
        composite, real = augment(composite, real, mask, SUBSAMPLE.foreground, random)
        colours = self._harmonized_points(composite, mask, SUBSAMPLE)
        errors = (colours - real[..., : SUBSAMPLE.foreground]).square().mean((1, 2))
        return (errors + SOFTENING).sqrt().mean()

    @torch.no_grad()
    def errors(self, examples: Tensor) -> Tensor:
        composite, real, mask = unpack(examples)
        colours = self._harmonized_points(composite, mask, WHOLE).clamp(0, 1)
        return (255 * (colours - real[..., : WHOLE.foreground])).square().mean((1, 2))

    @torch.no_grad()
    def harmonize(self, composite: np.ndarray, mask: np.ndarray) -> np.ndarray:
        small, weights = self.look_at(composite, mask)
        places = choose_points(weights)
        points = np.vstack([small.reshape(-1, 3)[places].T / 255, weights.ravel()[places]])
        batch = torch.from_numpy(points).float().contiguous()[None].to(self.device)
        return recolour_foreground(composite, mask, self.network(*WHOLE.split(batch))[0].cpu())

    def _harmonized_points(self, composite: Tensor, mask: Tensor, sample: Sample) -> Tensor:
        maps = self.network(*sample.split(torch.cat([composite, mask], 1)))
        return recolour(composite[..., : sample.foreground], maps)
