import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.curation.analysis import encode_linear_preview, read_linear_preview
from ccbuild.images.developing import QUANTILES, Development, choose_stops, develop, develop_colours

BLACK, SATURATION = 2048, 15303
MATRIX = (1.8, -0.7, -0.1, -0.2, 1.6, -0.4, 0.05, -0.55, 1.5)
developments = st.builds(
    Development,
    st.just(BLACK / 65535),
    st.just(SATURATION / 65535),
    st.tuples(st.floats(1, 3), st.just(1.0), st.floats(1, 4)),
    st.just(MATRIX),
    st.floats(0, 4),
)


def test_a_balanced_mid_grey_gets_its_srgb_level():
    development = Development(BLACK / 65535, SATURATION / 65535, (2, 1, 1.5), MATRIX, stops=1)
    grey = BLACK + (SATURATION - BLACK) * 0.09 / np.array([[[2, 1, 1.5]]])
    assert develop(grey.round().astype(np.uint16), development).tolist() == [[[118, 118, 118]]]


@given(developments)
def test_saturation_is_white_and_the_black_level_black(development):
    frame = np.array([[[SATURATION] * 3, [16383] * 3, [BLACK] * 3, [0] * 3]], np.uint16)
    assert develop(frame, development)[0].tolist() == [[255] * 3] * 2 + [[0] * 3] * 2


def test_a_sky_that_saturates_only_green_is_not_magenta():
    sky = np.array([[[0.6, 1, 0.8]]]) * (SATURATION - BLACK) + BLACK
    development = Development(BLACK / 65535, SATURATION / 65535, (2.1, 1, 1.5), MATRIX)
    assert develop(sky.astype(np.uint16), development).tolist() == [[[255, 255, 255]]]


@given(developments)
def test_pictures_and_colours_develop_alike_and_the_frame_is_left_alone(development):
    frame = np.random.default_rng(0).integers(BLACK, 9000, (20, 30, 3), np.uint16)
    before = frame.copy()
    colours = develop_colours(frame[2:, 3:].reshape(-1, 3) / 65535, development)
    error = np.abs(develop(frame[2:, 3:], development).reshape(-1, 3) - colours * 255)
    # Near black, the highest gains turn the rounding of a 16-bit level into several 8-bit ones.
    assert error.mean() < 0.5
    assert error[colours > 0.3].max() < 1.5
    assert (frame == before).all()


def test_eight_bits_develop_as_sixteen_do():
    frame = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    development = Development(0.1, 1, (2, 1, 1.5), MATRIX, 1)
    assert (develop(frame, development) == develop(frame.astype(np.uint16) * 257, development)).all()


def test_the_meter_makes_up_for_a_darker_frame_but_spares_a_lit_subject():
    flat = np.full((len(QUANTILES), 3), 0.05)
    assert choose_stops(flat / 2) == pytest.approx(choose_stops(flat) + 1)
    assert choose_stops(flat * 15) == 0
    lit = np.vstack([flat[:-1] / 10, [0.4] * 3])
    assert 0.7 < 0.4 * 2 ** choose_stops(lit) < 1


def test_a_negative_keeps_the_dark_levels_of_a_frame(tmp_path):
    frame = np.tile(np.geomspace(1, 13000, 256)[:, None] + BLACK, (16, 1, 3)).astype(np.uint16)
    limits = BLACK / 65535, SATURATION / 65535
    (tmp_path / "a.jpg").write_bytes(encode_linear_preview(frame, *limits))
    assert read_linear_preview(tmp_path / "a.jpg", *limits) - float(BLACK) == pytest.approx(
        frame - BLACK, rel=0.05, abs=8
    )
