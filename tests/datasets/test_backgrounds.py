import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.datasets.backgrounds import Background
from ccbuild.images.stored import read_stored_rgb
from tests import foreign


@pytest.fixture(scope="module")
def mismatch(tmp_path_factory):
    path = tmp_path_factory.mktemp("backgrounds") / "picture.jpg"

    def stored(pixels, quality, subsampling):
        foreign.save(path, pixels, quality=quality, subsampling=subsampling)
        return read_stored_rgb(path)

    def compare(real, composite, mask, qualities=(95, 95), subsampling=2):
        background = Background(*stored(real, qualities[0], subsampling), mask)
        return background.mismatch(*stored(composite, qualities[1], 2))

    return compare


@given(
    st.text(max_size=4), st.tuples(*[st.integers(30, 100)] * 2), st.sampled_from([0, 2]), st.integers(0, 60)
)
def test_jpeg_alone_is_never_a_mismatch(mismatch, seed, qualities, subsampling, trim):
    real = foreign.photo(seed)
    pictures = (each[trim:, trim:] for each in (real, foreign.composite(real, (3, 0.2, 0.2)), foreign.mask()))
    assert mismatch(*map(np.ascontiguousarray, pictures), qualities, subsampling) is None


def spot(picture):
    picture[20:44, 200:224] += 10
    return picture


CHANGES = {
    "brighter": lambda picture: (picture * 1.04).astype(np.uint8),
    "warmer": lambda picture: cv2.add(picture, (5, 0, -5, 0)),
    "shifted": lambda picture: np.roll(picture, 2, axis=1),
    "spot": spot,
}


@pytest.mark.parametrize("quality", [60, 95])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_mild_or_local_change_is_found(mismatch, change, quality):
    real = foreign.photo("a")
    assert mismatch(real, change(foreign.composite(real)), foreign.mask(), (quality, quality))


def test_a_spot_is_located(mismatch):
    real = foreign.photo("a")
    x, y, width, height = mismatch(real, spot(foreign.composite(real)), foreign.mask()).box
    assert 184 < x < 212 < x + width < 240
    assert 4 < y < 32 < y + height < 60


def test_a_mask_smaller_than_the_change_is_found(mismatch):
    real = foreign.photo("a")
    assert mismatch(
        real, foreign.composite(real, (0.6, 0.6, 0.6)), cv2.erode(foreign.mask(), np.ones((25, 25)))
    )
