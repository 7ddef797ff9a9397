"""What the commands show on the terminal. Messages go to standard error, results to standard output."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ccbuild.drops import Drop, Summary
    from ccbuild.jobs.progress import Update

SECONDS_BETWEEN_LINES = 30
NAMED_FOR_EACH_REASON = 20
ROUTINE_REASONS = ("imperceptible", "clipped", "repainted", "shadow")  # only counted: another is drawn


def printable(text: str) -> str:
    """Control characters in a file name are shown, not obeyed."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: int, plural: str) -> str:
    return f"{count} {plural.removesuffix('s') if count == 1 else plural}"


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def show_progress(label: str, total: float | None) -> AbstractContextManager["Update"]:
    return (_bar if sys.stderr.isatty() else _log_lines)(label, total)


@contextmanager
def _log_lines(label: str, total: float | None) -> Iterator["Update"]:
    """A bar shows nothing in a batch job's log until it ends."""
    started = logged = time.monotonic()

    def update(done: float) -> None:
        nonlocal logged
        if total and time.monotonic() - logged > SECONDS_BETWEEN_LINES:
            logged = time.monotonic()
            say(f"{label}: {done / total:.0%} after {logged - started:.0f} s")

    say(f"{label} ...")
    yield update


@contextmanager
def _bar(label: str, total: float | None) -> Iterator["Update"]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True)) as bars:
        task = bars.add_task(label, total=total)
        yield lambda done: bars.update(task, completed=done)
        bars.update(task, total=1, completed=1)


def show_summary(summary: "Summary", unnamed: tuple[str, ...] = ROUTINE_REASONS) -> None:
    """Name what was dropped, but for the routine `unnamed` reasons, and close with the counts."""
    for tally in summary.inputs.values():
        for reason in tally.reasons:
            if reason not in unnamed:
                _name_drops([drop for drop in tally.dropped if drop.reason == reason], bool(summary.report))
    for note in summary.notes:
        say(f"Note: {note}")
    for noun, tally in summary.inputs.items():
        reasons = ", ".join(f"{count} {reason}" for reason, count in tally.reasons.most_common())
        counts = f"{noun}: {tally.read} read, {tally.kept} kept, {len(tally.dropped)} dropped"
        click.echo(f"{counts} ({reasons})" if reasons else counts)
    if summary.written:
        click.echo("written: " + ", ".join(counted(count, noun) for noun, count in summary.written.items()))
    if summary.report:
        click.echo(f"report: {click.format_filename(summary.report)}")


def _name_drops(drops: list["Drop"], has_report: bool) -> None:
    for drop in drops[:NAMED_FOR_EACH_REASON]:
        say(f"{drop.name}: {drop.reason}. {drop.detail}")
    if (more := len(drops) - NAMED_FOR_EACH_REASON) > 0:
        say(f"... and {more} more {drops[0].reason}{', named in the report' * has_report}.")
