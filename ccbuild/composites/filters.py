"""What a pair must pass before it is written, in either construction."""

from collections.abc import Callable

from ccbuild.datasets.pairs import SWAP, Pair
from ccbuild.drops import Drop, Reason
from ccbuild.options.datasets import PairRules

MAX_CLIPPED = 0.2
MAX_HUE_SHIFT = 8.0  # in CIELAB
MAX_SATURATION, MAX_BRIGHTNESS = 1.0, 1.5  # in stops either way


def clipped(pair: Pair, rules: PairRules) -> Drop | None:
    """What has clipped cannot be restored. A swap is a real shot, and is judged by its exposure instead."""
    if pair.edit == SWAP or (pair.clipped or 0) <= MAX_CLIPPED:
        return None
    detail = f"{pair.clipped:.0%} of the foreground clips; the most is {MAX_CLIPPED:.0%}."
    return Drop(pair.label, Reason.CLIPPED, detail, pair.clipped)


def imperceptible(pair: Pair, rules: PairRules) -> Drop | None:
    if (pair.delta_e or 0) >= rules.min_change:
        return None
    detail = f"The foreground changes by ΔE {pair.delta_e:.1f}; --min-change is {rules.min_change:g}."
    return Drop(pair.label, Reason.IMPERCEPTIBLE, detail, pair.delta_e)


def repainted(pair: Pair, rules: PairRules) -> Drop | None:
    """Transfer cannot tell light from paint, and a red coat that turns blue or black is another coat."""
    hue, saturation, brightness = pair.hue_shift or 0, pair.saturation or 0, pair.brightness or 0
    is_mild = hue <= MAX_HUE_SHIFT and abs(saturation) <= MAX_SATURATION and abs(brightness) <= MAX_BRIGHTNESS
    if pair.edit != "transfer" or is_mild:
        return None
    detail = (
        f"Its hue moves by ΔE {hue:.1f}, its chroma by {saturation:+.1f} stops and its brightness by "
        f"{brightness:+.1f}, which is another colour."
    )
    return Drop(pair.label, Reason.REPAINTED, detail, hue)


FILTERS: list[Callable[[Pair, PairRules], Drop | None]] = [
    clipped,
    imperceptible,
    repainted,
]


def first_fault(pair: Pair, rules: PairRules) -> Drop | None:
    return next((drop for check in FILTERS if (drop := check(pair, rules))), None)
