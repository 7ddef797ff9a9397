"""COCO's JSON: polygons and run lengths."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccbuild.images.pixels import Box
from ccbuild.masks.shapes import MarkedObject, MarkedPhoto, Polygon, Runs, Shape, or_broken


def read(content: Any, path: Path) -> list[MarkedPhoto] | None:
    if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
        return list(_photos(content))
    return None


def _photos(content: dict[str, Any]) -> Iterator[MarkedPhoto]:
    objects = defaultdict(list)
    for annotation in content["annotations"]:
        segmentation = annotation.get("segmentation")
        if not segmentation or int(annotation.get("iscrowd") or 0):  # a bare box, or many objects in one
            continue
        parts = segmentation if isinstance(segmentation, list) else [segmentation]
        shapes = [shape for part in parts if (shape := or_broken(_shape, part))]
        objects[str(annotation["image_id"])].append(MarkedObject(shapes))
    for image in content["images"]:
        if marked := objects.get(str(image["id"])):
            yield MarkedPhoto(str(image["file_name"]), (int(image["width"]), int(image["height"])), marked)


def _shape(part: Any) -> Shape:
    if not isinstance(part, dict):
        return Polygon(part)
    height, width = map(int, part["size"])
    return Runs(part["counts"], Box(0, 0, width, height), down_columns=True)
