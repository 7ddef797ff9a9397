"""What the page needs of the WORK under review."""

import threading
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from ccbuild.dataset.masks.mask_folder import MaskFolder
from ccbuild.dataset.work.decisions import Decisions
from ccbuild.dataset.work.photo import Photo
from ccbuild.dataset.work.work_folder import Work


class Reviewed(Protocol):
    work: Work  # under the present decisions and masks
    decisions: Decisions
    masks: MaskFolder
    fault: str | None  # why the files on disk cannot be followed just now
    lock: threading.RLock  # to hold while changing masks

    def refresh(self) -> None:
        """Take in what has changed on disk. Quick when nothing has."""

    def decide(self, photo: Photo, changes: Mapping[str, Any]) -> None:
        """Change fields of the photo's Decision, in decisions.csv and here."""

    def picture(self, photo: Photo) -> np.ndarray:
        """Return the whole photo as uint8 sRGB, reduced for the screen."""
