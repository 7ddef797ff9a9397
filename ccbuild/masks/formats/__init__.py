"""Annotation files. Each reader takes a parsed file, and returns None if it is not of its format."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree

from ccbuild.errors import InputError
from ccbuild.jobs.files import read_text
from ccbuild.masks.formats import coco, cvat, labelme, yolo
from ccbuild.masks.shapes import MALFORMED, MarkedPhoto

PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": json.loads,
    ".xml": lambda text: ElementTree.fromstring(text.lstrip()),
    ".txt": yolo.parse,
}
MAX_ANNOTATION_BYTES = 2**30  # twice all of COCO's training set
READERS = [
    coco.read,
    labelme.read,
    cvat.read,
    yolo.read,
]


def read_annotations(path: Path) -> list[MarkedPhoto] | None:
    """Return the photos that a file marks objects in, or None if it is of no known format."""
    text = read_text(path, MAX_ANNOTATION_BYTES)
    try:
        content = PARSERS[path.suffix.lower()](text)
        return next((found for read in READERS if (found := read(content, path)) is not None), None)
    except RecursionError as error:
        raise InputError(f"{path}: is nested too deeply to be an annotation file.") from error
    except (ParseError, *MALFORMED) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}: is not a valid annotation file ({cause}). Export it again.") from error
