"""Read what the page sends. Nothing in a request is taken on trust."""

import math
from dataclasses import dataclass
from typing import Any

from ccbuild.errors import InputError
from ccbuild.images.pixels import Box
from ccbuild.masks.prompts import Prompt

MAX_CLICKS = 64
MIN_CROP_SIDE = 16


@dataclass(frozen=True)
class Sketch:
    """All that a person has done towards one mask."""

    prompt: Prompt
    base: str | None = None  # the saved mask that is being corrected
    reading: int = 0  # which of the readings of a first click, best first


def parse_sketch(body: dict[str, Any]) -> Sketch:
    clicks, base, reading = body.get("clicks", []), body.get("base"), body.get("reading", 0)
    if not isinstance(clicks, list) or len(clicks) > MAX_CLICKS:
        raise InputError(f"A mask takes {MAX_CLICKS} clicks at most. Save it, then edit it to go on.")
    points = [_shares(click, 3, "click") for click in clicks]
    box = None
    if body.get("box") is not None:
        x0, y0, x1, y1 = _shares(body["box"], 4, "box")
        box = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
    if not isinstance(base, str | None) or not isinstance(reading, int) or not (points or box or base):
        raise InputError("Click an object, or drag a box round it.")
    return Sketch(Prompt(tuple((x, y, bool(inside)) for x, y, inside in points), box), base, reading)


def parse_changes(body: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a Decision that the request sets; None takes one back."""
    changes: dict[str, Any] = {field: body[field] for field in ("keep", "corners", "crop") if field in body}
    if not changes or not isinstance(changes.get("keep"), bool | None):
        raise InputError("A decision sets keep (true, false or null), corners or crop.")
    if changes.get("corners") is not None:
        changes["corners"] = tuple(round(value, 1) for value in numbers(changes["corners"], 8, "chart"))
    if changes.get("crop") is not None:
        crop = changes["crop"] = Box(*map(round, numbers(changes["crop"], 4, "crop")))
        if min(crop) < 0 or min(crop.size) < MIN_CROP_SIDE:
            raise InputError(f"A crop lies inside the photo, and is {MIN_CROP_SIDE} pixels or more a side.")
    return changes


def numbers(values: Any, count: int, noun: str) -> list[float]:
    if not isinstance(values, list) or len(values) != count or not all(map(_is_number, values)):
        raise InputError(f"A {noun} is {count} numbers.")
    return [float(value) for value in values]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e7 and math.isfinite(value)


def _shares(values: Any, count: int, noun: str) -> list[float]:
    return [min(max(value, 0.0), 1.0) for value in numbers(values, count, noun)]
