import subprocess
import sys

import numpy as np
import pytest
from skimage.color import rgb2lab

from ccbuild.errors import InputError
from ccbuild.lights.light import STANDARD_PATCHES, Light
from ccbuild.lights.spectral import WAVELENGTHS, Capture, black_body, load_spectra, spectral_lights


def test_daylight_gives_the_published_chart():
    errors = np.linalg.norm(rgb2lab(Capture("D65").chart()) - rgb2lab(STANDARD_PATCHES), axis=1)
    assert errors.mean() < 2.5
    assert errors.max() < 5


def test_a_black_body_at_2856_kelvins_is_illuminant_a():
    tungsten = load_spectra().lamps["A"]
    np.testing.assert_allclose(black_body(2856), tungsten / tungsten.max(), atol=0.005)
    assert WAVELENGTHS[black_body(5800).argmax()] == 500  # Wien's law


def test_white_balance_takes_out_the_lamps_colour():
    none, half, full = (Light.from_patches(Capture("A", balance=b).chart()).warmth for b in (0, 0.5, 1))
    assert none > half > 0.5
    assert abs(full) < 0.1


def test_more_lights_leave_the_earlier_ones_alone():
    few, many, other = spectral_lights(3, seed=5), spectral_lights(120, seed=5), spectral_lights(3, seed=-1)
    assert len(many) == 120
    for name, light in few.items():
        np.testing.assert_array_equal(light.patches, many[name].patches)
    assert not np.allclose(next(iter(few.values())).patches, next(iter(other.values())).patches)


def test_lights_are_balanced_about_standard_and_keep_their_highlights():
    lights = spectral_lights(300, seed=0).values()
    assert 0.4 < np.mean([light.exposure > 0 for light in lights]) < 0.6
    assert 0.4 < np.mean([light.warmth > 0 for light in lights]) < 0.6
    assert np.mean([light.patches >= 250 / 255 for light in lights]) < 0.005


def test_an_unknown_lamp_gets_the_list_of_lamps():
    with pytest.raises(InputError, match="FL2"):
        Capture("candle").chart()


def test_colour_science_loads_late_and_quietly():
    script = (
        "import sys; from ccbuild.lights.spectral import spectral_lights;"
        "assert 'colour' not in sys.modules; spectral_lights(2, 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
