"""Small plots as inline SVG, drawn with the page's own styles. A plotting library takes a second to load."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from ccbuild.reports.pages import render

WIDTH, HEIGHT = 400, 250
LEFT, RIGHT, TOP, BOTTOM = 52, 386, 14, 206  # of the plotting area
MAX_POINTS = 1500
BINS = 24

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: list[float]
    start: float  # in pixels, at the first tick
    end: float

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(float(self.start + share * (self.end - self.start)), 1)


def histogram(values: Numbers, title: str, x_label: str, y_label: str = "pairs") -> Markup:
    counts, edges = np.histogram(values, BINS)
    x, y = _axis(x_label, edges, LEFT, RIGHT), _axis(y_label, [0, max(counts.max(), 4)], BOTTOM, TOP)
    spans = zip(edges.tolist(), edges[1:].tolist(), counts.tolist(), strict=False)
    bars = [(x.at(left), x.at(right), y.at(count)) for left, right, count in spans if count]
    return _draw(title, x, y, bars=bars)


def balance(warmth: Numbers, brightness: Numbers, title: str) -> Markup:
    """A scatter plot of lights or changes of light, in stops, centred on zero."""
    x = _axis("cooler ← stops → warmer", np.concatenate([warmth, np.negative(warmth)]), LEFT, RIGHT)
    y = _axis("darker ← stops → brighter", np.concatenate([brightness, np.negative(brightness)]), BOTTOM, TOP)
    chosen = np.linspace(0, len(warmth) - 1, min(len(warmth), MAX_POINTS)).astype(int).tolist()
    return _draw(title, x, y, points=[(x.at(warmth[i]), y.at(brightness[i])) for i in chosen])


def curves(series: Mapping[str, tuple[Numbers, Numbers]], title: str, x_label: str, y_label: str) -> Markup:
    """Up to four named lines, each given as its x and its y values."""
    x = _axis(x_label, np.concatenate([xs for xs, _ in series.values()]), LEFT, RIGHT)
    y = _axis(y_label, np.concatenate([[0], *(ys for _, ys in series.values())]), BOTTOM, TOP)
    lines = {
        name: " ".join(f"{x.at(a)},{y.at(b)}" for a, b in zip(xs, ys, strict=True) if math.isfinite(b))
        for name, (xs, ys) in series.items()
    }
    return _draw(title, x, y, lines=lines)


def distributions(series: Mapping[str, Numbers], title: str, x_label: str) -> Markup:
    """Histograms as lines, in shares, so that sets of any size compare."""
    edges = np.histogram_bin_edges(
        [bound for values in series.values() for bound in np.percentile(values, (0.2, 99.8))], BINS
    )
    lines = {
        name: (
            np.repeat(edges, 2),
            np.pad(np.repeat(100 * np.histogram(values, edges)[0] / len(values), 2), 1),
        )
        for name, values in series.items()
    }
    return curves(lines, title, x_label, "% of the pairs")


def _axis(label: str, values: Numbers, start: float, end: float) -> Axis:
    """Return an axis of about five round ticks that spans the values."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    if low == high:
        low, high = low - 1, high + 1
    magnitude = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(n * magnitude for n in (1, 2, 5, 10) if n * magnitude >= (high - low) / 6)
    return Axis(
        label, [i * step for i in range(math.floor(low / step), math.ceil(high / step) + 1)], start, end
    )


def _draw(title: str, x: Axis, y: Axis, **marks: Any) -> Markup:
    marks = {"bars": [], "points": [], "lines": {}} | marks
    return Markup(render("plot.html", title=title, x=x, y=y, width=WIDTH, height=HEIGHT, **marks))
