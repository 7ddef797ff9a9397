"""Find photos whose colours or edges are unusually alike: a hint where two views share few features."""

from collections.abc import Iterator, Sequence
from itertools import chain

import cv2
import numpy as np

from ccbuild.duplicates.alignment import edges
from ccbuild.duplicates.fingerprints import Fingerprint

LIGHTNESS_BINS, HUE_BINS = 5, 14
BLOCK = 2048  # photos compared at a time; among many more, every palette has a chance twin
FEWEST_SCENES = 50  # among fewer, unrelated photos stand out too
NEAREST = 4
STRANGERS = slice(2, 6)  # places, in a photo's ranking, that are unlikely to be further views of its scene
LAYOUT_SIZE = (56, 42)
LEAST_DEVIATIONS, MARGIN_PER_DEVIATION = 4.0, 0.1  # of the correlations between unrelated layouts
MOST_MARGIN = 0.7


def layout(sketch: np.ndarray) -> np.ndarray:
    """Return a sketch's edges as a vector of small whole numbers, whose products are exact on any machine."""
    return np.rint(16 * edges(cv2.resize(sketch, LAYOUT_SIZE, interpolation=cv2.INTER_AREA))).ravel()


def palette(swatch: np.ndarray) -> np.ndarray:
    """Return a tiny uint8 RGB picture's smooth CIELAB histogram, as a unit vector."""
    lab = cv2.cvtColor(swatch, cv2.COLOR_RGB2LAB).reshape(-1, 3).T.astype(np.float32)
    lightness, ab = lab[0], lab[1:] - 128
    a, b = (
        1 + ab / (9 * np.sqrt(np.hypot(*ab) + 4))
    ) / 2  # finer bins for the dull colours, which are common
    hues = _shares(a, HUE_BINS)[:, :, None] * _shares(b, HUE_BINS)[:, None]
    histogram = (_shares(lightness / 256, LIGHTNESS_BINS).T @ hues.reshape(len(hues), -1)).ravel() ** 0.4
    return histogram / np.linalg.norm(histogram)


def _shares(values: np.ndarray, bins: int) -> np.ndarray:
    offsets = values[:, None] * bins - np.arange(0.5, bins, dtype=np.float32)
    return np.exp(-2 * np.minimum(offsets**2, 9))  # smaller numbers would be slow to multiply


def alike_overall(
    fingerprints: Sequence[Fingerprint], photos: Sequence[int], groups: np.ndarray
) -> dict[tuple[int, int], float]:
    """Return the pairs of `photos`, from different groups, that stand out, and by what margin."""
    margins: dict[tuple[int, int], float] = {}
    for block in np.array_split(np.array(photos, int), len(photos) // BLOCK + 1):
        if len(set(groups[block])) < FEWEST_SCENES:
            continue
        some = (fingerprints[photo] for photo in block.tolist())
        palettes, layouts = zip(*((palette(each.swatch), layout(each.sketch)) for each in some), strict=True)
        apart = groups[block][:, None] != groups[block]
        for one, other, margin in chain(
            _by_colour(np.array(palettes, float), apart), _by_layout(np.array(layouts), apart)
        ):
            pair = int(block[one]), int(block[other])
            margins[pair] = max(margins.get(pair, 0), min(float(margin), MOST_MARGIN))
    return margins


def _by_colour(palettes: np.ndarray, apart: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """The margin is the logarithm of how much nearer two photos are to each other than to strangers."""
    distances = (1.02 - palettes @ palettes.T).round(6)  # never 0, so that ratios stay modest
    np.fill_diagonal(distances, np.inf)
    usual = np.sort(np.where(apart, distances, np.inf))[:, STRANGERS].mean(axis=1)
    for one, other in np.argwhere(_mutually_nearest(distances) & apart):
        yield one, other, np.log((usual[one] + usual[other]) / 2 / distances[one, other])


def _by_layout(layouts: np.ndarray, apart: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """A fixed camera keeps its edges in place, even from day to night."""
    lengths = np.sqrt(np.einsum("ij,ij->i", layouts, layouts)) + 1
    correlations = layouts @ layouts.T / lengths / lengths[:, None] * apart
    deviations = correlations / (correlations[apart].std() + 1e-6)
    for one, other in np.argwhere(_mutually_nearest(-deviations) & (deviations > LEAST_DEVIATIONS)):
        yield one, other, MARGIN_PER_DEVIATION * (deviations[one, other] - LEAST_DEVIATIONS)


def _mutually_nearest(distances: np.ndarray) -> np.ndarray:
    near = distances <= np.partition(distances, NEAREST - 1)[:, NEAREST - 1, None]
    return np.triu(near & near.T)
