import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccbuild import InputError, Light, relight
from ccbuild.lights.light import STANDARD_PATCHES
from ccbuild.lights.methods import fit_paper
from tests.lights.cameras import COOL, WARM, paper_terms, plain_paper, published_charts, random_picture

# The published forward matrices of these charts are not least-squares fits of eleven terms.
OTHER_FITS = {
    *("IMG_0305", "IMG_0456", "IMG_0549", "IMG_0553", "OlympusEPL6_0035", "OlympusEPL6_0123"),
    *("8D5U5599", "IMG_0290"),
}
DEGREES = np.array([1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 0])


def test_the_published_matrices_are_reproduced(shared):
    folder = shared / "ccharmony/polynomial_matching_coefficients"
    charts, missed = published_charts(shared), set()
    for name, patches in charts.items():
        for suffix, matrix in zip(("", "_reverse"), fit_paper(patches), strict=True):
            published = np.load(folder / f"{name}{suffix}.npy") * 255.0 ** (DEGREES - 1)
            if not np.allclose(matrix, published, rtol=1e-6, atol=1e-6):
                missed.add(name + suffix)
    assert len(charts) == 250
    assert missed == OTHER_FITS


def test_the_kernel_keeps_to_one_level_on_real_charts(shared):
    lights = [Light.from_patches(patches) for patches in published_charts(shared).values()]
    picture = random_picture((20, 50))
    for source, target in zip(lights, lights[::-1], strict=True):
        relit = relight(picture, source, target, method="paper")
        assert_allclose(relit, 255 * plain_paper(picture / 255, source, target), atol=0.6)


def test_every_patch_that_is_not_nan_counts():
    patches = WARM.patches.copy()
    patches[18], patches[23], patches[5] = 1, 0, np.nan
    kept = np.arange(24) != 5
    terms = paper_terms(patches[kept])
    misses = terms @ fit_paper(patches)[0].T - STANDARD_PATCHES[kept]
    assert_allclose(terms.T @ misses, 0, atol=1e-10)  # the normal equations


def test_floats_are_not_rounded_at_either_step():
    picture = random_picture((9, 9), np.float64)
    assert_allclose(relight(picture, WARM, COOL, method="paper"), plain_paper(picture, WARM, COOL), atol=1e-7)


def test_fewer_patches_than_terms_are_refused():
    patches = WARM.patches.copy()
    patches[10:] = np.nan
    with pytest.raises(InputError, match="needs 11 usable patches, and this chart has 10"):
        relight(random_picture((2, 2)), Light.from_patches(patches), COOL, method="paper")
