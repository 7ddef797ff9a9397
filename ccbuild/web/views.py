"""Photos and masks as the page gets them, in JSON. Positions are in the photo's own pixels."""

from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from ccbuild.charts.chart import CORNER_PATCHES
from ccbuild.curation.crops import Cropping
from ccbuild.curation.work import Photo
from ccbuild.errors import CcbuildError, InputError, cause_of
from ccbuild.images.pixels import Size, fit_within, size_of
from ccbuild.jobs.files import digest
from ccbuild.masks.foregrounds import ForegroundLimits, choose_foregrounds
from ccbuild.masks.pictures import resize_mask
from ccbuild.masks.sources import MaskPicture, MaskSource
from ccbuild.web.live_work import LiveWork

OUTLINE_SIDE = 1536
OUTLINE_TOLERANCE = 0.6  # pixels at that side


def pixels_version(photo: Photo) -> str:
    """Changes whenever the whole photo's picture does."""
    return digest(photo.name, photo.checksum, repr(photo.development))


def card(live: LiveWork, photo: Photo) -> dict[str, Any]:
    """What the gallery shows: small, since every photo's is sent at once."""
    return {
        "id": photo.id,
        "name": photo.name,
        "version": pixels_version(photo),
        "verdict": photo.drop.reason if photo.drop else "kept",
        "detail": _detail(photo),
        "overruled": photo.overruled,
        "size": photo.size,
        "crop": photo.crop,
        "scene": photo.scene,
        "duplicate_of": photo.duplicate_of,
        "masks": len(live.masks.by_owner.get(photo.name, [])),
        "charts": [c.centres[CORNER_PATCHES].round(1).tolist() for c in photo.charts if c.centres.size],
    }


def details(live: LiveWork, photo: Photo) -> dict[str, Any]:
    sources = live.masks.by_owner.get(photo.name, []) if photo.size else []
    return {
        "card": card(live, photo),
        "decision": asdict(live.decisions.get(photo.name)),
        "chart": {**photo.charts[0].to_json(), "origin": photo.chart_origin} if photo.charts else None,
        "masks": [_saved_mask(source, photo) for source in sources],
    }


def read_whole(source: MaskSource, photo: Photo) -> np.ndarray:
    """Return all that a saved mask marks, 0 and 255, over the whole photo at the outlines' size."""
    assert photo.size
    assert photo.crop
    if (size := source.size()) not in (photo.size, photo.crop.size):
        raise InputError(f"It is {size[0]} x {size[1]}, the size of neither the photo nor its crop.")
    whole = np.zeros(photo.size[::-1], np.uint8)
    for mask in source.objects():
        if not isinstance(mask, np.ndarray):  # named in the mask's warning
            continue
        whole[... if size == photo.size else photo.crop.slices] |= mask
    return resize_mask(whole, outline_size(photo))


def outline_size(photo: Photo) -> Size:
    assert photo.size
    return fit_within(photo.size, OUTLINE_SIDE)


def outline(mask: np.ndarray) -> dict[str, Any]:
    """Return an SVG path round a mask, and the size that its numbers count in."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    polygons = (cv2.approxPolyDP(contour, OUTLINE_TOLERANCE, closed=True) for contour in contours)
    path = "".join(f"M{' '.join(map(str, polygon.ravel().tolist()))}z" for polygon in polygons)
    return {"path": path, "size": size_of(mask)}


def _saved_mask(source: MaskSource, photo: Photo) -> dict[str, Any]:
    assert photo.size
    assert photo.crop
    maker = source.maker()
    view: dict[str, Any] = {
        "name": source.name,
        "labelling": maker and maker.labelling,
        "own_file": isinstance(source, MaskPicture),
        "outline": None,
        "warning": None,
    }
    try:
        view["outline"] = outline(read_whole(source, photo))
    except CcbuildError as error:
        return view | {"warning": cause_of(error)}
    if photo.crop.area:
        cropping = Cropping(photo.size, photo.crop, fit_within(photo.crop.size, OUTLINE_SIDE))
        _, drops = choose_foregrounds([source], cropping, ForegroundLimits())
        view["warning"] = next((f"Not used: {drop.detail}" for drop in drops), None)
    return view


def _detail(photo: Photo) -> str:
    if photo.drop:
        return photo.drop.detail
    if not photo.charts:
        return "No chart, so it is taken to be in standard light."
    return f"The crop keeps {photo.crop_share:.0%}. Chart quality {photo.charts[0].quality:.2f}."
