"""What NUS, Gehler, Rendered WB and ccHarmony publish: chart coordinates, sensor levels and patch colours."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from ccbuild.charts.chart import GRID, PATCHES, fit_homography, project
from ccbuild.errors import InputError
from ccbuild.images.folders import find_files
from ccbuild.images.pixels import Size
from ccbuild.jobs.files import fold, stamp
from ccbuild.lights.light import swap_row_order
from ccbuild.lights.references import read_references
from ccbuild.names import NameIndex
from ccbuild.tables import read_number_rows

NUS_CAMERAS = (
    *("Canon1DsMkIII", "Canon600D", "FujifilmXM1", "NikonD40", "NikonD5200"),
    *("OlympusEPL6", "PanasonicGX1", "SamsungNX2000", "SonyA57"),
)
NUMBERED = re.compile(r"(?P<camera>.+?)_?\d{4}\.png", re.IGNORECASE)
GROUND_TRUTH = "_gt.mat"

ANNOTATION = re.compile(r"(?P<stem>.+)_(?P<kind>macbeth|mask)", re.IGNORECASE)
RENDERING = re.compile(r"_[a-z]_[a-z]{1,3}$")  # Rendered WB's white balance and style, as in _T_CS
GEHLER_ROWS, BOXED_ROWS = [2] * (5 + 4 * PATCHES), [4] * (1 + 2 * PATCHES)


class Sensor(NamedTuple):
    camera: str
    black: float | None = None  # in 16-bit levels, as is `saturation`
    saturation: float | None = None


_BY_PREFIX = {fold(camera): Sensor(camera) for camera in NUS_CAMERAS} | {
    "canon600d": Sensor("Canon600D", 2048, 15303),
    "8d5u": Sensor("Gehler Canon 1D", 0, 3692),
    "img": Sensor("Gehler Canon 5D", 129, 3692),
}


def named_sensor(photo: str) -> Sensor | None:
    """Return the camera that NUS or Gehler would mean by this file name."""
    return _BY_PREFIX.get(_prefix(photo))


def find_sensors(photos: Sequence[str], folders: Iterable[Path]) -> tuple[dict[str, Sensor], list[str]]:
    """Return the sensors of the photos that name one, and notes.

    NUS's CAMERA_gt.mat counts anywhere below one of the `folders`, or beside it.
    """
    sensors, notes = dict(_BY_PREFIX), []
    prefixes = {_prefix(photo) for photo in photos} - {""}
    for folder in folders if prefixes else ():
        for path in [*sorted(folder.resolve().parent.glob("*.[mM][aA][tT]")), *find_files(folder, {".mat"})]:
            camera, found, _ = fold(path.name).rpartition(GROUND_TRUTH)
            if found and camera in prefixes:
                try:
                    sensors[camera] = _read_ground_truth(path)
                except InputError as error:
                    notes.append(f"{error} The levels are measured from the photos instead.")
    named = {photo: sensors.get(_prefix(photo)) for photo in photos}
    return {photo: sensor for photo, sensor in named.items() if sensor}, list(dict.fromkeys(notes))


def _read_ground_truth(path: Path) -> Sensor:
    from scipy.io import loadmat

    fields = ["darkness_level", "saturation_level"]
    try:
        stored = loadmat(path, variable_names=fields)
        black, saturation = (float(stored[field].item()) for field in fields)
    except Exception as error:  # the reader has no exception type of its own
        raise InputError(f"{path.resolve()}: is damaged, or lacks {' and '.join(fields)}.") from error
    if not 0 <= black < saturation < 2**16:
        raise InputError(f"{path.resolve()}: its levels, {black:g} and {saturation:g}, fit no sensor.")
    return Sensor(path.name[: -len(GROUND_TRUTH)], black, saturation)


def _prefix(photo: str) -> str:
    numbered = NUMBERED.fullmatch(PurePosixPath(photo).name)
    return fold(numbered["camera"]) if numbered else ""


def find_annotations(folder: Path, photos: Sequence[str]) -> dict[str, Path]:
    """Return each photo's file anywhere below `folder`: its own, or else that of another rendering of it."""
    index = NameIndex(photos)
    own: dict[str, Path] = {}
    by_shot: dict[str, Path] = {}
    for path in find_files(folder, {".txt"}):
        if named := ANNOTATION.fullmatch(path.stem):
            file = PurePosixPath(path.relative_to(folder).as_posix()).with_name(f"{named['stem']}.txt")
            own.update(dict.fromkeys(index.owners(file, exact=True), path))
            by_shot.setdefault(_shot(named["stem"]), path)
    found = {photo: own.get(photo) or by_shot.get(_shot(PurePosixPath(photo).stem)) for photo in photos}
    return {photo: path for photo, path in found.items() if path}


