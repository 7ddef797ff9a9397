"""Results as tables on standard output."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ccbuild_cli.console import printable

if TYPE_CHECKING:
    from ccbuild.evaluation.scoreboard import Scoreboard
    from ccbuild.reports.tables import Table

FORMATS = ("text", "markdown", "latex", "csv")

format_option = click.option(
    "--format",
    "table_format",
    type=click.Choice(FORMATS, case_sensitive=False),
    default=FORMATS[0],
    help="How to print the table.",
)


def show_table(rows: Sequence[Sequence[str]], labels: int) -> None:
    """Print aligned rows: the first `labels` columns to the left, and the figures after them to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(widths[i]) if i < labels else cell.rjust(widths[i]) for i, cell in enumerate(row))
        click.echo("  ".join(cells).rstrip())


def show_as(table: "Table", table_format: str) -> None:
    if table_format == "text":
        show_table(table.rows, table.labels)
        click.echo(printable(table.caption))
    else:
        show_lines(getattr(table, table_format)())


def show_lines(text: str) -> None:
    click.echo("\n".join(map(printable, text.splitlines())))


def show_scoreboard(board: "Scoreboard") -> None:
    """Print the scores of `validate`, whose methods have names of ccbuild's own."""
    from ccbuild.reports.tables import score_table

    table = score_table(board)
    for row in table.rows:
        row[1] = row[1].replace("_", " ")
    show_as(table, "text")
