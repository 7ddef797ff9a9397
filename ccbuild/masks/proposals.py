"""Choose a picture's one or two best foregrounds, and outline them closely."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ccbuild.images.pixels import Box, resize, size_of, to_mask, to_uint8
from ccbuild.masks.prompts import MAX_SHARE, Encoded, Guess, Prompt, prompt_for

_STEPS, _STARTS = np.linspace(0.14, 0.86, 7).tolist(), (0.05, 0.25, 0.45)
CLICKS = [Prompt(((x, y, True),)) for y in _STEPS for x in _STEPS]
BOXES = [
    *(Prompt(box=(x, y, x + 0.5, y + 0.5)) for y in _STARTS for x in _STARTS),
    *(Prompt(box=(margin, margin, 1 - margin, 1 - margin)) for margin in (0.05, 0.15, 0.35)),
    *(Prompt(box=(x, 0.08, x + 0.45, 0.95)) for x in (0.05, 0.275, 0.5)),
    Prompt(box=(0.05, 0.25, 0.95, 0.8)),
]

MIN_SHARE, USUAL_SHARE = 0.005, 0.1  # of the picture
REPEAT, AGREEMENT = 0.85, 0.75  # IoU at which an answer repeats another, and at which it supports it
INSIDE, APART = 0.85, 0.2  # share of one answer that another covers
TEXTURE_SIDE = 384

Encode = Callable[[np.ndarray, int], Encoded]  # takes a picture, and the side at which to look at it

# Finding objects needs less detail than outlining them, and half of SAM's side takes a fifth of the time.
SEARCH_SIDE, OUTLINE_SIDE = 512, 768
PER_PHOTO = 2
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


@dataclass(frozen=True, eq=False)
class Candidates:
    guesses: list[Guess]
    traits: dict[str, np.ndarray]  # each has a value for every guess


def find_candidates(picture: np.ndarray, encoded: Encoded) -> Candidates:
    """Return the different objects of a useful size that a fixed set of clicks and boxes finds."""
    answers = encoded.guesses(CLICKS + BOXES)
    guesses = [guess for readings in answers for guess in readings]
    logits = np.stack([guess.logits for guess in guesses])
    masks = (logits > 0).reshape(len(guesses), -1).astype(np.float32)
    areas = np.maximum(masks.sum(axis=1), 1)
    shares = areas / masks.shape[1]
    stability = (logits > 1).sum(axis=(1, 2)) / np.maximum((logits > -1).sum(axis=(1, 2)), 1)
    quality = stability * [guess.confidence for guess in guesses]
    common = masks @ masks.T
    iou = common / (areas + areas[:, None] - common)

    kept: list[int] = []
    for index in np.argsort(-quality, kind="stable"):
        if MIN_SHARE < shares[index] < MAX_SHARE and iou[index, kept].max(initial=0) < REPEAT:
            kept.append(int(index))
    if not kept:
        return Candidates([], {})

    covered, covering = common[kept] / areas[kept, None], common[kept] / areas
    is_part_of = (covered > INSIDE) & (covering < AGREEMENT) & (shares < MAX_SHARE)
    straddles = (np.minimum(covered, covering) > APART) & (np.maximum(covered, covering) < INSIDE)
    traits = {
        "stability": stability[kept],
        "odd size": np.log(shares[kept] / USUAL_SHARE) ** 2,
        "part": (is_part_of * quality).max(axis=1),
        "straddling": straddles.mean(axis=1),
        **_votes(iou[kept] > AGREEMENT, areas.reshape(len(answers), -1)),
        **_shape(logits[kept] > 0),
        **_salience(logits[kept] > 0, picture, encoded),
    }
    return Candidates([guesses[index] for index in kept], traits)


def _votes(agrees: np.ndarray, areas: np.ndarray) -> dict[str, np.ndarray]:
    """`agrees` is (candidates, prompts * readings); `areas` is (prompts, readings)."""
    agrees = agrees.reshape(-1, *areas.shape)
    as_largest = agrees[:, np.arange(len(areas)), areas.argmax(axis=1)]
    clicks = len(CLICKS)
    return {
        # The largest reading of a click is usually the whole object.
        "whole": (as_largest[:, :clicks].sum(axis=1) + 0.25)
        / (agrees[:, :clicks].any(axis=2).sum(axis=1) + 1),
        "boxed": np.log1p(agrees[:, clicks:].sum(axis=(1, 2))),
    }


def _shape(masks: np.ndarray) -> dict[str, np.ndarray]:
    hulls = [cv2.contourArea(cv2.convexHull(cv2.findNonZero(to_mask(mask)))) for mask in masks]
    edges = (masks[:, :2].any(1), masks[:, -2:].any(1), masks[..., :2].any(2), masks[..., -2:].any(2))
    return {
        "solidity": np.minimum(masks.sum(axis=(1, 2)) / np.maximum(hulls, 1), 1),
        "cut off": np.sum([edge.mean(axis=1) for edge in edges], axis=0) / np.sqrt(masks.mean(axis=(1, 2))),
    }


def _salience(masks: np.ndarray, picture: np.ndarray, encoded: Encoded) -> dict[str, np.ndarray]:
    side = masks.shape[1]
    weights = masks.reshape(len(masks), -1).astype(np.float32)
    shares = weights.mean(axis=1)

    def mean_of(values: np.ndarray) -> np.ndarray:
        return weights @ cv2.resize(values, (side, side)).ravel() / weights.sum(axis=1)

    def standard(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / (values.std() + 1e-6)

    fine, deep = (each - each.mean(axis=(0, 1)) for each in encoded.descriptors())
    grey = cv2.cvtColor(resize(to_uint8(picture), (TEXTURE_SIDE, TEXTURE_SIDE)), cv2.COLOR_RGB2GRAY)
    texture = resize(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), (side, side))
    to_correlation = np.sqrt(shares / (1 - shares))  # which favours a mask that holds all of a salient region
    return {
        "unlike the rim": mean_of(standard(_unlike_rim(deep))),
        "holds what is unlike the rim": mean_of(standard(_unlike_rim(fine))) * to_correlation,
        "holds what is unusual": mean_of(standard(np.linalg.norm(deep, axis=2))) * to_correlation,
        "texture": np.log((mean_of(texture) + 1) / (texture.mean() + 1)),
    }


def _unlike_rim(descriptors: np.ndarray) -> np.ndarray:
    """A picture's rim is mostly background. Return how unlike its closest matches there each cell is."""
    unit = descriptors / (np.linalg.norm(descriptors, axis=2, keepdims=True) + 1e-6)
    rim = np.concatenate([unit[0], unit[-1], unit[1:-1, 0], unit[1:-1, -1]])
    return 1 - np.sort(unit @ rim.T, axis=2)[..., -len(unit) // 2 :].mean(axis=2)


def propose(
    picture: np.ndarray,
    encode: Encode,
    avoid: np.ndarray,
    taken: np.ndarray | None = None,
    is_rejected: Callable[[Guess], bool] = lambda guess: False,
    most: int = PER_PHOTO,
) -> list[Guess]:
    """Return separate objects of an RGB picture, best first.

    They stay clear of the uint8 mask `avoid`, and at most touch the objects that are `taken` already.
    """
    size = size_of(picture)
    candidates = find_candidates(picture, encode(picture, SEARCH_SIDE))
    scores = score(candidates)
    chosen: list[Guess] = []
    others, best_score = np.zeros_like(avoid) if taken is None else taken, -np.inf

    def suits(mask: np.ndarray) -> bool:
        area, shared = np.count_nonzero(mask), np.count_nonzero(mask & others)
        apart = shared <= MAX_OVERLAP * min(area, np.count_nonzero(others))
        return bool(MIN_SHARE < area / mask.size < MAX_SHARE and apart and not (mask & avoid).any())

    for index in np.argsort(-scores, kind="stable"):
        if len(chosen) == most or scores[index] < best_score - SECOND_WITHIN:
            break
        if candidates.traits["cut off"][index] > MAX_CUT_OFF:
            continue
        rough = candidates.guesses[index].tidied()
        if suits(mask := rough.mask(size)) and not is_rejected(rough):
            close = outline_closely(picture, mask, encode)
            if not is_rejected(guess := close if close and suits(close.mask(size)) else rough):
                chosen.append(guess)
                others, best_score = others | guess.mask(size), max(best_score, scores[index])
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
