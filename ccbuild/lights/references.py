"""Reference lights: those of a WORK's own charts, and those that `--lights` brings from outside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError
from ccbuild.images.folders import find_files
from ccbuild.jobs.files import digest
from ccbuild.lights.light import Light, swap_row_order
from ccbuild.lights.spectral import spectral_lights
from ccbuild.tables import read_number_rows

SPECTRAL_LIGHTS = 300


def read_patch_colours(path: Path) -> np.ndarray:
    """Return (24, 3) sRGB on 0-1, in reading order."""
    rows = read_number_rows(path)
    for line, row in rows.items():
        if len(row) != 3:
            raise InputError(f"{path}, line {line}: has {len(row)} numbers, not R, G and B.")
    if len(rows) != 24:
        raise InputError(f"{path}: has {len(rows)} rows of R, G and B, not 24.")
    colours = np.array(list(rows.values()))
    if colours.min() < 0 or not 1 < colours.max() <= 255:
        raise InputError(f"{path}: values run from {colours.min():g} to {colours.max():g}, not on 0-255.")
    return swap_row_order(colours) / 255


@dataclass(frozen=True, eq=False)
class Reference:
    name: str  # of its photo, file or lamp
    light: Light
    scene: str
    checksum: str  # of its photo, or else of its colours
    scene_photos: Sequence[str] = ()  # for another WORK's light, their checksums, dropped photos' too

    @cached_property
    def key(self) -> str:
        """Changes whenever a composite under this reference would."""
        return digest(self.name, self.checksum, self.light.patches.tolist())

    @classmethod
    def of_light(cls, name: str, light: Light) -> "Reference":
        return cls(name, light, name, digest(light.patches.round(6).tolist()))


@lru_cache(maxsize=1)
def spectral_references(seed: int) -> list[Reference]:
    return [Reference.of_light(name, light) for name, light in spectral_lights(SPECTRAL_LIGHTS, seed).items()]


def read_references(folder: Path) -> tuple[list[Reference], list[Drop]]:
    """Return the lights of a folder of ccHarmony CSV files, and the files that cannot be read."""
    references, drops = [], []
    for path in find_files(folder, {".csv"}):
        name = path.relative_to(folder).as_posix()
        try:
            references.append(Reference.of_light(name, Light.from_patches(read_patch_colours(path))))
        except InputError as error:
            drops.append(Drop(name, Reason.UNREADABLE, str(error).replace(str(path), name)))
    if not references:
        cause = f" {drops[0].detail}" if drops else ""
        raise InputError(f"{folder}: is neither a WORK nor a folder of ccHarmony CSV files.{cause}")
    scenes: dict[str, str] = {}  # copies of one file are one light
    return [replace(r, scene=scenes.setdefault(r.checksum, r.scene)) for r in references], drops
