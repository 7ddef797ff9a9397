"""LabelMe's JSON, a file for each photo."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.masks.shapes import Bitmap, MarkedObject, MarkedPhoto, Polygon, Shape, or_broken


def read(content: Any, path: Path) -> list[MarkedPhoto] | None:
    if isinstance(content, dict) and "shapes" in content:
        return [_photo(content, path)]
    return None


def _photo(content: dict[str, Any], path: Path) -> MarkedPhoto:
    groups: dict[object, list[Shape]] = defaultdict(list)
    for number, entry in enumerate(content["shapes"]):
        if entry.get("label") not in ("__ignore__", "_background_") and (shape := or_broken(_shape, entry)):
            group = entry.get("group_id")
            groups[number if group is None else (entry.get("label"), group)].append(shape)
    size = int(content["imageWidth"]), int(content["imageHeight"])
    photo = str(content.get("imagePath") or path.name)
    return MarkedPhoto(photo, size, [MarkedObject(shapes) for shapes in groups.values()])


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
