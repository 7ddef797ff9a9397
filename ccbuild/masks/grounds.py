"""Find the background of a mask picture, which need not be black, and make it black."""

import cv2
import numpy as np

from ccbuild.images.pixels import to_mask, to_uint8

RINGING = 24  # 8-bit levels by which a JPEG strays from a flat colour
SURROUNDS = 0.7  # the share of the picture's edge that another value must hold to displace black
PET_LABELS, PET_BACKGROUND = [1, 2, 3], 2  # Oxford-IIIT Pet: animal, background, unknown band


def on_black(samples: np.ndarray, lossy: bool, black_may_mark: bool) -> np.ndarray:
    """Return (height, width, channels) samples whose background is 0.

    Where there is no black, the background is the value along most of the picture's edge. With
    `black_may_mark`, so is a value that has all four corners and most of the edge.
    """
    tolerance = RINGING if lossy else 0
    samples = to_uint8(samples) if lossy else samples
    edge = np.concatenate([samples[0], samples[-1], samples[:, 0], samples[:, -1]]).astype(int)
    corners = samples[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    if (corners.max(axis=1) <= tolerance).any():
        return samples
    colours, counts = np.unique(edge, axis=0, return_counts=True)
    ground = colours[counts.argmax()]
    has_black = cv2.hasNonZero(cv2.inRange(samples, 0.0 * ground, 0.0 * ground + tolerance))
    if has_black or lossy:
        on_edge, in_corners = (np.abs(part - ground).max(axis=1) <= tolerance for part in (edge, corners))
        if (has_black and not black_may_mark) or on_edge.mean() < SURROUNDS or not in_corners.all():
            return samples
    distance = np.abs(samples.astype(np.int32) - ground.astype(np.int32)).max(axis=2)
    if distance.max() <= tolerance:  # one colour marks the whole picture
        return samples
    soft = np.rint(distance * (255 / distance.max())).astype(np.uint8)[..., None]
    if lossy:
        return soft

    weights = 2 ** (16 * np.arange(samples.shape[2]))
    labels, background = samples @ weights, int(ground @ weights)
    values = np.unique(labels)
    if len(values) == 3 and (mask := _from_trimap(labels, values.tolist(), background)) is not None:
        return mask[..., None]
    if _has_soft_edges(labels, len(values)):
        return soft
    swapped = samples.copy()
    swapped[labels == 0], swapped[labels == background] = ground, 0
    return swapped


def _has_soft_edges(labels: np.ndarray, values: int) -> bool:
    """Whether most values never fill a square of four pixels, as labels do."""
    inner = labels[:-1, :-1]
    flat = (inner == labels[1:, :-1]) & (inner == labels[:-1, 1:]) & (inner == labels[1:, 1:])
    return 2 * len(np.unique(inner[flat])) < values


def _from_trimap(labels: np.ndarray, values: list[int], background: int) -> np.ndarray | None:
    """Return the object, if one of three values is a band that parts the other two."""
    regions = {value: labels == value for value in values}
    grown = {value: cv2.dilate(to_mask(region), np.ones((3, 3))) > 0 for value, region in regions.items()}
    for band in values:
        first, second = (value for value in values if value != band)
        direct, across = (np.count_nonzero(grown[first] & regions[other]) for other in (second, band))
        if 10 * direct < across and (grown[second] & regions[band]).any():
            if values == PET_LABELS and band == PET_LABELS[-1]:  # the animal may fill the frame
                background = PET_BACKGROUND
            if background != band:
                return nearer_to(regions[first + second - background], regions[background])
    return None


def nearer_to(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Return the 0 and 255 mask of the pixels that are nearer to one bool region than to the other."""
    near, far = (cv2.distanceTransform(to_mask(~region), cv2.DIST_L2, 3) for region in (inside, outside))
    return to_mask(near < far)
