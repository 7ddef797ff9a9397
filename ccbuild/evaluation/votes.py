"""Read votes: files that the page of `study` saved, or anyone's table of winners and losers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.errors import InputError
from ccbuild.evaluation.predictions import tidy_name
from ccbuild.evaluation.trials import decode_method
from ccbuild.images.folders import find_files
from ccbuild.tables import Row, parse_number, read_table

MOST_METHODS = 1000
MOST_VOTES = 10**9  # in a row

# Patterns for the names of columns, which `read_table` gives in lower case with underscores.
PLAIN_COUNTS = ("count", "counts", "votes", "wins")  # beside one of these, a total means something else
COUNT = re.compile(
    r"((n|num|number|of|#|total|tally|counts?|votes?|wins?|times|freq|frequency|weight)[_.]*)+"
)
RATER = re.compile(r"(rater|participant|subject|user|worker|annotator|voter|judge|observer)_?(id|name)?")
PICTURE = re.compile(r"(picture|image|img|photo|stimulus|scene)_?(id|name)?")
NEVER_A_COUNT = re.compile(r"(.*_)?(id|index|trial|round|time|timestamp|date|duration|seconds|ms)(_.*)?")
NUMBER = re.compile(r"[\d.,]+")


# A rater and a picture, which may be empty, the winner, the loser and the count.
Vote = tuple[str, str, str, str, float]
# For a vote that the study page saved: its time, and the codes of the two results.
Saved = tuple[str, frozenset[str]]


@dataclass(frozen=True, eq=False)
class Votes:
    """Each list and array has an entry for each row of the files."""

    methods: list[str]
    winners: np.ndarray  # places in `methods`
    losers: np.ndarray
    counts: np.ndarray
    raters: Sequence[str]
    pictures: Sequence[str]
    notes: list[str]

    @property
    def wins(self) -> np.ndarray:
        """[i, j]: how often method i was preferred to method j."""
        wins = np.zeros((len(self.methods),) * 2)
        np.add.at(wins, (self.winners, self.losers), self.counts)
        return wins

    def records(self) -> list[dict[str, Any]]:
        rows = zip(self.raters, self.pictures, self.winners, self.losers, self.counts.tolist(), strict=True)
        return [
            {"rater": r, "picture": p, "winner": self.methods[w], "loser": self.methods[lost], "count": count}
            for r, p, w, lost, count in rows
        ]


def read_votes(paths: Sequence[Path], count_column: str | None = None) -> Votes:
    """Read files, or folders of them. Names that differ only in letter case or spacing are one method."""
    found = (file for path in paths for file in (find_files(path, {".csv"}) if path.is_dir() else [path]))
    files = list({file.resolve(): file for file in found}.values())
    methods: dict[str, tuple[int, str]] = {}
    notes: list[str] = []

    @cache
    def number(name: str) -> int:
        return methods.setdefault(tidy_name(name).casefold(), (len(methods), tidy_name(name)))[0]

    read = (vote for file in files for vote in _read(file, count_column, len(files) > 1, notes))
    votes = _without_repeats(read, notes)
    raters, pictures, counts = [v[0] for v in votes], [v[1] for v in votes], [v[4] for v in votes]
    if not any(counts):
        raise InputError(f"{name_files(paths)}: holds no votes. Give each a row: winner,loser.")
    winners, losers = np.array([number(name) for vote in votes for name in vote[2:4]]).reshape(-1, 2).T
    if len(methods) > MOST_METHODS:
        raise InputError(f"{name_files(paths)}: names {len(methods)} methods; the limit is {MOST_METHODS}.")
    names = [name for _, name in methods.values()]
    return Votes(
        names, winners, losers, np.array(counts, float), raters, pictures, list(dict.fromkeys(notes))
    )


def name_files(paths: Sequence[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1} more" if len(paths) > 1 else str(paths[0])


def _read(
    path: Path, count_column: str | None, is_one_of_several: bool, notes: list[str]
) -> Iterator[tuple[Vote, Saved | None]]:
    rows = read_table(path, ("winner", "loser"))
    columns = [
        name for name in {name: None for row in rows for name in row.cells} if name not in ("winner", "loser")
    ]
    rater, picture = (next(filter(pattern.fullmatch, columns), None) for pattern in (RATER, PICTURE))
    others = [column for column in columns if column not in (rater, picture)]
    if count_column is None:
        count = _find_count(path, rows, others, rater, picture, notes)
    elif (count := "_".join(re.split(r"[\s-]+", count_column.casefold()))) == "none":
        count = None
    elif rows and count not in columns:
        raise InputError(f"{path}: has no column '{count_column}'. Check --count.")
    if rows and (is_a_rater := is_one_of_several and not rater and count is None):
        notes.append("Each file of single votes with no column 'rater' is taken for one rater's.")

    outcome = cache(_outcome)
    for row in rows:
        cells = row.get("winner"), row.get("loser")
        try:
            winner, loser = outcome(*cells)
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from error
        who = row.get(rater) if rater else str(path) if is_a_rater else ""
        vote = (
            who,
            row.get(picture) if picture else "",
            winner,
            loser,
            1 if count is None else _count(row, count),
        )
        yield (
            vote,
            (row.get("time"), frozenset(map(str.lower, cells))) if who and winner != cells[0] else None,
        )


def _outcome(*cells: str) -> tuple[str, str]:
    winner, loser = map(decode_method, cells)
    if not (winner and loser):
        raise InputError("needs both a winner and a loser.")
    if tidy_name(winner).casefold() == tidy_name(loser).casefold():
        raise InputError(f"'{winner}' is both winner and loser. Remove the row.")
    return winner, loser


def _find_count(
    path: Path, rows: list[Row], columns: list[str], rater: str | None, picture: str | None, notes: list[str]
) -> str | None:
    """Return the column of tallies, if there is one. No column of numbers is passed over in silence."""
    cells = {column: [row.get(column) for row in rows] for column in columns}
    named = [name for name in PLAIN_COUNTS if name in columns][:1] or list(filter(COUNT.fullmatch, columns))
    unknown = [
        column
        for column, values in cells.items()
        if column not in named and not NEVER_A_COUNT.fullmatch(column) and not _numbers_rows(values)
        if any(map(NUMBER.fullmatch, values))
    ]
    if len(named) == 1:
        doubtful = named if named[0] not in PLAIN_COUNTS and _numbers_rows(cells[named[0]]) else []
    elif named or not unknown or (rater and picture):
        doubtful = named
    else:  # a table of tallies has one row for each outcome
        labels = [column for column in rows[0].cells if column not in unknown]
        doubtful = unknown if len({tuple(map(row.get, labels)) for row in rows}) == len(rows) else []
    if doubtful:
        raise InputError(
            f"{path}: the column {' or '.join(map(repr, doubtful))} may hold tallies. "
            "Name it with --count, or pass --count none if each row is one vote."
        )
    notes += [
        f"The column '{column}' was not read. If it holds tallies, name it with --count."
        for column in unknown
    ]
    return named[0] if named else None


def _numbers_rows(values: list[str]) -> bool:
    return len(values) > 3 and values in ([str(start + n) for n in range(len(values))] for start in (0, 1))


def _count(row: Row, column: str) -> float:
    if not (text := row.get(column)):
        raise InputError(f"{row.place}: the count is empty. Fill it in, or remove the row.")
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise InputError(f"{row.place}: the count '{text}' is ambiguous. Write it without a thousands mark.")
    count = parse_number(text, row.place)
    if not 0 <= count <= MOST_VOTES:
        raise InputError(f"{row.place}: the count must be from 0 to {MOST_VOTES}, not {text}.")
    return count


def _without_repeats(read: Iterable[tuple[Vote, Saved | None]], notes: list[str]) -> list[Vote]:
    """A rater who saves twice sends the earlier votes again. The latest answer to a trial counts."""
    votes, from_page = [], []
    for vote, saved in read:
        if saved:
            from_page.append((*saved, vote))
        else:
            votes.append(vote)
    latest = {(vote[0], codes): vote for _, codes, vote in sorted(from_page, key=itemgetter(0))}
    if len(latest) < len(from_page):
        notes.append(f"{len(from_page) - len(latest)} votes were saved more than once. Each counts once.")
    return [*votes, *latest.values()]
