"""Tables of results for a paper, as Markdown, LaTeX or CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ccbuild.evaluation.scoreboard import Difference, Group, Scoreboard
from ccbuild.reports.pages import render
from ccbuild.tables import escape_cell

# Each metric's heading, its decimals, and how the best of several is picked.
METRICS = {
    "mse": ("MSE", 2, min),
    "fmse": ("fMSE", 2, min),
    "psnr": ("PSNR", 2, max),
    "ssim": ("SSIM", 4, max),
    "fssim": ("fSSIM", 4, max),
}
SHOWN_DIFFERENCES = ("fmse", "psnr")
LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


class Best(str):
    """A figure that no other in its group beats. It is set in bold."""


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]  # the header first; a row whose first cell is empty continues a group
    labels: int  # the columns of text, which come before those of figures
    caption: str
    records: list[dict[str, Any]]  # the same results in full, one figure to a key

    def markdown(self) -> str:
        header, *body = self.rows
        rows = [[(cell, isinstance(cell, Best)) for cell in row] for row in body]
        return render("table.md", header=header, rows=rows, labels=self.labels, caption=self.caption)

    def latex(self) -> str:
        """Return a table for the booktabs package."""
        header, *body = self.rows
        columns = "l" * self.labels + "r" * (len(header) - self.labels)
        lines = [r"\begin{table*}", r"\centering", rf"\caption{{{_latex(self.caption)}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", " & ".join(map(_latex, header)) + r" \\"]
        is_grouped = not all(row[0] for row in body)
        for row in body:
            if row is body[0] or (is_grouped and row[0]):
                lines.append(r"\midrule")
            figures = (_latex(cell).replace("-", "$-$") for cell in row[self.labels :])
            lines.append(" & ".join([*map(_latex, row[: self.labels]), *figures]) + r" \\")
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""])

    def csv(self) -> str:
        return records_as_csv(self.records)


def records_as_csv(records: Sequence[dict[str, Any]]) -> str:
    """Return CSV in which no text can run as a formula, while negative numbers stay numbers."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for row in records for key in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({k: escape_cell(v) if isinstance(v, str) else v for k, v in r.items()} for r in records)
    return text.getvalue()


def _latex(cell: str) -> str:
    text = cell.translate(LATEX_ESCAPES)
    return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text


def score_table(board: Scoreboard) -> Table:
    header, caption = ["", "", "pairs", *(heading for heading, _, _ in METRICS.values())], board.conventions
    if board.baseline:
        header += [f"{METRICS[metric][0]} difference" for metric in SHOWN_DIFFERENCES]
        caption += f" Differences are from {board.baseline}, pair by pair, with 95% intervals over scenes."
    else:
        header.insert(header.index("PSNR"), "95% interval")
    rows = [row for group in board.groups for row in _rows(group, compared=bool(board.baseline))]
    records = [
        _record(group, method) | {"baseline": board.baseline, "conventions": board.conventions}
        for group in board.groups
        for method in group.means
    ]
    return Table([header, *rows], 2, caption, records)


def _rows(group: Group, compared: bool) -> Iterator[list[str]]:
    name, pairs = group.name, str(group.pairs)
    for method in group.means:
        mse, fmse, *others = (_mean(group, method, metric) for metric in METRICS)
        if compared:
            differences = group.differences.get(method, {})
            others += [_difference(differences.get(metric)) for metric in SHOWN_DIFFERENCES]
        else:
            span = group.intervals.get(method, {}).get("fmse")
            others.insert(0, "{:.1f} to {:.1f}".format(*span) if span else "-")
        yield [name, method, pairs, mse, fmse, *others]
        name = pairs = ""


def _mean(group: Group, method: str, metric: str) -> str:
    _, decimals, best = METRICS[metric]
    figures = {name: f"{getattr(means, metric):.{decimals}f}" for name, means in group.means.items()}
    is_best = len(figures) > 1 and figures[method] == best(figures.values(), key=float)
    return Best(figures[method]) if is_best else figures[method]


def _difference(difference: Difference | None) -> str:
    if difference is None:
        return ""
    span = " ({:+.2f} to {:+.2f})".format(*difference.interval) if difference.interval else ""
    return f"{difference.mean:+.2f}{span}"


def _record(group: Group, method: str) -> dict[str, Any]:
    record: dict[str, Any] = {
        "group": group.name,
        "method": method,
        "pairs": group.pairs,
        "scenes": group.scenes,
    }
    spans = group.intervals.get(method, {})
    figures = {metric: (mean, spans.get(metric)) for metric, mean in group.means[method]._asdict().items()}
    for metric in METRICS if group.differences else ():
        figures[f"{metric}_difference"] = group.differences.get(method, {}).get(metric, (None, None))
    for key, (mean, span) in figures.items():
        low, high = span or (None, None)
        record |= {key: mean, f"{key}_low": low, f"{key}_high": high}
    return record
