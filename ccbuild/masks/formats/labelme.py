"""LabelMe's JSON, a file for each photo."""

from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.masks.shapes import Bitmap, MarkedObject, MarkedPhoto, Polygon, Shape, Unused, or_broken


def read(content: Any, path: Path) -> list[MarkedPhoto] | None:
    if isinstance(content, dict) and "shapes" in content:
        return [_photo(content, path)]
    return None


def _photo(content: dict[str, Any], path: Path) -> MarkedPhoto:
    groups: dict[object, MarkedObject] = {}
    unused = []
    for number, entry in enumerate(content["shapes"], 1):
        label, group = entry.get("label"), entry.get("group_id")
        if label in ("__ignore__", "_background_"):
            unused.append(Unused(f"shape {number}", f"It is labelled {label}."))
        elif shape := or_broken(_shape, entry):
            new = MarkedObject([], category=str(label) if label else None)
            groups.setdefault(number if group is None else (label, group), new).shapes.append(shape)
        else:
            unused.append(Unused(f"shape {number}"))
    size = (int(content["imageWidth"]), int(content["imageHeight"])) if content.get("imageWidth") else None
    return MarkedPhoto(str(content.get("imagePath") or path.name), size, list(groups.values()), unused)


def _shape(entry: dict[str, Any]) -> Shape | None:
    points = [[float(x), float(y)] for x, y in entry["points"]]
    match entry.get("shape_type") or "polygon", points:
        case "rectangle", [[x1, y1], [x2, y2]]:
            return Polygon([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])
        case "polygon" | "rectangle" | "oriented_rectangle", _:
            return Polygon(points)
        case "circle", [[x, y], [rim_x, rim_y]]:
            radius = float(np.hypot(rim_x - x, rim_y - y))
            return Polygon.ellipse(x, y, radius, radius)
        case "mask", [[x, y], *_]:
            return Bitmap(entry["mask"], int(x), int(y))
    return None  # points and lines cover nothing
