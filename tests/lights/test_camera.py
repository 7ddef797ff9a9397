"""The default method's fidelity, with the faults that users of other colour tools have reported."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from skimage.color import rgb2lab

from ccbuild import InputError, Light, relight
from ccbuild.images.pixels import to_float
from ccbuild.images.reading import read_photo
from ccbuild.lights.camera import METAMERS
from ccbuild.lights.formulas import inverse_tone, tone
from ccbuild.lights.light import STANDARD_PATCHES
from tests.lights.cameras import (
    CHART,
    COOL,
    WARM,
    cool_camera,
    published_charts,
    random_light,
    random_picture,
    shoot,
    warm_camera,
)

lights = st.integers(0, 10**6).map(random_light)
OBJECTS = np.random.default_rng(0).dirichlet(np.full(24, 0.1), (20, 20)) @ CHART.clip(0)
OBJECTS *= np.geomspace(0.05, 1, 20)[:, None]  # mixed pigments, from deep shade to full light


def miss(light, camera):
    """Return the mean error, in levels, of objects relit from the cool light to this one."""
    return 255 * np.abs(relight(cool_camera(OBJECTS), COOL, light) - camera(OBJECTS)).mean()


@given(st.floats(0.001, 4), st.floats(0.05, 30), st.floats(0.04, 20))
def test_any_tone_curve_rises_and_is_undone(toe, low, high):
    linear = np.linspace(-2, 12, 1001)
    encoded = tone(linear, toe, low, high)
    assert (np.diff(encoded) > 0).all()
    assert_allclose(inverse_tone(encoded, toe, low, high), linear, atol=1e-9)


def test_colours_that_are_not_on_the_chart_come_out_true():
    assert miss(WARM, warm_camera) < 1


@given(lights)
def test_five_passes_from_a_light_to_itself_change_nothing(light):
    picture = relit = random_picture((32, 32))
    for _ in range(5):
        relit = relight(relit, light, Light.from_patches(light.patches))
    assert_allclose(relit, picture, atol=1)


@given(lights, lights, lights)
def test_a_detour_through_another_light_changes_nothing(a, b, c):
    picture = random_picture((32, 32), np.float64)
    halfway = relight(picture, a, b)
    inside = ((halfway > 0) & (halfway < 1)).all(axis=-1)
    assert_allclose(relight(halfway, b, c)[inside], relight(picture, a, c)[inside], atol=1e-8)


@given(lights, lights)
def test_black_stays_black_and_greys_keep_their_order(source, target):
    grey = source.patches[21]
    ramp = relight(np.linspace(0, 1, 64)[None, :, None] * grey / grey.max(), source, target)
    lightness = rgb2lab(ramp)[0, :, 0]
    assert not ramp[0, 0].any()
    assert (np.maximum.accumulate(lightness) - lightness).max() < 1


def test_no_pair_of_real_charts_folds_a_grey_ramp(shared):
    charts = list(published_charts(shared).values())
    lights = [Light.from_patches(chart) for chart in charts]
    for chart, source in zip(charts, lights, strict=True):
        grey = chart[19:22].mean(axis=0)
        ramp = np.linspace(0, 1, 64, dtype=np.float32)[None, :, None] * np.float32(grey / grey.max())
        lightness = rgb2lab(np.concatenate([relight(ramp, source, target) for target in lights]))[..., 0]
        assert (np.maximum.accumulate(lightness, axis=1) - lightness).max() < 1


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_noisy_patches_give_a_smooth_cube(axis):
    noise = np.random.default_rng(1).normal(0, 0.03, (2, 24, 3))
    source, target = (
        Light.from_patches(p.clip(0, 1)) for p in noise + np.array([WARM.patches, COOL.patches])
    )
    cube = np.stack(np.meshgrid(*[np.linspace(0, 1, 52)] * 3, indexing="ij"), axis=-1)
    relit = relight(cube.reshape(1, -1, 3), source, target).reshape(cube.shape)
    steps = 255 * np.abs(np.diff(relit, axis=axis))  # for five levels of input
    assert np.isfinite(relit).all()
    assert np.percentile(steps, 99) < 25


def test_clipped_patches_are_reported_and_do_not_steer_the_fit():
    def bright_camera(linear):
        return shoot(linear, 1.6)

    light = Light.from_patches(bright_camera(CHART))
    assert light.clipped[18].all()
    assert light.clipped[15].tolist() == [True, False, False]  # yellow
    assert miss(light, bright_camera) < 1


def test_a_blown_patch_counts_no_more_than_a_missing_one():
    blown, missing = WARM.patches.copy(), WARM.patches.copy()
    blown[[15, 18]], missing[[15, 18]] = [(1, 1, 0.4), (1, 1, 1)], np.nan
    results = [relight(cool_camera(OBJECTS), COOL, Light.from_patches(p)) for p in (blown, missing)]
    assert_allclose(*results, atol=1 / 255)


def test_glare_on_four_patches_hardly_shows():
    glare = np.isin(np.arange(24), [7, 8, 13, 14])[:, None]
    assert miss(Light.from_patches(warm_camera(CHART + 0.25 * glare)), warm_camera) < 2


def test_light_falling_off_across_the_chart_hardly_shows():
    shading = np.tile(np.geomspace(0.85, 1 / 0.85, 6), 4)[:, None]
    assert miss(Light.from_patches(warm_camera(CHART * shading)), warm_camera) < 1


@pytest.mark.parametrize("gains", [(0.5, 1, 0.4), (1, 0.6, 0.25), (0.4, 0.6, 1)])
def test_blown_highlights_stay_neutral(gains):
    greys = np.geomspace(0.5, 8, 40)[None, :, None] * np.ones(3)
    relit = relight(
        shoot(greys, gains), Light.from_patches(shoot(CHART, gains)), Light.standard().exposed(-3)
    )
    assert np.ptp(relit, axis=-1).max() < 8 / 255


def test_bit_depth_and_file_type_do_not_matter(tmp_path):
    scene = warm_camera(np.concatenate([CHART, OBJECTS.reshape(-1, 3)]))[None]
    results = []
    for name, dtype in (("8.png", np.uint8), ("16.png", np.uint16), ("16.tif", np.uint16)):
        cv2.imwrite(str(tmp_path / name), np.rint(scene[..., ::-1] * np.iinfo(dtype).max).astype(dtype))
        photo = read_photo(tmp_path / name)
        results.append(to_float(relight(photo, Light.from_patches(to_float(photo)[0, :24]), COOL)))
    assert_allclose(results[1], results[2])
    assert np.abs(results[0] - results[1]).mean() < 1 / 255


def test_the_grey_row_is_enough_and_less_is_refused():
    patches = shoot(CHART, (0.8, 0.6, 0.4))
    patches[:18] = np.nan
    assert miss(Light.from_patches(patches), lambda linear: shoot(linear, (0.8, 0.6, 0.4))) < 1.5
    patches[18] = 1
    with pytest.raises(InputError, match=r"needs 6 patches .* has 5"):
        relight(OBJECTS, COOL, Light.from_patches(patches))


@pytest.mark.parametrize(
    "patches",
    [
        STANDARD_PATCHES[:, [1, 1, 1]],
        STANDARD_PATCHES * (1, 0.5, 0),
        STANDARD_PATCHES**2.2,
        STANDARD_PATCHES / 20,
    ],
    ids=["colourless", "no blue", "linear", "nearly black"],
)
def test_odd_charts_stay_invertible(patches):
    picture, light = random_picture((32, 32)), Light.from_patches(patches)
    assert_allclose(relight(picture, light, light), picture, atol=1)


@pytest.mark.filterwarnings("ignore")
def test_the_metamers_come_from_the_published_spectra():
    import colour

    def values(spectrum):
        return spectrum.copy().align(colour.SpectralShape(420, 680, 10)).values

    chart = np.array([values(patch) for patch in colour.SDS_COLOURCHECKERS["ColorChecker N Ohta"].values()])
    eye = values(colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"])
    eye *= values(colour.SDS_ILLUMINANTS["D65"])[:, None]
    left = chart - chart @ eye @ np.linalg.lstsq(chart @ eye, chart)[0]
    components, sizes, _ = np.linalg.svd(left * np.sqrt(eye.sum(axis=1)), full_matrices=False)
    expected = (components * sizes / sizes[0]).T[:2]
    assert_allclose(METAMERS.T @ METAMERS, expected.T @ expected, atol=0.01)  # whatever their signs
