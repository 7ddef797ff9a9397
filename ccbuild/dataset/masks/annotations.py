"""Read the objects that COCO, LabelMe and CVAT files mark."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import ElementTree

from ccbuild.dataset.masks.shapes import Bitmap, Broken, Polygon, Runs, Shape
from ccbuild.dataset.text.tables import read_text
from ccbuild.errors import InputError
from ccbuild.images.boxes import Box
from ccbuild.images.pixels import Size

ANNOTATION_SUFFIXES = {".json", ".xml"}
MAX_ANNOTATION_BYTES = 2**30  # twice all of COCO's training set
# What a file of the right syntax and the wrong structure raises on its way through the readers below.
MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)


@dataclass(frozen=True)
class MarkedObject:
    shapes: list[Shape]
    hidden_by: list[Shape] = field(default_factory=list)

    def draw(self, size: Size) -> np.ndarray:
        """Return the visible part as (height, width) uint8, 0 and 255."""
        mask = _draw(self.shapes, size)
        return (
            mask & ~_draw([s for s in self.hidden_by if not isinstance(s, Broken)], size)
            if self.hidden_by
            else mask
        )


@dataclass(frozen=True)
class MarkedPhoto:
    photo: str  # as the file names it
    size: Size
    objects: list[MarkedObject]


def read_annotations(path: Path) -> list[MarkedPhoto] | None:
    """Return the photos that a file marks objects in, or None if it is some other JSON or XML."""
    text = read_text(path, MAX_ANNOTATION_BYTES)
    try:
        if path.suffix.lower() == ".xml":
            root = ElementTree.fromstring(text.lstrip())
            return list(_cvat(root)) if root.tag == "annotations" else None
        match content := json.loads(text):
            case {"images": _, "annotations": _}:
                return list(_coco(content))
            case {"shapes": _}:
                return [_labelme(content, path)]
        return None
    except RecursionError as error:
        raise InputError(f"{path}: is nested too deeply to be an annotation file.") from error
    except (ParseError, *MALFORMED) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}: is not a valid annotation file ({cause}). Export it again.") from error


def _coco(content: dict[str, Any]) -> Iterator[MarkedPhoto]:
    objects = defaultdict(list)
    for annotation in content["annotations"]:
        segmentation = annotation.get("segmentation")
        if not segmentation or int(annotation.get("iscrowd") or 0):  # a bare box, or many objects in one
            continue
        parts = segmentation if isinstance(segmentation, list) else [segmentation]
        shapes = [shape for part in parts if (shape := _or_broken(_coco_shape, part))]
        objects[str(annotation["image_id"])].append(MarkedObject(shapes))
    for image in content["images"]:
        if marked := objects.get(str(image["id"])):
            yield MarkedPhoto(str(image["file_name"]), (int(image["width"]), int(image["height"])), marked)


def _coco_shape(part: Any) -> Shape:
    if not isinstance(part, dict):
        return Polygon(part)
    height, width = map(int, part["size"])
    return Runs(part["counts"], Box(0, 0, width, height), down_columns=True)


def _labelme(content: dict[str, Any], path: Path) -> MarkedPhoto:
    groups: dict[object, list[Shape]] = defaultdict(list)
    for number, entry in enumerate(content["shapes"]):
        if entry.get("label") not in ("__ignore__", "_background_") and (
            shape := _or_broken(_labelme_shape, entry)
        ):
            group = entry.get("group_id")
            groups[number if group is None else (entry.get("label"), group)].append(shape)
    size = int(content["imageWidth"]), int(content["imageHeight"])
    photo = str(content.get("imagePath") or path.name)
    return MarkedPhoto(photo, size, [MarkedObject(shapes) for shapes in groups.values()])


def _labelme_shape(entry: dict[str, Any]) -> Shape | None:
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


def _cvat(root: Element) -> Iterator[MarkedPhoto]:
    for image in root.iter("image"):
        groups: dict[object, list[Shape]] = defaultdict(list)
        layers: dict[object, int] = {}
        for number, element in enumerate(image):
            if shape := _or_broken(_cvat_shape, element):
                group = element.get("group_id", "0")
                key = number if group == "0" else (element.get("label"), group)
                groups[key].append(shape)
                layers[key] = int(element.get("z_order", 0))
        objects = [
            MarkedObject(
                shapes, [s for other in groups if layers[other] > layers[key] for s in groups[other]]
            )
            for key, shapes in groups.items()
        ]
        if objects:
            yield MarkedPhoto(
                image.attrib["name"], (int(image.attrib["width"]), int(image.attrib["height"])), objects
            )


def _cvat_shape(element: Element) -> Shape | None:
    values = element.attrib
    match element.tag:
        case "mask":
            box = Box(*(int(float(values[name])) for name in ("left", "top", "width", "height")))
            return Runs([int(count) for count in values["rle"].split(",")], box, down_columns=False)
        case "polygon":
            return Polygon([[float(n) for n in point.split(",")] for point in values["points"].split(";")])
        case "ellipse":
            x, y, x_radius, y_radius = (float(values[name]) for name in ("cx", "cy", "rx", "ry"))
            return Polygon.ellipse(x, y, x_radius, y_radius, float(values.get("rotation", 0)))
    return None  # boxes, tags, points and lines are no masks


def _or_broken(read: Callable[[Any], Shape | None], entry: Any) -> Shape | None:
    try:
        return read(entry)
    except MALFORMED as error:
        return Broken(
            f"{error} is missing" if isinstance(error, KeyError) else "its coordinates cannot be read"
        )


def _draw(shapes: list[Shape], size: Size) -> np.ndarray:
    canvas = np.zeros(size[::-1], np.uint8)
    for shape in shapes:
        shape.draw(canvas)
    return canvas
