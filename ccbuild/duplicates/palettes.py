"""Find photos whose colours are unusually alike: a hint where two views of a scene share few features."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ccbuild.duplicates.fingerprints import Fingerprint

LIGHTNESS_BINS, HUE_BINS = 5, 14
BLOCK = 2048  # photos compared at a time; among many more, every palette has a chance twin
FEWEST_SCENES = 50  # among fewer, unrelated photos stand out too
NEAREST = 4
STRANGERS = slice(2, 6)  # places, in a photo's ranking, that are unlikely to be further views of its scene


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


def alike_in_colour(
    fingerprints: Sequence[Fingerprint], photos: Sequence[int], groups: np.ndarray
) -> Iterator[tuple[tuple[int, int], float]]:
    """Yield the pairs of `photos`, from different groups, that are among each other's nearest in colour.

    With each comes the logarithm of how much nearer they are to each other than to strangers.
    """
    for block in np.array_split(np.array(photos, int), len(photos) // BLOCK + 1):
        if len(set(groups[block])) < FEWEST_SCENES:
            continue
        palettes = np.array([palette(fingerprints[photo].swatch) for photo in block.tolist()], np.float64)
        distances = (1.02 - palettes @ palettes.T).round(6)  # never 0, so that ratios stay modest
        np.fill_diagonal(distances, np.inf)
        near = distances <= np.partition(distances, NEAREST - 1)[:, NEAREST - 1, None]
        distances[groups[block][:, None] == groups[block]] = np.inf
        usual = np.sort(distances)[:, STRANGERS].mean(axis=1)
        for one, other in np.argwhere(np.triu(near & near.T & np.isfinite(distances))):
            margin = np.log((usual[one] + usual[other]) / 2 / distances[one, other])
            yield (int(block[one]), int(block[other])), max(float(margin), 0)
