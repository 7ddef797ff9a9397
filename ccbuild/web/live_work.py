"""A WORK and its masks while a person reviews them: always as make-composites would find them now."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.curation.crops import read_real
from ccbuild.curation.decisions import Decisions, read_decisions, write_decision
from ccbuild.curation.development import develop_photos
from ccbuild.curation.matches import PhotoMatches
from ccbuild.curation.selection import revise, select_photos, with_placed_chart
from ccbuild.curation.work import (
    DECISIONS,
    MANIFEST,
    PHOTOS,
    ChartOrigin,
    Photo,
    mask_owners,
    read_work_with_photos,
)
from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.pixels import Box, to_uint8
from ccbuild.jobs.files import stamp
from ccbuild.masks.folder import MaskFolder

PICTURE_SIDE = 2048
PICTURES_KEPT = 6


class LiveWork:
    def __init__(self, folder: Path, masks: Path) -> None:
        self.lock = threading.RLock()
        self.fault: str | None = None
        self._decided: object = None  # the stamp of the decisions.csv that is being obeyed
        self._folder, self._masks_folder = folder, masks
        self._picture = lru_cache(PICTURES_KEPT)(self._read_picture)
        self._load()

    def refresh(self) -> None:
        with self.lock:
            try:
                if self._work_stamp() != self._loaded:
                    self._load()
                changed = stamp(self._folder / DECISIONS)
                if changed != self._decided or self.fault:
                    self._obey(self._judged(decisions := self._read_decisions()), decisions)
                    self._decided = changed
                elif self._masked != set(self.masks.by_owner):
                    self._obey(self._judged(self.decisions), self.decisions)
                self.fault = None
            except CcbuildError as error:
                self.fault = str(error)

    def decide(self, photo: Photo, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Set some fields of a photo's Decision, and return what they were."""
        with self.lock:
            self.refresh()
            if self.fault:
                raise CcbuildError(self.fault)
            if not photo.size:
                raise InputError(f"{photo.name}: cannot be read, so there is nothing to decide.")
            before = {field: getattr(self.decisions.get(photo.name), field) for field in changes}
            if before == changes:
                return before
            decision = replace(self.decisions.get(photo.name), **changes)
            decisions = replace(self.decisions, by_photo={**self.decisions.by_photo, photo.name: decision})
            try:
                judged = self._judged(decisions)  # first, so that the file never gets a decision that fails
            except InputError as error:  # its advice to correct the file would mislead
                raise InputError(str(error.__cause__ or error)) from error
            placed = judged.get(photo.name, photo).chart_origin in (ChartOrigin.PLACED, ChartOrigin.PUBLISHED)
            if changes.get("corners") and not placed:
                raise InputError(f"{photo.name}: no chart can be read there, or the photo has changed.")
            write_decision(self._folder / DECISIONS, self._ids(), photo.name, changes)
            self._obey(judged, decisions)
            self._decided = None  # the file may hold a hand edit too
            self.refresh()
            return before

    def picture(self, photo: Photo) -> np.ndarray:
        return self._picture(photo)

    def _read_picture(self, photo: Photo) -> np.ndarray:
        if not photo.size:
            raise InputError(f"{photo.name}: cannot be read.")
        whole = replace(photo, crop=Box.whole(photo.size))
        return to_uint8(read_real(self.work.photos_folder / photo.name, whole, PICTURE_SIDE))

    def _load(self) -> None:
        loaded, decided = self._work_stamp(), stamp(self._folder / DECISIONS)
        stored = read_work_with_photos(self._folder)
        masks = MaskFolder(self._masks_folder, mask_owners(stored), stored.photos_folder)
        self.work, _ = revise(stored, masks.by_owner)
        self.masks, self._masked = masks, set(masks.by_owner)
        self.by_id = {photo.id: photo for photo in self.work.photos}
        self.decisions = self._read_decisions()
        self._matches = PhotoMatches.read(self._folder, stored.photos)
        self._loaded, self._decided = loaded, decided

    def _judged(self, decisions: Decisions) -> dict[str, Photo]:
        """Judge again the scenes that a change touches. Duplicates share a scene, so no other is affected."""
        was, photos = self.decisions, self.work.photos
        decided = {n for n in {*was.by_photo, *decisions.by_photo} if was.get(n) != decisions.get(n)}
        touched = decided | self._masked.symmetric_difference(self.masks.by_owner)
        if moved := {name for name in decided if was.get(name).corners != decisions.get(name).corners}:
            placed = [with_placed_chart(self.work, p, decisions) if p.name in moved else p for p in photos]
            photos = develop_photos(placed)  # a chart also bears on its camera's other linear frames
            touched |= {a.name for a, b in zip(photos, placed, strict=True) if a.development != b.development}
        if not (scenes := {photo.scene for photo in photos if photo.name in touched}):
            return {}
        measured = [photo for photo in photos if photo.scene in scenes]
        selected = select_photos(measured, self._matches, self.work.criteria, decisions, self.masks.by_owner)
        return {photo.name: photo for photo in selected}

    def _obey(self, judged: Mapping[str, Photo], decisions: Decisions) -> None:
        self.work = replace(self.work, photos=[judged.get(photo.name, photo) for photo in self.work.photos])
        self.by_id |= {photo.id: photo for photo in judged.values()}
        self.decisions, self._masked = decisions, set(self.masks.by_owner)

    def _read_decisions(self) -> Decisions:
        return read_decisions(self._folder / DECISIONS, self._ids())

    def _ids(self) -> dict[str, str]:
        return {photo.name: photo.id for photo in self.work.photos}

    def _work_stamp(self) -> object:
        return stamp(self._folder / MANIFEST), stamp(self._folder / PHOTOS)
