"""Calibrate each camera from its linear frames, and choose each frame's development. Reads no pixels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ccbuild.charts.chart import Chart, Fault
from ccbuild.charts.colours import CLIPPED_ABOVE
from ccbuild.curation.linear_frames import GREEN, IS_GREY, REFLECTANCES, Ramp, fit_ramp, linear_cameras
from ccbuild.curation.work import Evidence, LinearFrame, Photo
from ccbuild.images.developing import Development, choose_stops, develop_colours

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

# A light's colour on two axes, in stops: red over blue, and green over both.
_AXES = np.array([[1, 0, -1], [-0.5, 1, -0.5]])
_FROM_AXES = np.linalg.pinv(_AXES)
SENSOR_DAYLIGHT = np.array([-0.5, 0.85])  # the median of NUS's Canon 600D; other sensors lie close
MAX_SHIFT = 0.3  # stops by which a camera's usual light moves its neutral from that daylight
SHIFT_PRIOR = 2  # in charts, so that a lone frame is not balanced on its own chart
LEFT_IN = 0.8  # the share of a light's cast that white balance leaves
MAX_CAST = np.array([2.5, 0.2])  # stops; stronger casts are balanced more, and a green one looks wrong sooner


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


def develop_photos(photos: Sequence[Photo]) -> list[Photo]:
    """Return the photos, each linear frame with its development and its charts as they then appear."""
    frames = defaultdict(list)
    for photo in photos:
        if photo.frame:
            frames[photo.frame.camera].append(photo.frame)
    cameras = {name: calibrate(frames[name]) for name in linear_cameras(photos)}
    return [_developed(photo, cameras) for photo in photos]


def _developed(photo: Photo, cameras: dict[str, Camera]) -> Photo:
    frame = photo.frame
    if not frame:
        return photo
    if frame.camera not in cameras:
        return replace(photo, development=None, charts=frame.charts)
    development = _choose(frame, cameras[frame.camera])
    charts = tuple(_developed_chart(chart, development) for chart in frame.charts)
    return replace(photo, development=development, charts=charts)


def _choose(frame: LinearFrame, camera: Camera) -> Development:
    black, saturation = camera.black, camera.saturation(frame)
    tones = np.maximum(frame.tones - black, 1e-6) / (saturation - black)
    light = chart_light(frame.charts[0], black) if frame.charts else None
    white = _white_of_scene(tones, camera) if light is None else _white_of_chart(_AXES @ light, camera)
    stops = _FROM_AXES @ white
    gains = 2 ** (stops.max() - stops)
    return Development(
        black=round(black, 6),
        saturation=round(saturation, 6),
        gains=tuple(gains.round(4).tolist()),
        matrix=tuple(camera.matrix.round(4).ravel().tolist()),
        stops=round(choose_stops(np.minimum(tones * gains, 1)), 2),
    )


def _white_of_chart(light: np.ndarray, camera: Camera) -> np.ndarray:
    """Balance part of the way: in full, every photo would have the same light."""
    cast = LEFT_IN * (light - _neutral(camera))
    return light - MAX_CAST * np.tanh(cast / MAX_CAST)


def _white_of_scene(tones: np.ndarray, camera: Camera) -> np.ndarray:
    """Balance a frame with no chart in full, since it is taken to be in standard light.

    The scene's average colour gives the warmth, within what the camera's charts have shown.
    """
    neutral = _neutral(camera)
    known = np.append(camera.lights @ _AXES[0], neutral[0])
    warmth = _AXES[0] @ np.log2(np.sqrt((tones**2).mean(axis=0)))
    return np.array([warmth.clip(known.min(), known.max()), neutral[1]])


def _neutral(camera: Camera) -> np.ndarray:
    """Return the light that the camera shows without a cast: about daylight, with the sensor's own green."""
    if not (count := len(camera.lights)):
        return SENSOR_DAYLIGHT
    warmth, green = np.median(camera.lights @ _AXES.T, axis=0)
    daylight = SENSOR_DAYLIGHT[0] if green >= GREEN else 0  # some frames come balanced
    shift = np.clip(warmth - daylight, -MAX_SHIFT, MAX_SHIFT) * count / (count + SHIFT_PRIOR)
    return np.array([daylight + shift, green])


def _developed_chart(chart: Chart, development: Development) -> Chart:
    colours = develop_colours(chart.colours, development).round(6)
    clipped = np.max((chart.colours >= development.ceilings) | (colours >= CLIPPED_ABOVE), axis=1)
    faults = tuple(
        old or (Fault.CLIPPED if new else None) for old, new in zip(chart.faults, clipped, strict=True)
    )
    usable = chart.usable & ~clipped
    quality = round(chart.quality * usable.sum() / max(chart.usable.sum(), 1), 3)
    return replace(chart, colours=colours, usable=usable, faults=faults, quality=quality)
