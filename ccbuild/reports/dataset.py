"""A subset's card and report."""

from collections import Counter
from typing import Any

import numpy as np
from markupsafe import Markup

from ccbuild.dataset.iharmony import layout
from ccbuild.dataset.iharmony.census import Census
from ccbuild.dataset.summary import Summary
from ccbuild.reports import plots
from ccbuild.reports.pages import render

COUNTED = {"scenes": "scene", "real images": "real", "masks": "mask", "references": "reference"}


def dataset_pages(
    name: str, command: str, options: dict[str, Any], census: Census, summary: Summary
) -> dict[str, str]:
    """Return the text of the card and of the report, by file name."""
    given = {key: value for key, value in options.items() if value not in (None, [])}
    values = {
        "name": name,
        "command": command,
        "options": {f"--{key.replace('_', '-')}": value for key, value in given.items()},
        "summary": summary,
        "counts": {split: _counts(census, split) for split in layout.Split},
        "brighter": np.greater(census.figures["brightness"], 0).mean(),
        "warmer": np.greater(census.figures["warmth"], 0).mean(),
        "makers": Counter(sorted(mask.maker for mask in census.masks.values() if mask.maker)),
        "flags": {name: mask.flag for name, mask in census.masks.items() if mask.flag},
    }
    return {
        layout.CARD: render("card.md", **values),
        layout.REPORT: render("dataset.html", **values, plots=_plots(census), sheets=census.sheets),
    }


def _counts(census: Census, split: layout.Split) -> dict[str, int]:
    return {noun: census.distinct(field, split) for noun, field in COUNTED.items()} | {
        "pairs": census.pairs[split]
    }


def _plots(census: Census) -> list[Markup]:
    figures, shares = census.figures, [100 * mask.share for mask in census.masks.values()]
    return [
        plots.balance(figures["warmth"], figures["brightness"], "Direction of change"),
        plots.histogram(figures["delta_e"], "Strength of change", "mean ΔE of the foreground"),
        plots.histogram(shares, "Size of the foreground", "% of the picture", "masks"),
    ]
