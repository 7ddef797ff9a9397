"""Tell a linear frame from a finished photo, and measure what its development depends on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import cv2
import numpy as np

from ccbuild.charts.chart import GRID, PATCHES, Chart
from ccbuild.curation.published import Sensor
from ccbuild.curation.work import Evidence, LinearFrame, Photo
from ccbuild.images.developing import QUANTILES, meter_stride
from ccbuild.images.pixels import size_of, srgb_to_linear, to_float
from ccbuild.lights.light import GREYS, STANDARD_PATCHES
from ccbuild.options.photos import AUTO, FINISHED, LINEAR

REFLECTANCES = srgb_to_linear(STANDARD_PATCHES)
IS_GREY = np.arange(PATCHES) >= GREYS.start
MIN_GREYS, MIN_COLOURS = 4, 10  # more than the terms that are fitted to each
EXPONENTS = np.arange(0.2, 1.6, 0.01)
SHADE_ROUNDS = 4
MAX_SHADE_STEP = 0.3  # log change from one patch to the next, in one round
_ACROSS = GRID - GRID.mean(axis=0)

# The toe of a camera's tone curve straightens a dark chart's ramp, up to an exponent of about 0.75. So
# the ramp alone must be plainly straight; green greys and pale colours, a sensor's signs, lower the bar.
MIN_EXPONENT = (0.9, 0.88, 0.76)  # by the number of signs
MAX_MISFIT = (0.09, 0.1, 0.15)
MIN_UNDERFILLED_EXPONENT = 0.65
# Where the ramp ends, as a share of white: lower after raised contrast, higher with a black level left in.
UNDERSHOOT, PEDESTAL = -0.015, 0.2
PALE = 0.7  # chroma
GREEN = 0.3  # stops of green over red and blue; sensors show 0.5 to 1.4 before white balance
UNDERFILLED = 2**14 / 65535
DARK = 0.3  # of the range, for the mean of a linear frame
OUTLIERS = 1e-4  # the share of pixels that may be hot or dead
FLOOR_BLUR = 3  # samples each way, against noise
# Saturated pixels pile up within the top half percent, and outnumber those in the next few.
PILE, BELOW_PILE, MIN_PILE = 0.995, 0.97, 3e-4


@dataclass(frozen=True, eq=False)
class Ramp:
    """The greys as `offsets + slopes * reflectance`, once any fade across the board is taken out."""

    exponent: float  # of the power law that suits them best: 1 if linear, about 0.45 in sRGB
    misfit: float  # what a linear camera leaves unexplained in all usable patches, as a share of their spread
    chroma: float  # of the coloured patches, against the standard: about 0.6 before a colour matrix
    offsets: np.ndarray  # (3,) the black level, and flare
    slopes: np.ndarray  # (3,) the light
    balanced: np.ndarray  # (24, 3) the patches with all three taken out


def fit_ramp(chart: Chart) -> Ramp | None:
    """Return the chart's ramp; None if too few patches are usable, or the greys do not rise."""
    usable, greys = chart.usable, chart.usable & IS_GREY
    if greys.sum() < MIN_GREYS or (usable & ~IS_GREY).sum() < MIN_COLOURS:
        return None
    shade = _shade(chart.colours.mean(axis=1), usable & ~IS_GREY)
    lit = REFLECTANCES * shade[:, None]
    levels, reflectances = chart.colours[greys], lit[greys, 1]
    slopes, offsets = np.polyfit(reflectances, levels, 1, w=reflectances**-0.5)  # dark greys fix the offset
    if slopes.min() <= 1e-6:
        return None
    curves = reflectances ** EXPONENTS[:, None]
    curves -= curves.mean(axis=1, keepdims=True)
    agreement = curves @ levels.mean(axis=1) / np.linalg.norm(curves, axis=1)
    design, seen = np.column_stack([lit, np.ones(PATCHES)])[usable], chart.colours[usable]
    residuals = design @ np.linalg.lstsq(design, seen)[0] - seen
    misfit = np.sqrt((residuals**2).mean()) / seen.std(axis=0).mean()
    balanced = (chart.colours - offsets) / slopes / shade[:, None]
    tints, standard = ((c - c.mean(axis=1, keepdims=True))[usable] for c in (balanced, REFLECTANCES))
    chroma = (tints * standard).sum() / (standard**2).sum()
    return Ramp(float(EXPONENTS[agreement.argmax()]), float(misfit), float(chroma), offsets, slopes, balanced)


def _shade(brightness: np.ndarray, coloured: np.ndarray) -> np.ndarray:
    """Fit the fade to the coloured patches alone: along the greys, a fade and a tone curve look alike."""
    shade = np.ones(PATCHES)
    for _ in range(SHADE_ROUNDS):
        design = np.column_stack([REFLECTANCES * shade[:, None], np.ones(PATCHES)])
        lit = design[:, :3] @ np.linalg.lstsq(design[coloured], brightness[coloured])[0][:3]
        design = np.column_stack([design, lit[:, None] * _ACROSS])
        fade = np.linalg.lstsq(design[coloured], brightness[coloured])[0][-2:]
        shade *= np.exp(_ACROSS @ fade.clip(-MAX_SHADE_STEP, MAX_SHADE_STEP))
    return shade


