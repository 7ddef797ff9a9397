"""Choose a few of a mask's swaps that differ in temperature, direction and strength of change."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ccbuild.curation.swaps.closeups import Closeup
from ccbuild.images.change import Change

Swap = tuple[str, str]  # the real shot, and the reference whose object goes into it

LAYOUT = (8, 8)  # the brightness of this many cells round the object tells the light's direction
MIN_SPREAD = 0.05  # a trait that varies less than this is noise, and is not scaled up


def choose_swaps(
    changes: Mapping[Swap, Change], closeups: Mapping[str, Closeup], count: int, rng: np.random.Generator
) -> list[Swap]:
    """Return up to `count` swaps, each the least like those before it, in the order of `changes`."""
    swaps = list(changes)
    if len(swaps) <= count:
        return swaps
    warmth = {shot: _warmth(closeup) for shot, closeup in closeups.items()}
    layout = {shot: _layout(closeup) for shot, closeup in closeups.items()}
    traits = np.hstack(
        [
            _scaled([[warmth[real], warmth[reference]] for real, reference in swaps]),
            _scaled([np.append(layout[real], layout[reference]) for real, reference in swaps]),
            _scaled([[np.log(changes[swap].delta_e)] for swap in swaps]),
        ]
    )
    chosen = [int(rng.integers(len(swaps)))]
    nearest = np.full(len(swaps), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, np.linalg.norm(traits - traits[chosen[-1]], axis=1))
        nearest[chosen[-1]] = -1
        chosen.append(int(nearest.argmax()))
    return [swaps[index] for index in sorted(chosen)]


def _warmth(closeup: Closeup) -> float:
    red, _, blue = closeup.surroundings + closeup.levels.mean(axis=0) + 1
    return float(np.log(red / blue))


def _layout(closeup: Closeup) -> np.ndarray:
    cells = cv2.resize(closeup.brightness, LAYOUT, interpolation=cv2.INTER_AREA).ravel().astype(float)
    return (cells - cells.mean()) / np.sqrt(cells.size)


def _scaled(rows: Sequence[Sequence[float] | np.ndarray]) -> np.ndarray:
    """Give every trait the same spread, so that each counts equally."""
    values = np.array(rows)
    return values / max(np.sqrt(values.var(axis=0).sum()), MIN_SPREAD)
