"""What the pretrained model is shown of a picture: the quick model's points, and a thumbnail."""

import zlib

import cv2
import numpy as np

from ccbuild.models.points import choose_points, pasted_seam, pasted_sources, take

THUMBNAIL = 96  # its side in pixels
RADII = (0.06, 0.3)  # of an extra region, in sides of the picture


def view(pictures: np.ndarray) -> np.ndarray:
    """Return the points, then the thumbnail's pixels, of (N, side, side, C) pictures that end in one mask."""
    mask = np.ascontiguousarray(pictures[0, ..., -1])
    sources = pasted_sources(mask)
    points = take(pictures, np.concatenate([choose_points(mask), pasted_seam(mask, sources)]))
    # A backbone would learn to read the seam, so it never sees one.
    thumbnails = _reduced(take(pictures, sources.reshape(mask.shape))[..., :-1], mask)
    return np.concatenate([points, thumbnails.reshape(len(pictures), THUMBNAIL**2, -1)], 1)


def _reduced(pictures: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Reduce pictures and append their mask, so that no pixel mixes foreground with background."""

    def shrunk(picture: np.ndarray) -> np.ndarray:
        return cv2.resize(picture, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).astype(np.float32)

    cover = shrunk(mask / np.float32(255))[..., None]
    inside = cover > cover.max() / 2
    share = np.where(inside, cover, 1 - cover)

    def separately(picture: np.ndarray) -> np.ndarray:
        inner = shrunk(cv2.copyTo(picture, mask))
        return np.where(inside, inner, shrunk(picture) - inner) / share

    parts = (np.split(picture, picture.shape[2] // 3, 2) for picture in pictures)
    reduced = [np.dstack([*map(separately, map(np.ascontiguousarray, some)), 255 * inside]) for some in parts]
    return np.rint(reduced).clip(0, 255).astype(np.uint8)


def view_of_other_region(pair: np.ndarray) -> np.ndarray:
    """Return the view of a (side, side, 7) pair's real photo, unchanged, with a random region as its object.

    A backbone tells a few hundred objects apart and learns their colours by heart. Regions never run out.
    """
    real = np.ascontiguousarray(pair[..., 3:6])
    mask = _region(real, np.random.default_rng(zlib.crc32(pair.tobytes())))
    return view(cv2.merge([real, mask])[None])[0][:, [0, 1, 2, 0, 1, 2, 3]]


def _region(picture: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the mask of a random ellipse whose outline has moved to the picture's edges."""
    small = cv2.pyrDown(picture)
    axes = 2 * len(small) * np.exp(random.uniform(*np.log(RADII)) + random.normal(0, 0.3) * np.array([1, -1]))
    centre, angle = len(small) * random.uniform(0.15, 0.85, 2), random.uniform(0, 180)
    markers = np.ones(small.shape[:2], np.int32)
    for scale, label in ((1.6, 0), (0.6, 2)):
        cv2.ellipse(markers, (centre.tolist(), (scale * axes).tolist(), angle), [label], -1)
    inside = cv2.watershed(small, markers) == 2
    return (cv2.pyrUp(inside * np.uint8(255)) > 127) * np.uint8(255)
