"""Choose each linear frame's development, as its camera would have. Reads no pixels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ccbuild.charts.chart import Chart, Fault
from ccbuild.charts.colours import CLIPPED_ABOVE
from ccbuild.curation.linear.cameras import Camera, calibrate, chart_light
from ccbuild.curation.linear.frames import GREEN, linear_cameras
from ccbuild.dataset.work.linear_frame import LinearFrame
from ccbuild.dataset.work.photo import Photo
from ccbuild.images.developing import Development, choose_stops, develop_colours

# A light's colour on two axes, in stops: red over blue, and green over both.
_AXES = np.array([[1, 0, -1], [-0.5, 1, -0.5]])
_FROM_AXES = np.linalg.pinv(_AXES)
SENSOR_DAYLIGHT = np.array([-0.5, 0.85])  # the median of NUS's Canon 600D; other sensors lie close
MAX_SHIFT = 0.3  # stops by which a camera's usual light moves its neutral from that daylight
SHIFT_PRIOR = 2  # in charts, so that a lone frame is not balanced on its own chart
LEFT_IN = 0.8  # the share of a light's cast that white balance leaves
MAX_CAST = np.array([2.5, 0.2])  # stops; stronger casts are balanced more, and a green one looks wrong sooner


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
