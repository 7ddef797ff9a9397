"""Rule out most of a picture before the search: texture varies in brightness, and a chart in every way."""

import cv2
import numpy as np

from ccbuild.images.pixels import resize, size_of

CELL = 8  # pixels; colours are pooled over 2 x 2 cells
REACH = 2  # cells, from the colourful patches to the grey row and the far corners
LEAST_VARIETY = 0.02  # the smallest and dullest real charts reach about 0.05
# Variation that does not count: in levels, as a share of the level, and at most as a share of the brightest.
ROUNDING, NOISE, MOST_NOISE = 0.5, 0.1, 0.025


def multicoloured(picture: np.ndarray) -> np.ndarray:
    """Return a mask of 0 and 255 round the places of a uint8 RGB picture where a small chart may lie.

    There the channels vary independently, so their correlation matrix has a large determinant. Exposure,
    white balance and black levels do not change it.
    """
    columns, rows = (side // CELL for side in size_of(picture))
    halved = resize(picture[: rows * CELL, : columns * CELL], (columns * CELL // 2, rows * CELL // 2))
    channels = np.array(cv2.split(halved), np.float32)

    def pooled(planes: np.ndarray) -> np.ndarray:
        cells = resize(planes.reshape(-1, planes.shape[2]), (columns, 3 * rows)).reshape(3, rows, columns)
        return np.array([cv2.blur(plane, (2, 2)) for plane in cells])

    following = [1, 2, 0]
    means = pooled(channels)
    variances = pooled(channels**2) - means**2
    covariances = pooled(channels * channels[following]) - means * means[following]
    determinant = variances.prod(axis=0) + 2 * covariances.prod(axis=0)
    determinant -= (variances[[2, 0, 1]] * covariances**2).sum(axis=0)
    levels = means - means.min(axis=(1, 2), keepdims=True)
    noise = np.minimum(NOISE * levels, MOST_NOISE * levels.max(axis=(1, 2), keepdims=True)) ** 2 + ROUNDING**2
    varied = determinant > LEAST_VARIETY * (variances + noise).prod(axis=0)
    near = cv2.dilate(varied * np.uint8(255), np.ones((2 * REACH + 1,) * 2, np.uint8))
    margins = (0, picture.shape[0] % CELL, 0, picture.shape[1] % CELL)
    return cv2.copyMakeBorder(near.repeat(CELL, axis=1).repeat(CELL, axis=0), *margins, cv2.BORDER_REPLICATE)
