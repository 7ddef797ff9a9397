"""The card of an export. For shards, its header tells Hugging Face's `datasets` the splits and features."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ccbuild.dataset.exports import shards
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.naming import Named
from ccbuild.dataset.summary import Summary
from ccbuild.reports.pages import render


def export_card(pairs: Sequence[Named], options: dict[str, Any], summary: Summary) -> str:
    counts = Counter((pair.subset, pair.split) for pair in pairs)
    splits = [split for split in Split if any(found == split for _, found in counts)]
    return render(
        "export.md",
        options=options,
        summary=summary,
        splits=splits,
        counts={subset: [counts[subset, split] for split in splits] for subset, _ in counts},
        shards=shards,
    )
