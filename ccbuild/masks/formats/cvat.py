"""CVAT's XML for images."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ccbuild.images.pixels import Box
from ccbuild.masks.shapes import MarkedObject, MarkedPhoto, Polygon, Runs, Shape, Unused, or_broken


def read(content: Any, path: Path) -> list[MarkedPhoto] | None:
    if isinstance(content, Element) and content.tag == "annotations":
        return list(_photos(content))
    return None


def _photos(root: Element) -> Iterator[MarkedPhoto]:
    for image in filter(len, root.iter("image")):
        groups: dict[tuple[str | None, object], list[Shape]] = defaultdict(list)
        layers: dict[object, int] = {}
        unused = []
        for number, element in enumerate(image, 1):
            if shape := or_broken(_shape, element):
                group = element.get("group_id", "0")
                key = element.get("label"), number if group == "0" else group
                groups[key].append(shape)
                layers[key] = int(element.get("z_order", 0))
            else:
                unused.append(Unused(f"{element.tag} {number}"))
        objects = [
            MarkedObject(
                shapes, [s for other in groups if layers[other] > layers[key] for s in groups[other]], key[0]
            )
            for key, shapes in groups.items()
        ]
        size = int(image.attrib["width"]), int(image.attrib["height"])
        yield MarkedPhoto(image.attrib["name"], size, objects, unused)


def _shape(element: Element) -> Shape | None:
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
