"""A user study's votes, and Bradley and Terry's model of them: i beats j with chance s_i / (s_i + s_j)."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ccbuild.errors import InputError
from ccbuild.tables import Row, parse_number, read_table

COUNT_COLUMNS = ("count", "counts", "votes", "wins")
MOST_METHODS = 1000
MOST_VOTES = 10**9  # in a row

MOST_STEPS = 200
PRECISION = 1e-10


@dataclass(frozen=True, eq=False)
class Votes:
    methods: list[str]
    wins: np.ndarray  # [i, j]: how often method i was preferred to method j


def read_votes(path: Path) -> Votes:
    """Names that differ only in letter case or spacing are one method, spelt as it first appears."""
    methods: dict[str, tuple[int, str]] = {}

    @cache
    def number(name: str) -> int:
        name = " ".join(unicodedata.normalize("NFKC", name).split())
        return methods.setdefault(name.casefold(), (len(methods), name))[0]

    tallies = []
    for row in read_table(path, ("winner", "loser")):
        if not (row.get("winner") and row.get("loser")):
            raise InputError(f"{row.place}: needs both a winner and a loser.")
        winner, loser = number(row.get("winner")), number(row.get("loser"))
        if winner == loser:
            raise InputError(f"{row.place}: '{row.get('winner')}' is both winner and loser. Remove the row.")
        tallies.append((winner, loser, _count(row)))
    if len(methods) > MOST_METHODS:
        raise InputError(f"{path}: names {len(methods)} methods; the limit is {MOST_METHODS}.")
    wins = np.zeros((len(methods), len(methods)))
    for winner, loser, count in tallies:
        wins[winner, loser] += count
    if not wins.any():
        raise InputError(f"{path}: holds no votes. Give each a row: winner,loser.")
    return Votes([name for _, name in methods.values()], wins)


def _count(row: Row) -> float:
    if row.cells.keys().isdisjoint(COUNT_COLUMNS):
        return 1
    text = next(row.cells[column] for column in COUNT_COLUMNS if column in row.cells)
    if not text:
        raise InputError(f"{row.place}: the count is empty. Fill it in, or remove the row.")
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise InputError(f"{row.place}: the count '{text}' is ambiguous. Write it without a thousands mark.")
    count = parse_number(text, row.place)
    if not 0 <= count <= MOST_VOTES:
        raise InputError(f"{row.place}: the count must be from 0 to {MOST_VOTES}, not {text}.")
    return count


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
