"""Read the votes of a user study: a CSV file of `winner,loser` and, if rows are tallies, `count`."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ccbuild.dataset.text.tables import Row, parse_number, read_table
from ccbuild.errors import InputError

COUNT_COLUMNS = ("count", "counts", "votes", "wins")
MOST_METHODS = 1000
MOST_VOTES = 10**9  # in a row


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
