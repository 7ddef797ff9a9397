"""The chart functions as users call them on their own arrays, which may be linear frames."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ccbuild.charts import finding, reading
from ccbuild.charts.chart import Chart
from ccbuild.curation.development import develop_photos
from ccbuild.curation.linear_frames import fit_ramp, is_underfilled, judge_ramp, measure_frame
from ccbuild.curation.work import Photo
from ccbuild.errors import InputError
from ccbuild.images.arrays import as_picture
from ccbuild.images.developing import FULL, develop
from ccbuild.images.pixels import size_of
from ccbuild.options.photos import LINEAR


def find_charts(photo: np.ndarray, detector: str = "ccbuild") -> list[Chart]:
    """Return the charts in an RGB photo (uint8, uint16 or float 0-1), best first; none if in doubt.

    `detector` is "ccbuild", or "colour" for the segmentation method of colour-checker-detection. A photo
    that seems to be a linear frame gives a warning.
    """
    photo = as_picture(photo)
    charts = finding.find_charts(photo, detector)
    _warn_if_linear(photo, charts[:1])
    return charts


def read_chart(photo: np.ndarray, centres: ArrayLike) -> Chart:
    """Return the chart whose patches lie at (24, 2) `centres`. A photo that seems linear gives a warning."""
    photo = as_picture(photo)
    chart = reading.read_chart(photo, centres)
    _warn_if_linear(photo, [chart])
    return chart


def develop_frame(frame: np.ndarray) -> np.ndarray:
    """Return a linear camera frame as uint8 sRGB, developed on its chart as extract-checkers would."""
    frame = as_picture(frame)
    if frame.dtype.kind == "f":
        frame = np.rint(np.nan_to_num(frame).clip(0, 1).astype(np.float32) * FULL).astype(np.uint16)
    photo = Photo("frame", "frame", size_of(frame), charts=tuple(finding.find_charts(frame)))
    (photo,) = develop_photos([replace(photo, frame=measure_frame(frame, photo, None, LINEAR))])
    if not photo.development:
        raise InputError("The frame has one level throughout, so it cannot be developed.")
    return develop(frame, photo.development)


def _warn_if_linear(photo: np.ndarray, charts: list[Chart]) -> None:
    for ramp in filter(None, map(fit_ramp, charts)):
        if judge_ramp(ramp, is_underfilled(photo), is_deep=photo.itemsize > 1):
            warnings.warn(
                "The photo seems to be a linear camera frame, but lights and relighting expect sRGB. "
                "If so, pass it through ccbuild.develop_frame first.",
                stacklevel=3,
            )
