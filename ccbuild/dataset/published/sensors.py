"""The cameras of NUS and Gehler, known by their photos' names, and the levels published for them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ccbuild.dataset.names import fold
from ccbuild.errors import InputError
from ccbuild.images.folders import find_files

NUS_CAMERAS = (
    *("Canon1DsMkIII", "Canon600D", "FujifilmXM1", "NikonD40", "NikonD5200"),
    *("OlympusEPL6", "PanasonicGX1", "SamsungNX2000", "SonyA57"),
)
NUMBERED = re.compile(r"(?P<camera>.+?)_?\d{4}\.png", re.IGNORECASE)
GROUND_TRUTH = "_gt.mat"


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
