"""Measure whether two close-ups show the same object in the same place, whatever their light."""

from dataclasses import dataclass

import numpy as np

from ccbuild.curation.swaps.closeups import Closeup, Framing

STEPS = [(x * r, y * r) for r in (2, 3, 4) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
BLANK = 0.004  # edge energy for each pixel that both shots are granted, so that two blank areas agree
IN_PLACE = 0.6  # edges that agree this well need no search for a better fit
COLOUR_FLOOR = 30  # 8-bit levels added before comparing colours; dark channels clip unpredictably
CAST_SHARES = np.array([0, 0.5, 1, 1.5, 2], np.float32)[:, None, None]  # of the surroundings' change


@dataclass(frozen=True)
class Resemblance:
    """Correlations of edges: 1 for equal pictures, and about 0 for unrelated ones."""

    in_place: float  # on the object
    displaced: float  # the same, at the best of a few small steps away
    step: float  # the length of that step, in a shot's pixels
    surroundings: float


def resemblance(first: Closeup, second: Closeup, framing: Framing) -> Resemblance:
    a, b = first.object_orientations.ravel(), second.object_orientations.ravel()
    whole_a, whole_b = first.orientations.ravel(), second.orientations.ravel()
    on_object = np.array([a @ b, a @ a, b @ b])
    around = np.array([whole_a @ whole_b, first.edge_energy, second.edge_energy]) - on_object
    area = framing.side**2
    in_place, surroundings = _correlation(on_object, area), _correlation(around, framing.distance.size - area)
    if in_place > IN_PLACE:
        return Resemblance(in_place, 0.0, 0.0, surroundings)

    def product(step: tuple[int, int]) -> float:
        lag = 2 * (step[1] * framing.size[0] + step[0])
        early, late = (a, whole_b) if lag > 0 else (whole_b, a)
        return float(early[: -abs(lag)] @ late[abs(lag) :])

    best, step = max((product(step), step) for step in STEPS)
    displaced = _correlation(np.array([best, *on_object[1:]]), area)
    return Resemblance(in_place, displaced, float(np.hypot(*step) * framing.scale), surroundings)


def agreement(first: Closeup, second: Closeup) -> float:
    """Return the correlation of edges over the whole of two close-ups, which is quick to find."""
    product = float(first.orientations.ravel() @ second.orientations.ravel())
    return _correlation(np.array([product, first.edge_energy, second.edge_energy]), first.brightness.size)


def recolouring(first: Closeup, second: Closeup) -> float:
    """Return how much of the object's change of colour its surroundings do not share, as a log ratio.

    The object may get more or less of a coloured lamp than they do, so the kindest share is taken.
    """
    half_cast = ((second.surroundings + 1) / (first.surroundings + 1))[:, None] ** (CAST_SHARES / 2)
    old, new = (np.ascontiguousarray(shot.levels.T, np.float32) for shot in (first, second))
    a, b = old * half_cast + 1, new / half_cast + 1
    peak_a, peak_b = a.max(axis=1, keepdims=True), b.max(axis=1, keepdims=True)
    level = np.minimum(old.max(axis=0), new.max(axis=0))
    ratios = np.log((a / peak_a * level + COLOUR_FLOOR) / (b / peak_b * level + COLOUR_FLOOR))
    return float(np.median(np.ptp(ratios, axis=1), axis=1).min())


def _correlation(products: np.ndarray, area: float) -> float:
    both, first, second = np.maximum(products, (-np.inf, 0, 0)) + BLANK * max(area, 1)
    return float(both / np.sqrt(first * second))
