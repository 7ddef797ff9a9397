from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccbuild.composites.swaps.checks import between
from ccbuild.composites.swaps.registration import Registrar, cut
from ccbuild.images.pixels import Box
from ccbuild.images.reading import read_photo
from ccbuild.samples.scenes import render_scene
from ccbuild.samples.shading import Beam
from tests.composites.shadow_cases import table_case


@cache
def two_lights():
    return [
        render_scene(1, (1100, 820), lamp=lamp, beam=Beam(side)).photo
        for lamp, side in (("A", 50), ("D93", -50))
    ]


@settings(max_examples=15)
@given(st.integers(-30, 30), st.integers(-30, 30))
def test_a_shift_is_found_to_the_pixel_under_another_light(x, y):
    first, second = two_lights()
    shots = [first[30:790, 30:1054], second[30 - y : 790 - y, 30 - x : 1054 - x]]
    assert between(*Registrar(shots).offsets) == (x, y)


@pytest.mark.parametrize("seed", range(0, 40, 5))
def test_a_moving_shadow_is_not_taken_for_a_moving_camera(seed):
    assert set(Registrar(table_case(seed).shots).offsets) == {(0, 0)}


def test_blank_and_unrelated_shots_are_left_in_place():
    noise = np.random.default_rng(0).integers(0, 256, (2, 90, 120, 3), np.uint8)
    assert set(Registrar([*noise, np.zeros_like(noise[0])]).offsets) == {(0, 0)}


def test_an_overhanging_cut_repeats_the_border():
    pixels = np.arange(12, dtype=np.uint8).reshape(3, 4)
    np.testing.assert_array_equal(cut(pixels, Box(0, 0, 4, 3), (1, -2)), np.pad(pixels, 2, "edge")[:3, 3:7])


def test_the_sfu_ball_is_found_shifted_and_the_chart_still(shared):
    ball, chart = (
        Registrar(
            [read_photo(path) for path in sorted((shared / "multilight/sfu_lab" / name).iterdir())]
        ).offsets
        for name in ("ball", "macbeth")
    )
    assert all(2 <= np.hypot(*between(ball[0], other)) <= 10 for other in ball[1:])
    assert set(chart) == {(0, 0)}
