"""Tell which way round a chart lies whose corner patches a person has marked."""

import numpy as np

from ccbuild.charts.reading import centres_from_corners, read_chart


def order_corners(photo: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the (4, 2) centres of the corner patches, given in any order, as patches 1, 6, 24 and 19."""
    offsets = points - points.mean(axis=0)
    clockwise = points[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    orders = [np.roll(ring, turn, axis=0) for ring in (clockwise, clockwise[::-1]) for turn in range(4)]
    return max(orders, key=lambda corners: read_chart(photo, centres_from_corners(corners)).quality)
