"""Results as plain tables on standard output."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ccbuild_cli.console import printable

if TYPE_CHECKING:
    from ccbuild.evaluation.scoreboard import Scoreboard


def show_table(rows: Sequence[Sequence[str]], labels: int) -> None:
    """Print aligned rows: the first `labels` columns to the left, and the figures after them to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(widths[i]) if i < labels else cell.rjust(widths[i]) for i, cell in enumerate(row))
        click.echo("  ".join(cells).rstrip())


def show_scoreboard(board: "Scoreboard") -> None:
    rows = [["", "", "pairs", "MSE", "fMSE", "95% interval", "PSNR", "SSIM", "fSSIM"]]
    for group in board.groups:
        name, pairs = group.name, str(group.pairs)
        for method, (mse, fmse, psnr, ssim, fssim) in group.means.items():
            spread = "{:.1f} to {:.1f}".format(*group.intervals[method]["fmse"]) if group.intervals else "-"
            figures = f"{mse:.2f}", f"{fmse:.2f}", spread, f"{psnr:.2f}", f"{ssim:.4f}", f"{fssim:.4f}"
            rows.append([name, method.replace("_", " "), pairs, *figures])
            name = pairs = ""
    show_table(rows, labels=2)
    click.echo(board.conventions)
