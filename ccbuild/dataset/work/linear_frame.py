"""What is measured in a photo that may be linear camera RGB: enough to choose its development."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.dataset.published.sensors import Sensor


class Evidence(StrEnum):
    """How surely a photo is linear, judged on its own."""

    CERTAIN = "certain"
    LIKELY = "likely"  # unless most of its neighbours are finished photos
    POSSIBLE = "possible"  # only if another frame of its camera is linear


@dataclass(frozen=True, eq=False)
class LinearFrame:
    """Levels are shares of the file's range, with the black level still in."""

    camera: str
    evidence: Evidence
    bits: int  # of the file
    sensor: Sensor | None  # what is published about its camera
    floor: float  # the darkest part of the picture
    peak: float  # the brightest
    saturated: bool  # whether the scene stops dead at the peak
    tones: np.ndarray  # (QUANTILES, 3) of the scene without its charts
    charts: tuple[Chart, ...]  # as the sensor saw them

    def to_json(self) -> dict[str, Any]:
        arrays = {"tones": self.tones.round(6).tolist(), "charts": [chart.to_json() for chart in self.charts]}
        return vars(self) | arrays

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "LinearFrame":
        parsed: dict[str, Any] = {
            "evidence": Evidence(stored["evidence"]),
            "sensor": stored["sensor"] and Sensor(*stored["sensor"]),
            "tones": np.array(stored["tones"], np.float64),
            "charts": tuple(map(Chart.from_json, stored["charts"])),
        }
        return cls(**stored | parsed)
