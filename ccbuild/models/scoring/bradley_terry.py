"""Bradley and Terry's model of paired comparisons: i beats j with probability s_i / (s_i + s_j)."""

import numpy as np

MOST_STEPS = 200
PRECISION = 1e-10


def fit(wins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the most likely log scores, with mean 0, and their standard errors.

    `wins[i, j]` counts i's wins over j. A chain of wins must lead from every method to every other.
    """
    games = wins + wins.T
    logs = np.zeros(len(wins))
    for _ in range(MOST_STEPS):
        chances = np.exp(-np.logaddexp(0, logs - logs[:, None]))
        weights = games * chances * chances.T
        # Only differences of log scores matter. Adding 1/n makes the information matrix invertible, and
        # taking it off again leaves the covariance of scores whose mean is held at 0.
        level = 1 / len(wins)
        covariance = np.linalg.inv(np.diag(weights.sum(1)) - weights + level) - level
        newton = covariance @ (wins * chances.T - wins.T * chances).sum(1)
        logs += newton / max(np.ptp(newton), 1)  # a full step can overshoot while it is long
        if np.ptp(newton) < PRECISION:
            break
    return logs - logs.mean(), np.sqrt(covariance.diagonal().clip(0))


def linked_groups(links: np.ndarray) -> list[list[int]]:
    """Return the groups in which a chain of the (n, n) `links` leads from each member to every other."""
    reach = (links > 0) | np.eye(len(links), dtype=bool)
    for _ in range(len(links).bit_length()):
        reach = reach.astype(np.float32) @ reach.astype(np.float32) > 0
    leaders = (reach & reach.T).argmax(1)
    return [np.flatnonzero(leaders == leader).tolist() for leader in np.unique(leaders)]
