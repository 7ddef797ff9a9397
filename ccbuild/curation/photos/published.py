"""What published datasets say about their photos: chart coordinates, sensor levels and patch colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from ccbuild.dataset.names import NameIndex
from ccbuild.dataset.published.chart_annotations import find_annotations
from ccbuild.dataset.published.sensors import Sensor, find_sensors
from ccbuild.dataset.references import read_references
from ccbuild.errors import InputError
from ccbuild.jobs.files import stamp


@dataclass(frozen=True, eq=False)
class Known:
    """What is published about one photo."""

    annotation: Path | None = None
    sensor: Sensor | None = None
    colours: np.ndarray | None = None  # (24, 3) from a ccHarmony CSV file

    def key(self) -> object:
        annotation = self.annotation and (str(self.annotation), stamp(self.annotation))
        return annotation, self.sensor, None if self.colours is None else self.colours.tolist()


def look_up(
    photos: Path, names: Sequence[str], annotations: Path | None, patch_colors: Path | None
) -> tuple[dict[str, Known], list[str]]:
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
    return {name: Known(files.get(name), sensors.get(name), colours.get(name)) for name in names}, notes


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
