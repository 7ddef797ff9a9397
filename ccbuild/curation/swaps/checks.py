"""Decide whether an object can be swapped between two shots. The paper's authors did this by eye."""

import numpy as np

from ccbuild.curation.swaps.closeups import Closeup, Framing
from ccbuild.curation.swaps.resemblance import Resemblance, agreement, recolouring, resemblance
from ccbuild.curation.swaps.stray_shadows import stray_shadow
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.images.change import Change, measure_change

BLACK, WHITE = 10, 250  # 8-bit levels beyond which, in every channel, a pixel shows nothing
MAX_LOST = 0.6  # share of the object that may be black, or blown out
MAX_SHADOW = 0.4  # sides of the object
UNLIKE = 0.17  # edges that agree less than this belong to different things
UNRELATED, UNCHANGED = 0.1, 0.4  # the same figure for the surroundings
TWINS = 0.92  # and for a whole close-up whose light changed in colour alone
DISPLACED = 0.15  # by this much a step away fits better than no step when the object has moved
MAX_RECOLOURING = 1.1  # a vivid object under 2500 K and 6500 K reaches 0.9; red against blue is over 2


def judge_exposure(name: str, closeup: Closeup) -> Drop | None:
    """Return a drop if the object cannot be seen in this shot."""
    black, blown = np.mean(closeup.levels.max(axis=1) < BLACK), np.mean(closeup.levels.min(axis=1) > WHITE)
    for share, reason, state in ((black, Reason.BLACK, "black"), (blown, Reason.BLOWN_OUT, "blown out")):
        if share > MAX_LOST:
            detail = f"{share:.0%} of the foreground is {state}; the most is {MAX_LOST:.0%}."
            return Drop(name, reason, detail, round(float(share), 3))
    return None


def judge_swap(name: str, first: Closeup, second: Closeup, framing: Framing) -> Drop | None:
    """Return why neither shot can take the other's object, if that is so."""
    alike = resemblance(first, second, framing)
    if alike.displaced > max(alike.in_place, UNLIKE) + DISPLACED:
        detail = f"The object lies about {alike.step:.0f} pixels apart in the two shots."
        return Drop(name, _blame(alike, UNCHANGED), detail, round(alike.step, 1))
    # Hard light from two sides also makes edges disagree, on the object and to some degree round it.
    unlike = alike.in_place < UNLIKE
    may_be_light = not unlike or UNRELATED < alike.surroundings < UNCHANGED
    if may_be_light and (length := stray_shadow(first, second, framing)) > MAX_SHADOW:
        detail = f"One shot alone has shadow edges of {length:.2f} object widths; the most is {MAX_SHADOW:g}."
        return Drop(name, Reason.SHADOW, detail, round(length, 2))
    if unlike:
        return _unlike(name, alike)
    if (colour := recolouring(first, second)) > MAX_RECOLOURING:
        detail = f"Its colour changes by {colour:.1f} more than the light's; the most is {MAX_RECOLOURING:g}."
        return Drop(name, Reason.OBJECT_CHANGED, detail, round(colour, 2))
    return None


def has_same_shadows(first: Closeup, second: Closeup, framing: Framing) -> bool:
    return agreement(first, second) > TWINS and stray_shadow(first, second, framing) == 0


def judge_presence(name: str, closeup: Closeup, drawn_on: Closeup, framing: Framing) -> Drop | None:
    """Return a drop if a shot plainly lacks the object that its mask was drawn round in another."""
    alike = resemblance(drawn_on, closeup, framing)
    return _unlike(name, alike) if alike.in_place < UNLIKE and alike.surroundings > UNCHANGED else None


def change_between(real: Closeup, reference: Closeup) -> Change:
    return measure_change(real.levels[None], reference.levels[None])


def _unlike(name: str, alike: Resemblance) -> Drop:
    detail = f"The object cannot be recognised: its edges agree by {alike.in_place:.2f}, under {UNLIKE:g}."
    return Drop(name, _blame(alike, UNRELATED), detail, round(alike.in_place, 3))


def _blame(alike: Resemblance, still: float) -> Reason:
    return Reason.OBJECT_CHANGED if alike.surroundings > still else Reason.MISALIGNED
