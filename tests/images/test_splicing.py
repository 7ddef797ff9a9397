import cv2
import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ccbuild.images.jpeg import through_jpeg
from ccbuild.images.pixels import Box
from ccbuild.images.splicing import SplicedJpeg


@settings(max_examples=300)
@given(st.integers(1, 420), st.integers(1, 200), st.integers(1, 100), st.integers(0, 2**32))
@example(1601, 1202, 95, 0)  # several strips
def test_a_spliced_jpeg_has_the_bytes_of_a_full_encode(width, height, quality, seed):
    rng = np.random.default_rng(seed)
    real = rng.integers(0, 256, (height, width, 3), np.uint8)
    jpeg = SplicedJpeg(real, quality)

    _assert_as_libjpeg_would(jpeg.data, real, quality)
    for share in (1, 0.002, 0.5):  # an edit must leave nothing behind for the next
        x, y = (0, 0) if share == 1 else rng.integers([width, height]).tolist()
        most = [width - x, height - y]
        box = Box(x, y, *np.minimum(rng.integers(1, np.multiply(most, 2) + 1), most).tolist())
        mask = (rng.random(box.size[::-1]) < share).astype(np.uint8)
        for _ in range(2):
            composite = real.copy()
            composite[box.slices][mask > 0] = rng.integers(0, 256, (mask.sum(), 3))
            spliced = jpeg.edited(box, mask, composite[box.slices])
            assert spliced == SplicedJpeg(composite, quality).data


def _assert_as_libjpeg_would(data, picture, quality):
    """But for the rounding in the last row of units, which libjpeg fills out in its own way."""
    ours = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    usual, whole = through_jpeg(picture, quality), max(len(picture) // 16 * 16 - 1, 0)
    assert np.array_equal(ours[:whole], usual[:whole])
    errors = [cv2.absdiff(each, picture)[whole:].mean() for each in (ours, usual)]
    assert errors[0] < 1.2 * errors[1] + 200 / picture[whole:].size ** 0.5
