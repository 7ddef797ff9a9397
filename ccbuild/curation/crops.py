"""A photo's real image: the largest rectangle that shows no chart (ccHarmony, section 2.1)."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from ccbuild.charts.chart import CORNER_PATCHES, GRID, Chart, fit_homography, project
from ccbuild.curation.work import CROPS, Photo, read_photos
from ccbuild.drops import Drop, Reason
from ccbuild.errors import FileError, InputError
from ccbuild.images.developing import Development, develop
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.memory import within_memory
from ccbuild.images.pixels import Box, Size, fit_within, resize, size_of
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import checksum, fold
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output
from ccbuild.names import without_suffix

MARGIN = 0.03  # of the board's diagonal: room for blur, a bent board and a slightly misplaced outline
MIN_MARGIN = 2.0  # pixels
PATCH_REACH = 0.4  # from a patch's centre to its edge, in pitches
MAX_RIM = 0.1  # the share of a board that a user's crop may show
MAX_OBSTACLES = 6  # the search doubles with each; further charts are avoided as one

# A JPEG decodes quicker reduced. At twice the size needed, the crop's edge is off by a quarter pixel at most.
OVERSAMPLING = 2


def margin_round(outline: np.ndarray) -> float:
    return max(MARGIN * float(np.linalg.norm(outline[:, None] - outline, axis=-1).max()), MIN_MARGIN)


def trim_to_free(crop: Box, charts: Sequence[Chart]) -> Box:
    """Return a user's crop as it is if it shows no chart, and otherwise its largest part that shows none."""
    if not any(_shows(crop, chart) for chart in charts):
        return crop
    free = largest_free_box(crop.size, [chart.outline - crop[:2] for chart in charts])
    return free._replace(x=free.x + crop.x, y=free.y + crop.y)


def _shows(crop: Box, chart: Chart) -> bool:
    """Whether a crop holds part of a patch, or more of the board than its rim, which tells no light."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    patches = project(fit_homography(GRID, chart.centres), GRID[CORNER_PATCHES] + PATCH_REACH * corners)
    frame = np.add(crop[:2], (corners > 0) * crop.size) - 0.5
    frame, patches, board = (cv2.convexHull(p.astype(np.float32)) for p in (frame, patches, chart.outline))
    on_patches, on_board = (cv2.intersectConvexConvex(frame, part)[0] for part in (patches, board))
    return on_patches > 0 or on_board > MAX_RIM * cv2.contourArea(board)


def largest_free_box(size: Size, outlines: Sequence[np.ndarray]) -> Box:
    """Return the largest box that keeps its margin from every convex outline, (n, 2) in pixels.

    A box passes a convex shape on one side. So for each choice of sides, every row has one free span,
    and the answer is the largest box that fits a stack of such spans.
    """
    width, height = size
    if len(outlines) > MAX_OBSTACLES:
        rest = np.concatenate(outlines[MAX_OBSTACLES - 1 :]).astype(np.float32)
        outlines = [*outlines[: MAX_OBSTACLES - 1], cv2.convexHull(rest)[:, 0]]
    blocked = [_blocked_spans(outline, margin_round(outline), size) for outline in outlines]
    best = Box(0, 0, 0, 0)
    for on_left in product((True, False), repeat=len(blocked)):
        left, right = np.zeros(height, int), np.full(height, width)
        for is_left, (start, stop) in zip(on_left, blocked, strict=True):
            left, right = (np.maximum(left, stop), right) if is_left else (left, np.minimum(right, start))
        best = _largest_in_spans(left, right, best)
    return best


def _blocked_spans(outline: np.ndarray, margin: float, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's first blocked column and the one after its last; (width, 0) for a free row."""
    reach = margin + 0.5  # from a pixel's centre
    (x0, y0), (x1, y1) = outline.T[..., None], np.roll(outline, -1, axis=0).T[..., None]
    rows = np.arange(size[1])
    low, high = np.maximum(rows - reach, np.minimum(y0, y1)), np.minimum(rows + reach, np.maximum(y0, y1))
    # A level edge gives its first end here, and the next edge gives the other.
    slope = np.divide(x1 - x0, y1 - y0, out=np.zeros(x0.shape), where=y0 != y1)
    ends = x0 + slope * (np.stack([low, high]) - y0)
    start = np.ceil(ends.min(axis=(0, 1), where=low <= high, initial=np.inf) - reach).clip(0, size[0])
    stop = np.floor(ends.max(axis=(0, 1), where=low <= high, initial=-np.inf) + reach + 1).clip(0, size[0])
    return np.where(start < stop, start, size[0]).astype(int), np.where(start < stop, stop, 0).astype(int)


