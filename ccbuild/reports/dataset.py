"""A subset's card and report."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from markupsafe import Markup

from ccbuild.dataset import layout
from ccbuild.dataset.subset import Built
from ccbuild.dataset.summary import Summary
from ccbuild.reports import plots
from ccbuild.reports.pages import render

COUNTED = {
    "scenes": "scene",
    "real images": "real",
    "masks": "mask",
    "references": "reference",
    "pairs": "composite",
}

Pairs = Sequence[dict[str, Any]]


def dataset_pages(
    name: str, command: str, options: dict[str, Any], built: Built, summary: Summary
) -> dict[str, str]:
    """Return the text of the card and of the report, by file name."""
    pairs = built.pairs
    brighter, warmer = (sum(pair[key] > 0 for pair in pairs) / len(pairs) for key in ("brightness", "warmth"))
    values = {
        "name": name,
        "command": command,
        "options": {
            f"--{key.replace('_', '-')}": value for key, value in options.items() if value not in (None, [])
        },
        "summary": summary,
        "counts": {
            split: {
                noun: len({p[field] for p in pairs if p["split"] == split}) for noun, field in COUNTED.items()
            }
            for split in layout.Split
        },
        "brighter": brighter,
        "warmer": warmer,
        "makers": _makers(pairs),
        "flags": {pair["mask"]: pair["flag"] for pair in pairs if pair.get("flag")},
    }
    return {
        layout.CARD: render("card.md", **values),
        layout.REPORT: render("dataset.html", **values, plots=_plots(pairs), sheets=_sheets(built)),
    }


def _makers(pairs: Pairs) -> dict[tuple[str, str], int]:
    """Count the masks that ccbuild made, by their labelling and tool."""
    made = {p["mask"]: (p["mask_labelling"], p["mask_tool"]) for p in pairs if p.get("mask_labelling")}
    return dict(sorted(Counter(made.values()).items()))


def _plots(pairs: Pairs) -> list[Markup]:
    warmth, brightness, delta_e = (
        [pair[key] for pair in pairs] for key in ("warmth", "brightness", "delta_e")
    )
    shares = {pair["mask"]: 100 * pair["foreground_share"] for pair in pairs}
    return [
        plots.balance(
            warmth, brightness, "Direction of change", "cooler ← stops → warmer", "darker ← stops → brighter"
        ),
        plots.histogram(delta_e, "Strength of change", "mean ΔE of the foreground"),
        plots.histogram(list(shares.values()), "Size of the foreground", "% of the picture", "masks"),
    ]


def _sheets(built: Built) -> dict[str, Pairs]:
    by_mask = defaultdict(list)
    for pair in built.pairs:
        by_mask[PurePosixPath(pair["mask"]).stem].append(pair)
    return {sheet: by_mask[PurePosixPath(sheet).stem] for sheet in built.sheets}
