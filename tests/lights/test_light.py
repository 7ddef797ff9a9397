import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ccbuild import InputError, Light, relight
from ccbuild.images.pixels import srgb_to_linear
from ccbuild.lights.light import STANDARD_PATCHES, swap_row_order
from tests.lights.cameras import CHART, COOL, WARM, shoot


def test_grey_first_order_starts_with_white_and_ends_with_bluish_green():
    grey_first = swap_row_order(STANDARD_PATCHES) * 255
    assert_allclose(grey_first[[0, 5, 23]], [(245, 245, 243), (49, 49, 51), (92, 190, 172)])


@pytest.mark.parametrize(
    ("colours", "message"),
    [
        (STANDARD_PATCHES[:23], r"\(24, 3\), not \(23, 3\)"),
        (STANDARD_PATCHES * 255, "Divide 8-bit values by 255"),
        (STANDARD_PATCHES - 0.5, "on 0-1"),
        (STANDARD_PATCHES + np.inf, "on 0-1"),
        (STANDARD_PATCHES * np.nan, "All 24"),
        ("chart.csv", "rows of three numbers"),
    ],
)
def test_wrong_patches_are_refused(colours, message):
    with pytest.raises(InputError, match=message):
        Light.from_patches(colours)


def test_a_light_keeps_its_own_copy_and_one_nan_spoils_the_row():
    colours = STANDARD_PATCHES.copy()
    colours[3, 1] = np.nan
    light = Light.from_patches(colours)
    colours[:] = 0
    assert np.isnan(light.patches[3]).all()
    assert_array_equal(light.patches[4:], STANDARD_PATCHES[4:])


def test_pickling_keeps_the_exposure():
    light = WARM.exposed(-1)
    assert_array_equal(pickle.loads(pickle.dumps(light)).patches, light.patches)


@pytest.mark.parametrize("lost", [slice(0), slice(18, 24)])
@pytest.mark.parametrize(
    ("gains", "exposure", "warmth"), [(1, 0, 0), (0.25, -2, 0), (4, 2, 0), ((1, 0.5, 0.25), -0.86, 2)]
)
def test_exposure_and_warmth_are_in_stops(gains, exposure, warmth, lost):
    patches = shoot(CHART, gains)
    patches[lost] = np.nan
    light = Light.from_patches(patches)
    assert (light.exposure, light.warmth) == pytest.approx((exposure, warmth), abs=0.01)


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("stops", [-2, 1.5])
def test_an_exposed_light_shows_grey_that_much_brighter(method, stops):
    grey = STANDARD_PATCHES[None, 21:22]
    before, after = (relight(grey, Light.standard(), t, method=method) for t in (COOL, COOL.exposed(stops)))
    assert_allclose(np.log2(srgb_to_linear(after) / srgb_to_linear(before)), stops, atol=0.1)
    assert COOL.exposed(stops).exposure == pytest.approx(COOL.exposure + stops)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_exposing_past_white_leaves_the_shadows_true(method):
    shadows = CHART[None, [0, 3, 9, 22, 23]]
    relit = relight(shoot(shadows, 1), Light.standard(), Light.standard().exposed(2), method=method)
    assert_allclose(relit, shoot(shadows, 4), atol=0.02)


def test_describing_a_light_loads_neither_numba_nor_torch():
    code = (
        "import sys, ccbuild; ccbuild.Light.standard().exposure; print({'numba', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
