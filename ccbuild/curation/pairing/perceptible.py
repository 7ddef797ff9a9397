"""The least change of a foreground that is worth a composite, in either construction."""

from ccbuild.dataset.drops import Drop, Reason
from ccbuild.images.change import Change

MIN_DELTA_E = 3.0  # a little above the just noticeable difference in CIELAB


def imperceptible(name: str, change: Change) -> Drop | None:
    """Return a drop if the change is too small to see."""
    if change.delta_e >= MIN_DELTA_E:
        return None
    detail = f"The foreground changes by ΔE {change.delta_e:.1f}; the least is {MIN_DELTA_E:g}."
    return Drop(name, Reason.IMPERCEPTIBLE, detail, change.delta_e)
