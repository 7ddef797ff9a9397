"""Sample a picture at points of its foreground, its background and the seam between them."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

FOREGROUND = 512
BACKGROUND = 256
CROSSINGS = 256
# Where a crossing of the seam is sampled, in pixels outwards from the foreground's last one.
STEPS = np.array([-3, -1, 0, 1, 2, 4])
POINTS = FOREGROUND + BACKGROUND + len(STEPS) * CROSSINGS
SEAM = range(FOREGROUND + BACKGROUND, POINTS)
BAND = 6  # pixels outside the mask that are replaced to hide the seam
RIM, LEAST_CORE = 3, 0.3  # pixels inside it that training may replace, and the share that must remain
HIDING_SHARES = (0.35, 0.3, 0.35)  # of the ways in `Sample.select`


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
        seam = SEAM.start + CROSSINGS * np.arange(len(STEPS))[:, None] + crossings
        return np.concatenate([foreground, background, seam.ravel()])

    def select(self, examples: Tensor, pasted: Tensor, random: np.random.Generator) -> Tensor:
        """Return such a selection of (B, N, C) examples. The `pasted` take the seam after their points."""
        places = self.draw(random)
        step, crossing = np.divmod(places - SEAM.start, CROSSINGS)
        is_outside = step >= (first := np.count_nonzero(STEPS <= 0))
        # A model that could tell a hidden seam by one artefact would trust every other seam.
        ways = np.array(
            [
                places + (step >= 0) * len(SEAM),  # the rim too
                places + is_outside * len(SEAM),  # the background only
                np.where(is_outside, SEAM.stop + first * CROSSINGS + crossing, places),  # by a flat fill
            ]
        )
        hidden = torch.from_numpy(random.choice(ways, len(examples), p=HIDING_SHARES)).to(examples.device)
        return rows(examples, torch.where(pasted[:, 0], hidden, torch.from_numpy(places).to(examples.device)))


WHOLE = Sample()


def choose_points(mask: np.ndarray) -> np.ndarray:
    """Return the flat positions of the points for a mask, in which nonzero is foreground."""
    inside = (mask > 0).astype(np.uint8)
    return np.concatenate(
        [spread(inside, FOREGROUND), spread(1 - inside, BACKGROUND), _crossings(inside, STEPS)]
    )


def pasted_seam(mask: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Return the seam's points as if the object were pasted, given the mask's `pasted_sources`."""
    return sources[_crossings((mask > 0).astype(np.uint8), STEPS + BAND * (STEPS > 0))]


def seam_sources(mask: np.ndarray) -> np.ndarray:
    """Return the flat position that each pixel takes its colour from when the seam is hidden.

    Where a mask cuts through one surface, the step across it gives the change away, and an object from
    another photo has no such step. So a band round the mask takes the nearest colours beyond it.
    """
    inside, own = mask > 0, np.arange(mask.size)
    beyond = cv2.dilate(inside.view(np.uint8), None, iterations=BAND) == 0  # type: ignore[call-overload]
    return np.where(inside.ravel(), own, _nearest(beyond)) if beyond.any() else own


def pasted_sources(mask: np.ndarray) -> np.ndarray:
    """The same with the object's rim hidden too: a loose mask's is background, and shows the change."""
    inside, sources = mask > 0, seam_sources(mask)
    for depth in range(RIM, 0, -1):
        core = cv2.erode(inside.view(np.uint8), None, iterations=depth) > 0  # type: ignore[call-overload]
        if np.count_nonzero(core) > LEAST_CORE * np.count_nonzero(inside):
            return np.where(inside.ravel(), _nearest(core), sources)
    return sources


def _nearest(region: np.ndarray) -> np.ndarray:
    """Return for each pixel the flat position of the nearest one in a region."""
    _, labels = cv2.distanceTransformWithLabels(
        (~region).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.flatnonzero(region)[labels.ravel().astype(int) - 1]


def take(pictures: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the (..., N, C) points of (..., H, W, C) pictures."""
    return pictures.reshape(*pictures.shape[:-3], -1, pictures.shape[-1]).take(places, axis=-2)


def rows(values: Tensor, indices: Tensor) -> Tensor:
    """Return the (B, n, ...) entries of (B, N, ...) values at (B, n) indices."""
    starts = values.shape[1] * torch.arange(len(values), device=values.device)[:, None]
    return values.flatten(0, 1).index_select(0, (starts + indices).flatten()).unflatten(0, indices.shape)


def spread(region: np.ndarray, count: int) -> np.ndarray:
    """Return flat positions spread over a region, or over the whole picture if the region is empty."""
    places = np.flatnonzero(region.view(bool)) if region.any() else np.arange(region.size)
    golden_ratio = (5**0.5 - 1) / 2  # its multiples cover a range evenly without falling in step with rows
    return places[(np.arange(count) * golden_ratio % 1 * len(places)).astype(int)]


def _crossings(inside: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return flat positions, step after step, on lines that cross the seam squarely."""
    edge = spread(inside - cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))), CROSSINGS)
    smooth = cv2.GaussianBlur(inside.astype(np.float32), (7, 7), 1.5)
    slope_y, slope_x = (cv2.Sobel(smooth, -1, dx, 1 - dx).ravel()[edge] for dx in (0, 1))
    outwards = np.arctan2(-slope_y, -slope_x)
    rows, columns = np.unravel_index(edge, inside.shape)
    line = np.rint(
        [rows + np.outer(steps, np.sin(outwards)), columns + np.outer(steps, np.cos(outwards))]
    ).astype(int)
    return np.ravel_multi_index(tuple(line), inside.shape, mode="clip").ravel()
