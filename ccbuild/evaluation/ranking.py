"""Bradley and Terry's model of pairwise votes: i beats j with chance s_i / (s_i + s_j)."""

import warnings
from collections.abc import Iterable

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ccbuild.evaluation.scoreboard import RESAMPLES
from ccbuild.evaluation.votes import Votes

UPPER_QUANTILE = 0.975  # of a 95% interval


def fit(wins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the most likely log scores, with mean 0, and their covariance if the votes are independent.

    `wins[i, j]` counts i's wins over j. A chain of wins must lead from every method to every other.
    """
    winners, losers = np.nonzero(wins)
    # Only differences matter, so the first method's log score is held at 0.
    games = _games(winners, losers, len(wins))[:, 1:]
    model = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-14)
    outcomes, counts = np.repeat([1, 0], len(winners)), np.tile(wins[winners, losers], 2)
    # The solver starts from equal scores, and warns that it cannot improve on them where they are right.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(sparse.vstack([games, -games]), outcomes, counts)
    logs = np.append(0, model.coef_)
    chances = special.expit(logs[:, None] - logs)
    weights = (wins + wins.T) * chances * chances.T
    # Adding 1/n makes the information matrix invertible, and taking it off again holds the mean at 0.
    level = 1 / len(wins)
    return logs - logs.mean(), np.linalg.inv(np.diag(weights.sum(1)) - weights + level) - level


def margins(
    votes: Votes, logs: np.ndarray, covariance: np.ndarray, units: Iterable[np.ndarray]
) -> np.ndarray:
    """Return how far each log score's 95% interval reaches to either side.

    Each of `units` gives the votes' raters, or their pictures, as numbers from 0. Resampling either kind
    includes the chance in single votes, so only the variance beyond that is added; resampling both at once
    would count it three times. Student's t allows for there being few of a kind.
    """
    independent = covariance.diagonal().clip(0)
    squares = special.ndtri(UPPER_QUANTILE) ** 2 * independent
    for unit_of in units:
        count = unit_of.max() + 1
        variance = _resampled_shifts(votes, logs, covariance, unit_of).var(0) * count / (count - 1)
        squares += special.stdtrit(count - 1, UPPER_QUANTILE) ** 2 * (variance - independent).clip(0)
    return np.sqrt(squares)


def _resampled_shifts(
    votes: Votes, logs: np.ndarray, covariance: np.ndarray, unit_of: np.ndarray
) -> np.ndarray:
    """Return (resamples, methods) changes of the log scores, drawing whole units with replacement.

    Each is one Newton step from the fit, which stays finite where a resample leaves a method unbeaten.
    """
    games, count = _games(votes.winners, votes.losers, len(logs)), unit_of.max() + 1
    surprises = votes.counts * special.expit(-(games @ logs))
    gradients = (sparse.csr_array((surprises, (unit_of, np.arange(len(unit_of))))) @ games).T
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    return np.array([gradients @ (times - 1) for times in draws]) @ covariance


def _games(winners: np.ndarray, losers: np.ndarray, methods: int) -> sparse.csr_array:
    """Return a row for each game, with 1 for its winner and -1 for its loser."""
    each = sparse.eye_array(methods, format="csr")
    return each[winners] - each[losers]


def linked_groups(links: np.ndarray) -> list[list[int]]:
    """Return the groups in which a chain of the (n, n) `links` leads from each member to every other."""
    count, labels = connected_components(links > 0, connection="strong")
    return sorted(np.flatnonzero(labels == label).tolist() for label in range(count))
