"""Tell when a chart does not show its scene's light (ccHarmony paper, section 2.1).

Measuring and deciding are separate, so that stored figures can be judged again without the pixels.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ccbuild.charts.chart import Chart
from ccbuild.curation.lighting.measures import (
    black_level,
    clipped_patches,
    compare_with_surroundings,
    glare_spot,
    unevenness,
    washed_out_patches,
)

SHADOW_RIM_WEIGHT = 0.75
EDGE_RISE_WEIGHT = 2
MOST_HIGHLIGHTS = 1.0  # stops; lamps and sky pass white in any photo, so beyond this they prove nothing
POOL_RIM_WEIGHT = 1.5  # a scene of dark things is common, so its level alone says less


class Cause(StrEnum):
    CLIPPED = "clipped"
    GLARE = "glare"
    UNEVEN = "uneven"
    SHADOW = "shadow"
    POOL = "pool-of-light"
    OTHER_LIGHT = "other-light"


@dataclass(frozen=True)
class Check:
    cause: Cause
    limit: float
    finding: str  # with a place for the figure
    style: str = "{:.2f} stops"


# By the name of the figure. Where several fail, the first is the cause: clipping and glare spoil the others.
CHECKS = {
    "clipped_patches": Check(Cause.CLIPPED, 12, "Clipping spoils {} of the chart's 24 patches", "{:.0f}"),
    "washed_out_patches": Check(Cause.GLARE, 2, "Glare washes out {} of the chart's patches", "{:.0f}"),
    "black_level": Check(
        Cause.GLARE, 0.3, "Glare lifts the chart's darkest colours to {} of white", "{:.0%}"
    ),
    "unevenness": Check(Cause.UNEVEN, 0.7, "The light varies by {} across the chart"),
    "glare_spot": Check(Cause.GLARE, 0.18, "Glare adds {} of white to a part of the chart", "{:.0%}"),
    "shadow": Check(Cause.SHADOW, 1.0, "The signs that the chart lies in shadow add up to {}"),
    "shadow_edge": Check(Cause.SHADOW, 1.85, "The signs of a shadow's edge around the chart add up to {}"),
    "pool": Check(Cause.POOL, 3.2, "The signs that the chart lies in a pool of light add up to {}"),
    "hue": Check(Cause.OTHER_LIGHT, 1.3, "The signs that the chart's light has another colour add up to {}"),
}


@dataclass(frozen=True)
class Verdict:
    """The check that failed, or else the one that came closest."""

    cause: Cause
    sentence: str
    figure: float
    limit: float
    severity: float  # the largest of the figures over their limits: above 1 misleads, near 1 is a close call

    @property
    def misleading(self) -> bool:
        return self.severity > 1


def measure_chart(picture: np.ndarray, chart: Chart) -> dict[str, float]:
    """Return the figures that CHECKS names, for a chart in the pixels of an sRGB picture of any size."""
    around = compare_with_surroundings(picture, chart)
    figures = {
        "clipped_patches": clipped_patches(chart),
        "washed_out_patches": washed_out_patches(chart),
        "black_level": black_level(chart),
        "unevenness": unevenness(chart),
        "glare_spot": glare_spot(chart),
        "shadow": around.level + SHADOW_RIM_WEIGHT * around.rim_up,
        "shadow_edge": min(around.highlights, MOST_HIGHLIGHTS) + EDGE_RISE_WEIGHT * around.mean_rise,
        "pool": -around.level + POOL_RIM_WEIGHT * around.rim_down,
        "hue": around.hue,
    }
    return {name: round(max(0.0, float(figure)), 3) for name, figure in figures.items()}


def judge_chart(figures: Mapping[str, float]) -> Verdict:
    """Return the verdict on the figures from `measure_chart`."""
    return judge(figures, CHECKS)


def judge(figures: Mapping[str, float], checks: Mapping[str, Check]) -> Verdict:
    severities = {name: max(float(figures[name]), 0) / check.limit for name, check in checks.items()}
    worst = max(severities, key=severities.__getitem__)
    name = next((name for name, severity in severities.items() if severity > 1), worst)
    check, figure = checks[name], round(float(figures[name]), 3)
    finding = check.finding.format(check.style.format(figure))
    sentence = f"{finding}; the limit is {check.style.format(check.limit)}."
    return Verdict(check.cause, sentence, figure, check.limit, round(severities[worst], 4))
