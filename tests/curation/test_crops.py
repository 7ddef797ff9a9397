import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ccbuild.curation.crops import largest_free_box, margin_round

WIDTH, HEIGHT = 36, 28


def blocked_pixels(outline):
    """A pixel is blocked when its square, grown by the margin, meets the outline."""
    reach = margin_round(outline) + 0.5
    corners = np.float32([[-reach, -reach], [reach, -reach], [reach, reach], [-reach, reach]])
    grown = cv2.convexHull((outline[:, None] + corners).reshape(-1, 2).astype(np.float32))
    return np.array(
        [[cv2.pointPolygonTest(grown, (x, y), False) >= 0 for x in range(WIDTH)] for y in range(HEIGHT)]
    )


def brute_force_area(blocked):
    sums = np.pad(blocked.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    top, bottom, left, right = np.ix_(*(np.arange(side + 1) for side in (HEIGHT, HEIGHT, WIDTH, WIDTH)))
    inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.where(inside == 0, (bottom - top).clip(0) * (right - left).clip(0), 0).max()


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.integers(0, 4), st.booleans())
def test_the_crop_is_free_and_no_free_box_is_larger(seed, charts, upright):
    rng = np.random.default_rng(seed)
    outlines = [
        cv2.boxPoints(
            (
                rng.uniform(-3, (WIDTH + 3, HEIGHT + 3)),
                rng.uniform(1, 16, 2),
                0 if upright else rng.uniform(0, 180),
            )
        ).astype(float)
        for _ in range(charts)
    ]
    blocked = sum(map(blocked_pixels, outlines), np.zeros((HEIGHT, WIDTH), int))

    box = largest_free_box((WIDTH, HEIGHT), outlines)

    assert not blocked[box.slices].any()
    assert box.area == blocked[box.slices].size == brute_force_area(blocked)


def test_a_dozen_charts_all_stay_out():
    outlines = [np.array([[x, 1], [x + 1, 1], [x + 1, 3], [x, 3]], float) for x in range(0, WIDTH, 3)]
    assert largest_free_box((WIDTH, HEIGHT), outlines) == (0, 6, WIDTH, HEIGHT - 6)