def _largest_in_spans(left: np.ndarray, right: np.ndarray, best: Box) -> Box:
    """Return the largest box within `left[y] <= x < right[y]`, or `best` if that is no smaller."""
    height = len(left)
    # A largest box cannot grow upwards, so the row above its top is narrower on some side.
    tops = np.flatnonzero(np.concatenate([[True], (left[:-1] > left[1:]) | (right[:-1] < right[1:])]))
    bounds = (height - tops) * (right - left)[tops]
    for index in np.argsort(-bounds, kind="stable"):
        if bounds[index] <= best.area:
            break
        top = int(tops[index])
        lefts = np.maximum.accumulate(left[top:])
        widths = np.minimum.accumulate(right[top:]) - lefts
        last = int(np.argmax(widths * np.arange(1, height - top + 1)))
        box = Box(int(lefts[last]), top, int(widths[last]), last + 1)
        best = box if box.area > best.area else best
    return best


@dataclass(frozen=True)
class Cropping:
    """How a photo becomes a real image."""

    photo_size: Size
    crop: Box
    size: Size  # the crop's, or less

    def centred_in(self, size: Size) -> "Cropping":
        """Return the cropping of a larger photo that has this one as its middle part."""
        x, y = ((outer - inner) // 2 for outer, inner in zip(size, self.photo_size, strict=True))
        return Cropping(size, self.crop._replace(x=self.crop.x + x, y=self.crop.y + y), self.size)


def cropping_of(photo: Photo, max_size: int | None = None) -> Cropping:
    assert photo.size
    assert photo.crop
    return Cropping(photo.size, photo.crop, fit_within(photo.crop.size, max_size))


def judge_unchanged(path: Path, photo: Photo) -> Drop | None:
    """Return a drop if the file is no longer the one that was measured."""
    if checksum(path) == photo.checksum:
        return None
    detail = "It has changed since its chart was read. Run extract-checkers again."
    return Drop(photo.name, Reason.CHANGED, detail)


def read_real(path: Path, photo: Photo, max_size: int | None = None) -> np.ndarray:
    """Return the photo's crop as sRGB, uint8 or uint16, with no side above `max_size`."""
    return read_crop(path, cropping_of(photo, max_size), photo.development)


def read_crop(
    path: Path, cropping: Cropping, development: Development | None = None, oversampling: int = OVERSAMPLING
) -> np.ndarray:
    picture = read_photo(
        path,
        math.ceil(oversampling * max(cropping.photo_size) * max(cropping.size) / max(cropping.crop.size)),
    )
    scale = np.tile(np.divide(size_of(picture), cropping.photo_size), 2)
    x, y, width, height = np.rint(np.multiply(cropping.crop, scale)).astype(int).tolist()
    crop = picture[Box(x, y, max(width, 1), max(height, 1)).slices]
    return resize(develop(crop, development) if development else crop, cropping.size)


@dataclass(frozen=True)
class CropTask:
    """Saves a crop for labelling. Its result is a note if it could not."""

    path: Path
    photo: Photo
    name: str

    def key(self) -> object:
        return self.name, self.photo.checksum, self.photo.crop, self.photo.development

    def run(self, output: Output) -> Done:
        try:
            with within_memory(self.path, self.photo.size):
                output.write(self.name, encode_jpeg(read_real(self.path, self.photo)))
        except FileError as error:
            return Done(f"{self.name} is not written. {error.cause}", lasting=False)
        return Done(None, [self.name])


def remember_crops(folder: Path, photos: Sequence[Photo], written: bool) -> list[Photo]:
    """Return the photos with the crops that WORK has held before, and their present ones if `written`."""
    earlier: dict[object, tuple[Box, ...]] = {}
    with suppress(InputError, OSError):  # no earlier run, or one whose damaged records are being replaced
        for photo in read_photos(folder):
            if photo.written_crops:  # a photo may since have been renamed, or saved again
                earlier[photo.checksum] = earlier[photo.name, photo.size] = photo.written_crops

    def crops_of(photo: Photo) -> tuple[Box, ...]:
        before = earlier.get((photo.name, photo.size)) or earlier.get(photo.checksum, ())
        return tuple(
            dict.fromkeys([*before, photo.crop] if written and photo.kept and photo.crop else before)
        )

    return [replace(photo, written_crops=crops_of(photo)) for photo in photos]


def crop_tasks(folder: Path, photos: Sequence[Photo]) -> list[CropTask]:
    """A crop keeps its photo's subfolder and stem, so that a mask named after it finds the photo."""
    taken = Counter(fold(without_suffix(photo.name)) for photo in photos)
    stems = {p.name: without_suffix(p.name) for p in photos if taken[fold(without_suffix(p.name))] == 1}
    return [
        CropTask(folder / p.name, p, f"{CROPS}/{stems.get(p.name, p.name)}.jpg") for p in photos if p.kept
    ]
