"""A small robust Gauss-Newton solver. SciPy's takes longer to import than a thousand lights take to fit."""

from collections.abc import Callable

import numpy as np

_NUDGE = 1e-6  # for slopes by finite differences
_MOST_STEPS = 20
_LONGEST_STEP = 4.0  # standard deviations
_SETTLED = 0.1  # a step shorter than this, in standard deviations, ends the search
_OUTLIER = 10  # a patch counts half when its squared miss is this many times the median one


def minimise(misses: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """Return the `count` unknowns that make both themselves and the misses small.

    `misses` takes n trials, (n, count), to (patches, channels, n). Unknowns and misses are both in
    standard deviations. Patches that miss by far more than the others, as under glare, count less.
    """
    identity = np.eye(count)
    nudges = np.vstack([np.zeros(count), _NUDGE * identity])
    unknowns, step = np.zeros(count), np.zeros(count)
    trust, cost = np.ones(1), np.inf
    for _ in range(_MOST_STEPS):
        trial = unknowns + step
        missed = misses(trial + nudges)
        squared = np.square(missed[..., 0]).sum(axis=1)
        if (trust * squared).sum() + trial @ trial < cost:
            unknowns, trust = trial, _trust(squared)
            cost = (trust * squared).sum() + trial @ trial
            weighted = (missed * np.sqrt(trust)[:, None, None]).reshape(-1, count + 1).T
            slopes = (weighted[1:] - weighted[0]) / _NUDGE
            step = -np.linalg.solve(slopes @ slopes.T + identity, slopes @ weighted[0] + unknowns)
            step /= max(1, np.abs(step).max() / _LONGEST_STEP)
        else:
            step /= 3
        if np.abs(step).max() < _SETTLED:
            break
    return unknowns


def _trust(squared: np.ndarray) -> np.ndarray:
    counted = np.sort(squared[squared > 0])
    typical = counted[len(counted) // 2] + 0.3  # a perfect fit has no outliers
    return 1 / (1 + squared / (_OUTLIER * typical))
