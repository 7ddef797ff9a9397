"""A change of light as another camera would render it: lamp, white balance, exposure, flare and tone."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ccbuild.images.pixels import LUMINANCE
from ccbuild.lights.camera import Camera, fit_camera
from ccbuild.lights.formulas import tone
from ccbuild.lights.light import STANDARD_PATCHES
from ccbuild.lights.spectral import CAMERAS, COOL_LAMPS, STANDARD_LAMP, WARM_LAMPS, Capture, load_spectra

KNEE = 0.7  # the encoded level above which highlights roll off
COEFFICIENTS = 36  # as many as the default method has, whose way to standard light this shares

# Standard deviations, in stops. ccHarmony's 250 real charts vary by 0.92 in exposure, 1.32 in warmth and 0.2
# in tint. Two exposures meet in a composite, the object's and the scene's, which makes 1.4 times that.
EXPOSURE, WARMTH, TINT, SATURATION = 1.3, 1.32, 0.2, 0.3
CONTRAST = 0.35
FLARE = 0.005  # of white, in linear light
STRENGTHS = (0.3, 1.9)  # of a whole change: most pairs of photos are lit much alike, and a few are far apart
REACH = 2.4  # standard deviations; further out, a cast would pass for the object's own colour


@dataclass(frozen=True)
class Rendering:
    """How a lamp and a camera turn colours in standard light into a photo's."""

    lamp: str | None  # with `camera`, what the lamp's spectrum does to colours once its cast is balanced away
    camera: str | None
    exposure: float  # stops
    warmth: float  # stops of red over blue that white balance leaves
    tint: float  # stops of green over both
    contrast: float  # on -1 to 1; the slope of the tone curve at mid grey is 1 + contrast / 2
    saturation: float  # stops
    flare: float  # light added to all of it; if negative, black is set too high

    @cached_property
    def coefficients(self) -> np.ndarray:
        """Return the (2, n) table that the kernels take, of which `formulas.render` reads the second row."""
        standard = _standard_camera()
        # More saturation would deepen the cast too, until it passed for paint.
        damping = 2 ** max(self.saturation, 0)
        cast = np.exp2([self.warmth / 2 / damping, self.tint / damping, -self.warmth / 2 / damping])
        gains = cast * (2**self.exposure / (cast @ LUMINANCE))
        white = max((float(tone(gains.max(), *standard.curve)) - KNEE) / (1 - KNEE), 1)
        colourful = 2**self.saturation
        row = (table := np.zeros((2, COEFFICIENTS)))[1]
        row[:9] = ((gains * (1 - self.flare))[:, None] * _lighting(self.lamp, self.camera)).ravel()
        row[9:12] = standard.curve
        row[12:21] = (colourful * standard.look + (1 - colourful) * (LUMINANCE @ standard.look)).ravel()
        row[21:24] = self.flare * gains
        row[24:28] = KNEE, 1 / (1 - KNEE), white**-2, self.contrast
        return table


def draw_settings(random: np.random.Generator, count: int) -> np.ndarray:
    """Return rows for `rendering_of`. More rows change none of the earlier ones."""
    shares = random.uniform(1e-9, 1, (count, 9))
    bell = np.log(shares[:, 3:] / (1 - shares[:, 3:])) * 3**0.5 / np.pi  # logistic, with a deviation of 1
    deviations = REACH * np.tanh(bell * np.interp(shares[:, 2:3], (0, 1), STRENGTHS) / REACH)
    # Every second row turns exposure and warmth the other way, so that a balanced choice takes few tries.
    deviations[1::2, :2] = np.copysign(deviations[1::2, :2], -deviations[:-1:2, :2])
    return np.hstack([shares[:, :2], deviations * (EXPOSURE, WARMTH, TINT, CONTRAST, SATURATION, FLARE)])


def rendering_of(settings: np.ndarray) -> Rendering:
    """A warm cast comes from a warm lamp, and a cool one from the sky."""
    lamp, camera, *figures, flare = settings.tolist()
    lamps = WARM_LAMPS if figures[1] > 0 else COOL_LAMPS
    flare = 2 * flare if flare > 0 else flare / 3  # a lens adds more light than a black level takes away
    names = lamps[int(lamp * len(lamps))], list(CAMERAS)[int(camera * len(CAMERAS))]
    return Rendering(*names, *(round(figure, 2) for figure in figures), round(flare, 4))  # type: ignore[call-arg]


@cache
def _standard_camera() -> Camera:
    return fit_camera(STANDARD_PATCHES)


@cache
def _lighting(lamp: str | None, camera: str | None) -> np.ndarray:
    return _metamerism(lamp, camera) @ _standard_camera().lighting


def _metamerism(lamp: str | None, camera: str | None) -> np.ndarray:
    """Return the 3 x 3 matrix that takes surfaces from standard light to the lamp's, both white balanced."""
    if lamp is None or camera is None:
        return np.eye(3)
    standard, lit = (Capture(each, camera).expose(load_spectra().surfaces) for each in (STANDARD_LAMP, lamp))
    matrix = np.linalg.lstsq(standard, lit)[0].T
    return matrix / matrix.sum(axis=1, keepdims=True)
