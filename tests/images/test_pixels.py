import numpy as np
import pytest
from skimage.color import rgb2lab

from ccbuild.images.pixels import halve_towards, linear_to_lab, resize, srgb_to_linear


@pytest.mark.parametrize("reduce", [resize, halve_towards])
@pytest.mark.parametrize("shape", [(750, 1000), (751, 1001)])
def test_the_finest_stripes_reduce_to_grey(reduce, shape):
    stripes = np.zeros(shape, np.uint8)
    stripes[:, ::2] = 255
    assert reduce(stripes, (256, 192)).std() < 5


def test_cielab_is_scikit_images():
    colours = np.random.default_rng(0).random((500, 3))
    assert linear_to_lab(srgb_to_linear(colours)) == pytest.approx(rgb2lab(colours), abs=0.1)
