"""Masks as the page gets them: an outline, and why make-composites would not use them."""

import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ccbuild.curation.crops import Cropping, cropping_of
from ccbuild.curation.work import Photo
from ccbuild.errors import CcbuildError, InputError, cause_of
from ccbuild.images.pixels import Size, fit_within, size_of
from ccbuild.images.png import encode_png
from ccbuild.jobs.files import digest
from ccbuild.masks.foregrounds import ForegroundLimits, choose_foregrounds
from ccbuild.masks.pictures import resize_mask
from ccbuild.masks.placing import crop_at, read_on_photo
from ccbuild.masks.sources import MaskPicture, MaskSource

OUTLINE_SIDE = 1536
OUTLINE_TOLERANCE = 0.6  # pixels at that side
WORTH_A_WARNING = 0.02  # of a mask, outside the crop


def pixels_version(photo: Photo) -> str:
    """Changes whenever the whole photo's picture does."""
    return digest(photo.name, photo.checksum, repr(photo.development))


def size_of_photo(photo: Photo) -> Size:
    if not photo.size:
        raise InputError(f"{photo.name}: cannot be read.")
    return photo.size


def outline_size(photo: Photo) -> Size:
    return fit_within(size_of_photo(photo), OUTLINE_SIDE)


def outline(mask: np.ndarray) -> dict[str, Any]:
    """Return an SVG path round a mask, and the size that its numbers count in."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    polygons = (cv2.approxPolyDP(contour, OUTLINE_TOLERANCE, closed=True) for contour in contours)
    path = "".join(f"M{' '.join(map(str, polygon.ravel().tolist()))}z" for polygon in polygons)
    return {"path": path, "size": size_of(mask)}


def saved_mask(source: MaskSource, photo: Photo) -> dict[str, Any]:
    is_file = isinstance(source, MaskPicture)
    view = {"name": source.name, "content": source.content(), "is_file": is_file}
    try:
        whole, objects = read_on_photo(source, photo)
    except (CcbuildError, OSError) as error:
        return view | {"warning": f"Not used: {cause_of(error)}"}
    mask = resize_mask(whole, outline_size(photo))
    inside = cv2.countNonZero(mask[crop_at(photo, size_of(mask)).slices])
    cut = 1 - inside / marked if (marked := cv2.countNonZero(mask)) else 0
    warning = f"The crop cuts off {cut:.0%} of it." if cut > WORTH_A_WARNING else None
    if cause := why_unusable(source, photo):
        warning = f"Not used: {cause}"
    # Saving a file of several objects would merge them.
    editable = is_file and objects == 1 and source.path.suffix.lower() == ".png"
    return view | {"outline": outline(mask), "warning": warning, "editable": editable}


def why_unusable(source: MaskSource, photo: Photo) -> str | None:
    """Return why make-composites, with its default limits, would take no foreground from a mask."""
    if not photo.size or not photo.crop or not photo.crop.area:
        return "The photo has no crop."
    return _why_unusable(source, cropping_of(photo, OUTLINE_SIDE))


def why_draft_unusable(mask: np.ndarray, photo: Photo) -> str | None:
    """`mask` covers the photo at any size. It goes through a file, to be judged just as a saved one is."""
    crop = crop_at(photo, size_of(mask))
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "draft.png")).write_bytes(encode_png(mask))
        return _why_unusable(MaskPicture(path.name, path), Cropping(size_of(mask), crop, crop.size))


def _why_unusable(source: MaskSource, cropping: Cropping) -> str | None:
    foregrounds, drops = choose_foregrounds([source], cropping, ForegroundLimits())
    return None if foregrounds else next((drop.detail for drop in drops), "The mask marks nothing.")
