"""The spread of a dataset's changes, alone or beside another dataset's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from markupsafe import Markup

from ccbuild.datasets.layout import Split
from ccbuild.datasets.lists import read_lists
from ccbuild.datasets.triples import stream_triples
from ccbuild.drops import Drop
from ccbuild.errors import InputError
from ccbuild.images.difference import Original
from ccbuild.jobs.files import digest
from ccbuild.reports import plots

FIGURES = {  # a Pair's field: its title, and its axis
    "delta_e": ("Strength", "mean ΔE of the foreground"),
    "brightness": ("Brightness", "darker ← stops → brighter"),
    "warmth": ("Warmth", "cooler ← stops → warmer"),
    "contrast": ("Contrast", "flatter ← stops → harder"),
    "saturation": ("Saturation", "paler ← stops → more vivid"),
}
MEASURED_PAIRS, SIDE = 500, 128
RANGE = (1, 99)  # percentiles

Figures = Mapping[str, Sequence[float]]  # a value for each pair, by field


@dataclass(frozen=True)
class Comparison:
    name: str
    figures: Figures
    pairs: int  # in all, of which some were measured
    unreadable: int


@dataclass(frozen=True)
class Spread:
    title: str
    plot: Markup
    ranges: list[list[float]]  # of this dataset, and of any other
    beyond: tuple[float, float] | None  # the shares of the other's changes below and above this one's range


def measure_dataset(root: Path, workers: int | None) -> Comparison:
    """Measure a sample of any dataset's pairs from their pictures, since others' come with no figures."""
    lists, dropped = read_lists(root), list[Drop]()
    pairs = [pair for split in Split for pair in lists.pairs(split)]
    sample = sorted(
        sorted(pairs, key=lambda pair: digest(pair.name))[:MEASURED_PAIRS], key=lambda pair: pair.name
    )
    differences = []
    for triples in stream_triples(
        sample, SIDE, dropped, exact=False, label=f"Measuring {root}", workers=workers
    ):
        inside = triples.truth.mask > 0
        original = Original(triples.truth.real[inside][None])
        differences += [
            original.difference(composite[inside][None]) for composite in triples.composites.values()
        ]
    if not differences:
        raise InputError(f"{root}: has no readable pair to compare with. `ccbuild check` names each fault.")
    figures = {name: [getattr(each, name) for each in differences] for name in FIGURES}
    return Comparison(root.resolve().name, figures, len(pairs), len(dropped))


def spreads(name: str, figures: Figures, other: Comparison | None) -> list[Spread]:
    found = []
    for field, (title, axis) in FIGURES.items():
        series = {name: np.asarray(figures[field])}
        if other:
            series[other.name + " (other)" * (other.name == name)] = np.asarray(other.figures[field])
        ranges = [np.percentile(values, RANGE).tolist() for values in series.values()]
        (low, high), theirs = ranges[0], list(series.values())[-1]
        beyond = (float(np.mean(theirs < low)), float(np.mean(theirs > high))) if other else None
        found.append(Spread(title, plots.distributions(series, title, axis), ranges, beyond))
    return found
