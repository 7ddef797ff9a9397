"""Each photo's card, kept up to date with the files. A page asks only for those that have changed."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ccbuild.charts.chart import CORNER_PATCHES
from ccbuild.curation.work import Photo
from ccbuild.errors import InputError
from ccbuild.images.folders import PICTURE_SUFFIXES, find_files
from ccbuild.jobs.files import stamp
from ccbuild.masks.folder import MaskFolder, MaskState
from ccbuild.masks.formats import PARSERS
from ccbuild.masks.labelling import RECORD, Labelling
from ccbuild.masks.sources import MaskSource
from ccbuild.web.app import Json, first_revision
from ccbuild.web.live_work import LiveWork
from ccbuild.web.views import pixels_version, why_unusable

REST = 10  # times as long as the last look at the folder took
JUDGING_SECONDS = 0.3  # in one request


@dataclass(frozen=True)
class _Mask:
    source: MaskSource = field(compare=False)
    state: MaskState
    labelling: Labelling | None


@dataclass(frozen=True)
class _Card:
    photo: Photo
    masks: list[_Mask]
    revision: int
    view: Json


class Cards:
    def __init__(self, live: LiveWork) -> None:
        self._live = live
        self._revision = self._reordered = first_revision()
        self._cards: dict[str, _Card] = {}  # by photo, in the gallery's order
        self._folder: MaskFolder | None = None
        self._stamps: dict[Path, object] = self._list()
        self._next_look = 0.0
        # Judging a mask means decoding it, so a large folder's are judged a few at a time.
        self._usable: dict[object, bool] = {}
        self._unjudged: set[str] = set()
        self._update()

    def since(self, revision: int) -> Json:
        self._update()
        return {
            "revision": self._revision,
            "photos": [card.view for card in self._cards.values() if card.revision > revision],
            "whole": self._reordered > revision,
            "busy": len(self._unjudged),
        }

    def look_for_changes(self) -> None:
        if (start := time.monotonic()) >= self._next_look:
            stamps = self._list()
            with self._live.lock:
                # Asked again, since the page itself may have written a file while the list was made.
                differing = {path for path, _ in stamps.items() ^ self._stamps.items()}
                if any(stamp(path) != self._stamps.get(path) for path in differing):
                    self._stamps, self._folder = stamps, None
                    self._live.masks.scan()
            self._next_look = start + (time.monotonic() - start) * REST
        with self._live.lock:
            self._live.refresh()
            self._update()
        end = time.monotonic() + JUDGING_SECONDS
        while time.monotonic() < end and (name := next(iter(self._unjudged.copy()), None)):
            self._judge(name)

    @contextmanager
    def changing_masks(self, photo: Photo) -> Iterator[None]:
        """Show the page's own change to a photo's masks, without reading the whole folder again."""
        masks = self._live.masks
        with self._live.lock:
            before = masks.of(photo.name)
            try:
                yield
            finally:
                for path in (masks.folder / RECORD, *(s.path for s in (*before, *masks.of(photo.name)))):
                    self._stamps[path] = stamp(path)
                    if not self._stamps[path]:
                        del self._stamps[path]
                self._live.refresh()
                for each in self._live.work.photos:
                    if each.scene == photo.scene:  # a RAW file and its JPEG share their masks
                        self._draw(each, self._read_masks(each))
        self._judge(photo.name)

    def _list(self) -> dict[Path, object]:
        folder = self._live.masks.folder
        with suppress(InputError):  # there is no folder yet
            paths = [folder / RECORD, *find_files(folder, {*PICTURE_SUFFIXES, *PARSERS})]
            return {path: changed for path in paths if (changed := stamp(path))}
        return {}

    def _update(self) -> None:
        photos, rescanned = self._live.work.photos, self._folder is not self._live.masks
        self._folder = self._live.masks
        if rescanned and [photo.name for photo in photos] != list(self._cards):
            self._cards, self._unjudged, self._reordered = {}, set(), self._revision + 1
        for photo in photos:
            card = self._cards.get(photo.name)
            masks = card.masks if card and not rescanned else self._read_masks(photo)
            if not card or card.photo is not photo or card.masks != masks:
                self._draw(photo, masks)

    def _read_masks(self, photo: Photo) -> list[_Mask]:
        masks = []
        for source in sorted(self._live.masks.by_owner.get(photo.name, []), key=_natural_order):
            with suppress(OSError):  # it has just been deleted
                maker = source.maker()
                masks.append(_Mask(source, MaskState.of(source), maker.labelling if maker else None))
        return masks

    def _judge(self, name: str) -> None:
        if card := self._cards.get(name):
            for mask in card.masks:
                if self._is_usable(card.photo, mask) is None:
                    self._usable[_key(card.photo, mask)] = not why_unusable(mask.source, card.photo)
        with self._live.lock:
            self._unjudged.discard(name)
            if card := self._cards.get(name):
                self._draw(card.photo, card.masks)

    def _is_usable(self, photo: Photo, mask: _Mask) -> bool | None:
        """None if it is not judged yet. A proposal was made to suit the automatic crop."""
        if mask.labelling == Labelling.PROPOSED and not photo.overruled:
            return True
        return self._usable.get(_key(photo, mask))

    def _draw(self, photo: Photo, masks: list[_Mask]) -> None:
        usable = [self._is_usable(photo, mask) for mask in masks]
        if None in usable:
            self._unjudged.add(photo.name)
        self._revision += 1
        view = {
            "id": photo.id,
            "name": photo.name,
            "revision": self._revision,
            "version": pixels_version(photo),
            "verdict": photo.drop.reason if photo.drop else "kept",
            "detail": _detail(photo),
            "decision": {
                k: v for k, v in vars(self._live.decisions.get(photo.name)).items() if v is not None
            },
            "size": photo.size,
            "crop": photo.crop,
            "scene": photo.scene,
            "duplicate_of": photo.duplicate_of,
            "charts": [c.centres[CORNER_PATCHES].round(1).tolist() for c in photo.charts if c.centres.size],
            "masks": [
                vars(mask.state) | {"labelling": mask.labelling, "usable": is_usable is not False}
                for mask, is_usable in zip(masks, usable, strict=True)
            ],
        }
        self._cards[photo.name] = _Card(photo, masks, self._revision, view)


def _key(photo: Photo, mask: _Mask) -> object:
    return mask.state.name, mask.state.content, photo.size, photo.crop


def _natural_order(source: MaskSource) -> list[str]:
    """Puts a_2 before a_10."""
    return [piece.zfill(12) if piece.isdigit() else piece for piece in re.split(r"(\d+)", source.name)]


def _detail(photo: Photo) -> str:
    if photo.drop:
        return photo.drop.detail
    if not photo.charts:
        return "No chart, so it is taken to be in standard light."
    return f"The crop keeps {photo.crop_share:.0%}. Chart quality {photo.charts[0].quality:.2f}."
