"""COCO's JSON and its relatives: instances, panoptic segments, LVIS and SA-1B."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccbuild.drops import Reason
from ccbuild.images.pixels import Box
from ccbuild.masks.shapes import MarkedObject, MarkedPhoto, Polygon, Runs, Segment, Shape, Unused, or_broken

Entry = dict[str, Any]


def read(content: Any, path: Path) -> list[MarkedPhoto] | None:
    if not isinstance(content, dict) or "annotations" not in content:
        return None
    if isinstance(content.get("image"), dict):  # SA-1B has a file for each photo
        return [_photo(content["image"], content["annotations"], {}, {}, path)]
    return list(_photos(content, path)) if "images" in content else None


def _photos(content: Entry, path: Path) -> Iterator[MarkedPhoto]:
    categories, licences = (
        {str(entry.get("id")): entry for entry in content.get(table) or [] if isinstance(entry, dict)}
        for table in ("categories", "licenses")
    )
    by_image = defaultdict(list)
    for annotation in content["annotations"]:
        by_image[str(annotation.get("image_id"))].append(annotation)
    for image in content["images"]:
        if annotations := by_image.pop(str(image["id"]), None):
            yield _photo(image, annotations, categories, licences.get(str(image.get("license")), {}), path)
    for image_id, annotations in by_image.items():
        detail = f"The file lists no image {image_id}."
        unused = [Unused(_label(annotation), detail, Reason.NO_PHOTO) for annotation in annotations]
        yield MarkedPhoto(f"image {image_id}", None, [], unused)


def _photo(
    image: Entry, annotations: list[Entry], categories: dict[str, Entry], licence: Entry, path: Path
) -> MarkedPhoto:
    picture = None
    if annotations and "segments_info" in annotations[0]:
        picture = _panoptic_picture(path, Path(annotations[0]["file_name"]).name)
        annotations = annotations[0]["segments_info"]
    objects, unused = [], []
    for annotation in annotations:
        if _is_crowd(annotation):
            unused.append(Unused(_label(annotation), "It outlines a crowd, not one object.", Reason.CROWD))
        elif shapes := [Segment(picture, int(annotation["id"]))] if picture else _shapes(annotation):
            category = categories.get(str(annotation.get("category_id")), {})
            name = category.get("name", annotation.get("category_id"))
            is_stuff = not category.get("isthing", True)
            objects.append(MarkedObject(list(shapes), [], None if name is None else str(name), is_stuff))
        else:
            unused.append(Unused(_label(annotation)))
    # LVIS names a photo by its address alone, or by its name in COCO 2014.
    in_coco = "/".join(str(image.get("coco_url") or "").split("/")[-2:])
    renamed = image["extra"].get("name") if isinstance(image.get("extra"), dict) else None  # by Roboflow
    names = [str(name) for name in (image.get("file_name"), in_coco, renamed) if name]
    return MarkedPhoto(
        names[0] if names else image["file_name"],
        (int(image["width"]), int(image["height"])) if image.get("width") else None,
        objects,
        unused,
        tuple(names[1:]),
        picture,
        licence=_text(licence.get("name")),
        licence_url=_text(licence.get("url")),
        source=_text(image.get("flickr_url") or image.get("coco_url")),
    )


def _panoptic_picture(path: Path, name: str) -> Path:
    """COCO keeps the PNGs in a folder named after the JSON file; CVAT and others may keep them beside it."""
    places = [path.with_suffix("") / name, path.parent.parent / path.stem / name, path.with_name(name)]
    return next(filter(Path.is_file, places), places[0])


def _is_crowd(annotation: Entry) -> bool:
    """CVAT, known by its `occluded`, sets iscrowd on every brush mask. Its crowds have an attribute."""
    attributes = annotation.get("attributes")
    if isinstance(attributes, dict) and "occluded" in attributes:
        return any(
            str(attributes.get(name)).lower() in ("true", "1") for name in ("is_crowd", "iscrowd", "crowd")
        )
    return bool(int(annotation.get("iscrowd") or 0))


def _shapes(annotation: Entry) -> list[Shape]:
    segmentation = annotation.get("segmentation") or []
    is_nested = isinstance(segmentation, list) and not any(isinstance(n, int | float) for n in segmentation)
    parts = segmentation if is_nested else [segmentation]
    return [shape for part in parts if part and (shape := or_broken(_shape, part))]


def _shape(part: Any) -> Shape:
    if not isinstance(part, dict):
        return Polygon(part)
    height, width = map(int, part["size"])
    return Runs(part["counts"], Box(0, 0, width, height), down_columns=True)


def _label(annotation: Entry) -> str:
    return f"annotation {annotation.get('id', '')}".strip()


def _text(value: Any) -> str | None:
    return str(value).replace("\\/", "/") if value else None  # some copies of COCO escape slashes twice
