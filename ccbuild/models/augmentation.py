"""Make new pairs of a batch, since a few hundred photos are soon learned by heart.

Pictures are lists of points here, (B, C, N), whose first ones lie in the foreground.
"""

import numpy as np
import torch
from torch import Tensor

from ccbuild.models.colour_map import moments, recolour, solve

SWAPPED_SHARE = 0.85  # the share of pairs that take another pair's change of colour
# A dataset's real photos are mostly well lit, so its odd-looking part is always the foreground. In a real
# composite it is as often the scene: a dim room, or one under a lamp.
REVERSED_SHARE = 0.45  # the scene takes the change, and the foreground keeps its light
RELIT_SHARE = 0.4  # the whole photo first takes a third pair's change
POINTS_AT_ONCE = 50_000  # keeps the work in a CPU's cache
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


def fit_changes(composite: Tensor, real: Tensor, foreground: int) -> Tensor:
    """Return the colour map that each pair's foreground went through."""
    return solve(moments(real[..., :foreground], composite[..., :foreground]), RIDGE)


def augmented(
    composite: Tensor,
    real: Tensor,
    mask: Tensor,
    own: Tensor,
    changes: Tensor,
    random: np.random.Generator,
    grading: float = 1,
    relit_share: float = RELIT_SHARE,
) -> tuple[Tensor, Tensor]:
    """Return a new composite and real image for pairs whose foregrounds went through the maps `own`.

    The real image is graded afresh, and its foreground then takes one of `changes`, mostly another pair's.
    What a colour map cannot explain of the composite, such as noise or shading, stays with it.
    """
    changes = torch.where(some_of(real, SWAPPED_SHARE, random), changes.roll(1, 0), changes)
    scene_lights = changes.roll(1, 0) * some_of(real, relit_share, random)
    is_reversed = some_of(real, REVERSED_SHARE, random)
    size = max(POINTS_AT_ONCE // real.shape[2], 1) if real.device.type == "cpu" else len(real)
    batch = composite, real, mask, own, changes, scene_lights, is_reversed
    parts = [
        _varied(*part, random=random, grading=grading)
        for part in zip(*(each.split(size) for each in batch), strict=True)
    ]
    composites, reals = zip(*parts, strict=True)
    return torch.cat(composites), torch.cat(reals)


def _varied(
    composite: Tensor,
    real: Tensor,
    mask: Tensor,
    own: Tensor,
    change: Tensor,
    scene_light: Tensor,
    is_reversed: Tensor,
    *,
    random: np.random.Generator,
    grading: float,
) -> tuple[Tensor, Tensor]:
    explained = _recoloured(real, own) - real
    received = _share_received(composite - real, explained, mask)
    unexplained = composite - real - received * explained

    before = _recoloured(_grade(real, random, grading), scene_light)
    after = _recoloured(before, change)
    scene, foreground = torch.where(is_reversed, after, before), torch.where(is_reversed, before, after)
    return (torch.lerp(scene, foreground, received) + unexplained).clamp(0, 1), scene


def some_of(batch: Tensor, share: float, random: np.random.Generator) -> Tensor:
    """Return a (B, 1, 1) choice of about this share of a batch."""
    return torch.from_numpy(random.random((len(batch), 1, 1)) < share).to(batch.device)


def _recoloured(colours: Tensor, maps: Tensor) -> Tensor:
    return recolour(colours, maps).clamp(0, 1)


def _share_received(change: Tensor, explained: Tensor, mask: Tensor) -> Tensor:
    """Return how much of the foreground's change each point took: resizing blends the two sides of a seam."""
    agreement = (change * explained).sum(1, keepdim=True) + FAINT_CHANGE * mask
    return (agreement / (explained.square().sum(1, keepdim=True) + FAINT_CHANGE)).clamp(0, 1)


def _grade(colours: Tensor, random: np.random.Generator, strength: float) -> Tensor:
    """Return whole pictures in other colours. Greys stay nearly grey, so they still show the light."""

    def draw(deviation: float, channels: int = 1) -> Tensor:
        return torch.from_numpy(random.normal(0, strength * deviation, (len(colours), channels, 1))).to(
            colours
        )

    angle, grey = draw(HUE), colours.mean(1, keepdim=True)
    turned = angle.cos() * (colours - grey) + (angle.sin() * QUARTER_TURN.to(colours)) @ colours
    colours = (grey + draw(SATURATION).exp() * turned).clamp(1e-4, 1)
    return (colours.log() * draw(CONTRAST).exp() + draw(EXPOSURE) + draw(CAST, 3)).exp().clamp(0, 1)
