"""Read what the page sends. Nothing in a request is taken on trust."""

import math
from dataclasses import dataclass
from typing import Any

from ccbuild.errors import InputError
from ccbuild.images.pixels import Box
from ccbuild.masks.folder import MaskState
from ccbuild.masks.parts import Part
from ccbuild.masks.prompts import Prompt

MAX_CLICKS = 64
MIN_CROP_SIDE = 16


@dataclass(frozen=True)
class Sketch:
    """All that a person has done towards one mask."""

    prompt: Prompt  # points to a new object
    reading: int  # which of the readings of a first click, best first
    base: MaskState | None  # the saved mask that is being corrected, in place of a new object
    parts: tuple[Part, ...]  # added to either, or taken away


def parse_sketch(body: dict[str, Any]) -> Sketch:
    """A click is x, y and whether it adds. A part is such a click, or a box and whether it adds."""
    clicks, parts, reading = body.get("clicks", []), body.get("parts", []), body.get("reading", 0)
    if not isinstance(clicks, list) or not isinstance(parts, list) or len(clicks + parts) > MAX_CLICKS:
        raise InputError(f"A mask takes {MAX_CLICKS} clicks at most. Save it, then edit it to go on.")
    points = tuple((x, y, bool(adds)) for x, y, adds in (_shares(click, 3, "click") for click in clicks))
    box = None if body.get("box") is None else _box(body["box"])
    base = None if body.get("base") is None else _state(body["base"])
    if not isinstance(reading, int) or not (points or box or base):
        raise InputError("Click an object, or drag a box round it.")
    return Sketch(Prompt(points, box), reading, base, tuple(map(_part, parts)))


def parse_mask_changes(body: dict[str, Any]) -> list[tuple[MaskState, MaskState]]:
    """Return each mask's state as the page shows it, and as it is wanted."""
    changes = body.get("changes")
    if isinstance(changes, list) and all(isinstance(change, dict) for change in changes):
        states = [(_state(change.get("from")), _state(change.get("to"))) for change in changes]
        if all(was.name == wanted.name for was, wanted in states):
            return states
    raise InputError("A change goes from one state of a mask to another.")


def _state(value: Any) -> MaskState:
    match value:
        case {"name": str(name), "content": str() | None as content}:
            return MaskState(name, content, bool(content) and value.get("accepted") is True)
    raise InputError("A mask goes by its name and its content.")


def _part(value: Any) -> Part:
    if isinstance(value, list) and len(value) == 5:
        return Part(Prompt(box=_box(value[:4])), bool(value[4]))
    x, y, adds = _shares(value, 3, "click")
    return Part(Prompt(((x, y, True),)), bool(adds))


def _box(value: Any) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = _shares(value, 4, "box")
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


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
