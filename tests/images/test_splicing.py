import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ccbuild.images.boxes import Box
from ccbuild.images.splicing import SplicedJpeg
from ccbuild.images.writing import encode_jpeg


@settings(max_examples=150)
@given(st.integers(1, 420), st.integers(1, 200), st.integers(1, 100), st.data())
def test_a_spliced_jpeg_has_the_bytes_of_a_full_encode(width, height, quality, data):
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    box = Box(x, y, data.draw(st.integers(1, width - x)), data.draw(st.integers(1, height - y)))
    rng = np.random.default_rng(0)
    real = rng.integers(0, 256, (height, width, 3), np.uint8)
    composite = real.copy()
    composite[box.slices] = rng.integers(0, 256, (box.height, box.width, 3))

    jpeg = SplicedJpeg(real, quality)

    assert jpeg.edited(box, composite[box.slices]) == encode_jpeg(composite, quality, jpeg.run)
    assert jpeg.data == encode_jpeg(real, quality, jpeg.run)
    beside = Box(max(x - 1, 0), y, 1, 1)  # an edit leaves nothing behind for the next
    assert jpeg.edited(beside, real[beside.slices]) == jpeg.data
