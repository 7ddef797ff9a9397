"""Choose a picture's one or two best foregrounds, and outline them closely."""

from collections.abc import Callable

import numpy as np

from ccbuild.curation.segmenting.candidates import MIN_SHARE, Candidates, find_candidates
from ccbuild.curation.segmenting.prompts import MAX_SHARE, Encoded, Guess, prompt_for
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import size_of

Encode = Callable[[np.ndarray, int], Encoded]  # takes a picture, and the side at which to look at it

# Finding objects needs less detail than outlining them, and half of SAM's side takes a fifth of the time.
SEARCH_SIDE, OUTLINE_SIDE = 512, 768
SURROUNDINGS = 0.2  # of the object's side, in the close-up
SAME_OBJECT = 0.6  # IoU; below it the close-up has been read as something else
MAX_OVERLAP = 0.1  # share of the smaller of two proposals
MAX_CUT_OFF = 2.5  # length along the frame, over the root of the area; more is a floor, a wall or the sky
SECOND_WITHIN = 4.0  # of the best score; beyond it the picture has one object only

# Rounded from a logistic fit of which candidate people outlined; see docs/masks-by-click.md.
WEIGHTS = {
    "stability": 2.5,
    "odd size": -0.5,
    "part": -3.5,
    "straddling": -20.0,
    "whole": 2.3,
    "boxed": 0.6,
    "solidity": 4.0,
    "cut off": -0.4,
    "unlike the rim": 1.1,
    "holds what is unlike the rim": 5.0,
    "holds what is unusual": 7.0,
    "texture": 1.1,
}


def propose(picture: np.ndarray, encode: Encode, avoid: np.ndarray) -> list[Guess]:
    """Return up to two separate objects of an RGB picture, best first, clear of the uint8 mask `avoid`."""
    size = size_of(picture)
    candidates = find_candidates(picture, encode(picture, SEARCH_SIDE))
    scores = score(candidates)
    chosen: list[Guess] = []
    best, best_score = np.zeros_like(avoid), -np.inf

    def suits(mask: np.ndarray) -> bool:
        area, shared = np.count_nonzero(mask), np.count_nonzero(mask & best)
        apart = shared <= MAX_OVERLAP * min(area, np.count_nonzero(best))
        return bool(MIN_SHARE < area / mask.size < MAX_SHARE and apart and not (mask & avoid).any())

    for index in np.argsort(-scores, kind="stable"):
        if len(chosen) == 2 or scores[index] < best_score - SECOND_WITHIN:
            break
        if candidates.traits["cut off"][index] > MAX_CUT_OFF:
            continue
        rough = candidates.guesses[index].tidied()
        if suits(mask := rough.mask(size)):
            close = outline_closely(picture, mask, encode)
            chosen.append(close if close and suits(close.mask(size)) else rough)
            best, best_score = chosen[0].mask(size), max(best_score, scores[index])
    return chosen


def score(candidates: Candidates) -> np.ndarray:
    terms = (WEIGHTS[name] * values for name, values in candidates.traits.items())
    return sum(terms, np.zeros(len(candidates.guesses)))


def outline_closely(picture: np.ndarray, mask: np.ndarray, encode: Encode) -> Guess | None:
    """Outline a roughly masked object again, in a close-up. Return None if that finds another object."""
    window = Box.around(mask).grown(SURROUNDINGS, size_of(picture))
    rough = np.ascontiguousarray(mask[window.slices])
    encoded = encode(picture[window.slices], OUTLINE_SIDE)
    close = encoded.refine(prompt_for(rough), None).tidied()
    found = close.mask(window.size)
    is_same = np.count_nonzero(found & rough) >= SAME_OBJECT * np.count_nonzero(found | rough)
    return close.placed(window, size_of(picture)) if is_same else None
