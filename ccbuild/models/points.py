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
BAND = 6  # pixels outside the mask that are replaced to hide the seam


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

    def draw(self, examples: Tensor, pasted_share: float, random: np.random.Generator) -> Tensor:
        """Return a random selection of this size from (B, N, C) examples, some with their pasted seams."""
        foreground = random.permutation(FOREGROUND)[: self.foreground]
        background = FOREGROUND + random.permutation(BACKGROUND)[: self.background]
        seam = CROSSINGS * np.arange(len(STEPS))[:, None] + random.permutation(CROSSINGS)[: self.crossings]
        pasted, parts = random.binomial(len(examples), pasted_share), []
        for some, start in ((examples[:pasted], POINTS), (examples[pasted:], FOREGROUND + BACKGROUND)):
            places = np.concatenate([foreground, background, start + seam.ravel()])
            parts.append(some.index_select(1, torch.from_numpy(places).to(examples.device)))
        return torch.cat(parts)


WHOLE = Sample()


def choose_points(mask: np.ndarray) -> np.ndarray:
    """Return the flat positions of the points for a mask, in which nonzero is foreground."""
    inside = (mask > 0).astype(np.uint8)
    return np.concatenate(
        [spread(inside, FOREGROUND), spread(1 - inside, BACKGROUND), _crossings(inside, STEPS)]
    )


def pasted_seam(mask: np.ndarray) -> np.ndarray:
    """Return the seam's points as if the object were pasted: those outside it lie further out."""
    return seam_sources(mask)[_crossings((mask > 0).astype(np.uint8), STEPS + BAND * (STEPS > 0))]


def seam_sources(mask: np.ndarray) -> np.ndarray:
    """Return the flat position that each pixel takes its colour from when the seam is hidden.

    Where a mask cuts through one surface, the step across it gives the change away, and an object from
    another photo has no such step. So a band round the mask takes the nearest colours beyond it.
    """
    inside, sources = mask > 0, np.arange(mask.size)
    covered = cv2.dilate(inside.view(np.uint8), None, iterations=BAND)  # type: ignore[call-overload]
    if len(beyond := np.flatnonzero(covered == 0)):
        labels = cv2.distanceTransformWithLabels(covered, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
        sources = np.where(inside.ravel(), sources, beyond[labels.ravel() - 1])
    return sources


def take(pictures: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the (..., N, C) points of (..., H, W, C) pictures."""
    return pictures.reshape(*pictures.shape[:-3], -1, pictures.shape[-1]).take(places, axis=-2)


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