def read_annotation(path: Path, size: Size) -> np.ndarray:
    """Return the (24, 2) patch centres in reading order, in the pixels of a photo of this size."""
    rows = read_number_rows(path)
    is_gehler = path.stem.lower().endswith("macbeth")
    widths = GEHLER_ROWS if is_gehler else BOXED_ROWS
    if [len(row) for row in rows.values()] != widths:
        raise InputError(f"{path}: does not hold {len(widths)} lines of {widths[0]} numbers.")
    numbers = np.array(list(rows.values()))
    with np.errstate(all="ignore"):
        centres = _gehler_centres(numbers, size) if is_gehler else _boxed_centres(numbers)
    if not (np.abs(centres) < 2 * max(size)).all():
        raise InputError(f"{path}: its chart lies outside the {size[0]} x {size[1]} photo.")
    # Some quadrilaterals were drawn off-centre. One grid through all of them evens that out.
    return project(fit_homography(GRID, centres), GRID)


def _gehler_centres(numbers: np.ndarray, size: Size) -> np.ndarray:
    """A reference frame's size, the board's four corners, then four corners for each patch."""
    return numbers[5:].reshape(PATCHES, 4, 2).mean(axis=1) * size / numbers[0] - 0.5


def _boxed_centres(numbers: np.ndarray) -> np.ndarray:
    """The chart's box, then for each patch four x and four y from the box's corner, counted from 1."""
    return swap_row_order(numbers[1:].reshape(PATCHES, 2, 4).mean(axis=2)) + numbers[0, :2] - 1


def _shot(stem: str) -> str:
    return RENDERING.sub("", fold(stem))


@dataclass(frozen=True, eq=False)
class Annotations:
    """What is published about one photo."""

    annotation: Path | None = None
    sensor: Sensor | None = None
    colours: np.ndarray | None = None  # (24, 3) from a ccHarmony CSV file

    def key(self) -> object:
        annotation = self.annotation and (str(self.annotation), stamp(self.annotation))
        return annotation, self.sensor, None if self.colours is None else self.colours.tolist()


def look_up(
    photos: Path, names: Sequence[str], annotations: Path | None, patch_colors: Path | None
) -> tuple[dict[str, Annotations], list[str]]:
    """Return what is known about each of the photos, and notes."""
    sensors, notes = find_sensors(names, [photos, annotations] if annotations else [photos])
    files: dict[str, Path] = {}
    colours: dict[str, np.ndarray] = {}
    if annotations:
        files = find_annotations(annotations.resolve(), names)
        if missing := [name for name in names if name not in files]:
            notes.append(
                f"{annotations}: has no STEM_macbeth.txt or STEM_mask.txt for {len(missing)} of {len(names)} "
                f"photos, such as {missing[0]}. Their charts are left to the detector."
            )
    if patch_colors:
        colours, unused = _published_colours(patch_colors, names)
        notes += unused
    return {name: Annotations(files.get(name), sensors.get(name), colours.get(name)) for name in names}, notes


def _published_colours(folder: Path, names: Sequence[str]) -> tuple[dict[str, np.ndarray], list[str]]:
    references, drops = read_references(folder)
    index = NameIndex(names)
    colours = {}
    notes = [drop.detail for drop in drops]
    for reference in references:
        owners = index.owners(PurePosixPath(reference.name), exact=True)
        if len(owners) == 1:
            colours[owners[0]] = reference.light.patches
        elif owners:
            notes.append(f"{reference.name} fits both {owners[0]} and {owners[1]}, and is used for neither.")
    if not colours:
        raise InputError(f"{folder}: no CSV file has the stem of a photo, such as {names[0]}.")
    if missing := [name for name in names if name not in colours]:
        notes.append(
            f"{folder}: has no colours for {len(missing)} of {len(names)} photos, such as {missing[0]}."
        )
    return colours, notes
