"""Calibrate a camera from its linear frames taken together: levels, colour matrix and usual light."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.curation.linear.grey_ramp import IS_GREY, REFLECTANCES, Ramp, fit_ramp
from ccbuild.dataset.work.linear_frame import Evidence, LinearFrame

LOW_QUANTILE = 0.25  # flare only ever lifts the darkest tones
# Published levels are wrong for a copy that someone has rescaled, or taken the black level out of.
BELOW_PUBLISHED, ABOVE_PUBLISHED = 0.01, 0.025  # how far the measured black may lie, as shares of the range
BITS = (10, 12)  # the fewest that a sensor has, and what is assumed if its frames never saturate
MIN_SATURATION = 0.5  # of the camera's range; a frame's flat top below this is only a flat wall
SAME_LEVEL = 0.97

TYPICAL_CHROMA = 1.6  # what a camera's matrix multiplies chroma by; the guess where there is no chart
PRIOR_WEIGHT = 0.02  # of that guess, in patches
MAX_ERROR = 2.5  # in medians; a chart that fits worse is left out
_CHROMA = np.array([[1, 0], [-1, -1], [0, 1]])  # red and blue, less green


@dataclass(frozen=True, eq=False)
class Camera:
    """Levels are shares of the file's range."""

    black: float
    ceiling: float  # no frame saturates above this
    matrix: np.ndarray  # (3, 3) from balanced RGB to linear sRGB; each row sums to 1
    lights: np.ndarray  # (charts, 3) in stops, of each frame with a usable chart

    def saturation(self, frame: LinearFrame) -> float:
        """A sensor saturates earlier at some ISO speeds, so a frame that shows its own level keeps it."""
        plausible = frame.peak > self.black + MIN_SATURATION * (self.ceiling - self.black)
        return min(frame.peak, self.ceiling) if frame.saturated and plausible else self.ceiling


def calibrate(frames: Sequence[LinearFrame]) -> Camera:
    """Return the camera of these frames, of which one or more shows itself to be linear."""
    shown = [frame for frame in frames if frame.evidence != Evidence.POSSIBLE]
    charts = [frame.charts[0] for frame in shown if frame.charts]
    ramps = [(chart, ramp) for chart in charts if (ramp := fit_ramp(chart))]
    black, ceiling = _levels(shown, [ramp for _, ramp in ramps])
    lights = [light for chart in charts if (light := chart_light(chart, black)) is not None]
    return Camera(black, ceiling, _colour_matrix(ramps), np.reshape(lights, (-1, 3)))


def chart_light(chart: Chart, black: float) -> np.ndarray | None:
    """Return the (3,) stops of the light on a linear chart, from its greys if any is usable."""
    patches = chart.usable & IS_GREY if (chart.usable & IS_GREY).any() else chart.usable
    seen = (chart.colours[patches] - black).sum(axis=0)
    return np.log2(seen / REFLECTANCES[patches].sum(axis=0)) if seen.min() > 0 else None


def _levels(frames: Sequence[LinearFrame], ramps: Sequence[Ramp]) -> tuple[float, float]:
    """Return black, where the grey ramps end but no higher than the darkest pixels, and the ceiling."""
    black = floor = float(np.quantile([frame.floor for frame in frames], LOW_QUANTILE))
    if ramps:
        black = float(np.quantile([ramp.offsets.mean() for ramp in ramps], LOW_QUANTILE).clip(0, floor))
    peak, full = max(frame.peak for frame in frames), 2 ** frames[0].bits - 1
    ceiling, usual = (min((2 ** max(round(peak * full).bit_length(), bits) - 1) / full, 1) for bits in BITS)

    sensor = frames[0].sensor
    if sensor and sensor.black is not None and sensor.saturation is not None:
        low, high = sensor.black / full, sensor.saturation / full
        fits = floor >= low - BELOW_PUBLISHED * (high - low) and ceiling < 2 * high
        if fits and (not ramps or black <= low + ABOVE_PUBLISHED * (high - low)):
            return low, high
    seen = max((frame.peak for frame in frames if frame.saturated), default=0)
    if seen > max(MIN_SATURATION * ceiling, SAME_LEVEL * peak):
        return black, seen
    return black, usual


def _colour_matrix(ramps: Sequence[tuple[Chart, Ramp]]) -> np.ndarray:
    """Fit one matrix that keeps grey grey to all the charts, each balanced on its own greys."""
    seen = np.reshape([ramp.balanced for _, ramp in ramps], (-1, *REFLECTANCES.shape))
    # Errors in dark patches are as visible as larger ones in light patches.
    weights = np.reshape([chart.usable for chart, _ in ramps], seen.shape[:2]) / REFLECTANCES.mean(axis=1)
    matrix = _least_squares(seen, weights)
    if len(seen):
        errors = np.sqrt((((seen @ matrix.T - REFLECTANCES) ** 2).mean(axis=2) * weights).mean(axis=1))
        matrix = _least_squares(seen, weights * (errors <= MAX_ERROR * np.median(errors))[:, None])
    return matrix


def _least_squares(seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the typical matrix, plus the correction of chroma that best turns `seen` into the standard."""
    typical = TYPICAL_CHROMA * np.eye(3) + (1 - TYPICAL_CHROMA) / 3
    chroma, wanted = (seen @ _CHROMA).reshape(-1, 2), (REFLECTANCES - seen @ typical.T).reshape(-1, 3)
    weighted = chroma.T * weights.ravel()
    correction = np.linalg.solve(weighted @ chroma + PRIOR_WEIGHT * np.eye(2), weighted @ wanted)
    return typical + (_CHROMA @ correction).T