def measure_frame(
    picture: np.ndarray, photo: Photo, sensor: Sensor | None, encoding: str = AUTO
) -> LinearFrame | None:
    """Return None for a finished photo. `picture` is the photo as decoded, which may be reduced."""
    if encoding == FINISHED:
        return None
    stride, bits = meter_stride(picture), 8 * picture.itemsize
    sparse = picture[::stride, ::stride]
    underfilled = is_underfilled(picture)
    sensor = sensor if underfilled else None  # the name alone may be that of any Canon's photo
    ramp = fit_ramp(photo.charts[0]) if photo.charts else None
    evidence = (
        judge_ramp(ramp, underfilled, is_deep=bits > 8) if ramp else _judge_scene(sparse, named=bool(sensor))
    )
    evidence = Evidence.CERTAIN if encoding == LINEAR else evidence
    if not evidence and not underfilled:
        return None

    samples = np.ascontiguousarray(to_float(sparse))
    brightest = samples.max(axis=2)
    peak = round(float(np.quantile(brightest, 1 - OUTLIERS)), 6)
    floor = round(float(np.quantile(cv2.blur(samples, (FLOOR_BLUR, FLOOR_BLUR)), OUTLIERS)), 6)
    if peak <= floor:
        return None
    assert photo.size
    scene = _outside(photo.charts, np.divide(size_of(samples), photo.size), brightest.shape)
    return LinearFrame(
        camera=sensor.camera if sensor else f"{_neighbourhood(photo)}, {bits} bits",
        evidence=evidence or Evidence.POSSIBLE,
        bits=bits,
        sensor=sensor,
        floor=floor,
        peak=peak,
        saturated=_piles_up(brightest[scene], peak),
        tones=np.quantile(samples[scene], QUANTILES, axis=0).astype(np.float64),
        charts=photo.charts,
    )


def is_underfilled(picture: np.ndarray) -> bool:
    """Whether a 16-bit or float picture uses no more of its range than a 14-bit sensor does."""
    stride = meter_stride(picture)
    return picture.itemsize > 1 and bool(
        np.mean(to_float(picture[::stride, ::stride]) > UNDERFILLED) <= OUTLIERS
    )


def judge_ramp(ramp: Ramp, underfilled: bool, *, is_deep: bool) -> Evidence | None:
    """Return how surely a chart was seen by a bare sensor; None if it seems to have had a tone curve."""
    green, black = _is_green(ramp.slopes), ramp.offsets.mean() / ramp.slopes.mean()
    if underfilled and (green or black >= PEDESTAL):  # as NUS and Gehler are, and no finished photo
        return Evidence.CERTAIN if ramp.exponent >= MIN_UNDERFILLED_EXPONENT else None
    signs = green + (ramp.chroma <= PALE)
    if black < UNDERSHOOT or ramp.exponent < MIN_EXPONENT[signs] or ramp.misfit > MAX_MISFIT[signs]:
        return None
    # Darkening a finished photo straightens its ramp too, so the ramp alone is never enough.
    return Evidence.CERTAIN if signs + underfilled >= 2 or (green and is_deep) else Evidence.LIKELY


def linear_cameras(photos: Sequence[Photo]) -> set[str]:
    """Return the cameras of which some frame is certainly linear."""
    return {
        photo.frame.camera for photo in photos if photo.frame and photo.frame.evidence == Evidence.CERTAIN
    }


def _judge_scene(samples: np.ndarray, *, named: bool) -> Evidence | None:
    """With no ramp to go by, a linear frame is only dark and green, as a forest is too."""
    glance = to_float(samples[::4, ::4]).reshape(-1, 3)
    if glance.mean() >= DARK or not _is_green(glance.mean(axis=0) - glance.min()):
        return None
    return Evidence.CERTAIN if named else Evidence.POSSIBLE


def _is_green(colour: np.ndarray) -> bool:
    return bool(np.log2(np.maximum(colour, 1e-6)) @ (-0.5, 1, -0.5) >= GREEN)


def _outside(charts: Sequence[Chart], scale: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return which samples show the scene; all of them, where the charts fill the picture."""
    covered = np.zeros(shape, np.uint8)
    for chart in charts:
        cv2.fillPoly(covered, [np.rint(chart.outline * scale).astype(np.int32)], [1])
    return (covered == 0) | covered.all()


def _piles_up(levels: np.ndarray, peak: float) -> bool:
    pile, near = (float(np.mean(levels >= share * peak)) for share in (PILE, BELOW_PILE))
    return pile > max(MIN_PILE, near - pile)


def _neighbourhood(photo: Photo) -> str:
    """Photos of one camera share a folder, a size, and the text before their number."""
    assert photo.size
    path = PurePosixPath(photo.name)
    numbered = re.fullmatch(r"(.*?)\d+", path.stem)
    pattern = path.with_name(f"{numbered[1] if numbered else ''}*")
    return f"{pattern}, {max(photo.size)} x {min(photo.size)}"
