"""The addresses of a WORK's page. A photo goes by its ID and a mask by its listed name, never by a path."""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any
from urllib.parse import quote

import numpy as np
from flask import Flask, Response, abort

from ccbuild.charts.reading import order_corners
from ccbuild.curation.crops import read_real
from ccbuild.curation.work import Photo, preview_name
from ccbuild.errors import InputError
from ccbuild.images.pixels import Size, size_of
from ccbuild.masks.folder import MaskState
from ccbuild.masks.labelling import Labelling, Maker
from ccbuild.masks.pictures import resize_mask
from ccbuild.masks.placing import PICTURE_SIDE, Wanted, on_photo, read_on_photo
from ccbuild.options.datasets import EditChoice
from ccbuild.web import views
from ccbuild.web.app import Json, body, jpeg, undone_by
from ccbuild.web.cards import Cards
from ccbuild.web.live_work import LiveWork
from ccbuild.web.messages import Sketch, parse_changes, parse_mask_changes, parse_sketch
from ccbuild.web.outlining import Outliner

PHOTOS_AHEAD = 3


class WorkSite:
    page = "work.html"

    def __init__(self, live: LiveWork, outliner: Outliner, choice: EditChoice) -> None:
        self.live, self.outliner, self.choice = live, outliner, choice
        self.folder, self.cards = live.work.folder, Cards(live)

    def add_routes(self, app: Flask) -> None:
        for read in (self.details, self.preview, self.picture):
            app.get(f"/api/photos/<photo_id>/{read.__name__}")(self._for_photo(read))
        for ask in (self.prepare, self.outline, self.strip):
            app.post(f"/api/photos/<photo_id>/{ask.__name__}")(self._for_photo(ask))
        for change in (self.decide, self.save, self.masks, self.propose):
            app.post(f"/api/photos/<photo_id>/{change.__name__}")(self._for_photo(change))

    def state(self, since: int) -> Json:
        with self.live.lock:
            return {"fault": self.live.fault, "notes": self.live.decisions.notes, **self.cards.since(since)}

    def look_for_changes(self) -> None:
        self.cards.look_for_changes()

    def details(self, photo: Photo) -> Json:
        sources = self.live.masks.by_owner.get(photo.name, []) if photo.size else []
        return {
            "chart": {**photo.charts[0].to_json(), "origin": photo.chart_origin} if photo.charts else None,
            "masks": [views.saved_mask(source, photo) for source in sources],
        }

    def preview(self, photo: Photo) -> Response:
        path = self.folder / preview_name(photo.id)
        return jpeg(path.read_bytes()) if path.is_file() else self.picture(photo)

    def picture(self, photo: Photo) -> Response:
        return jpeg(self.live.picture(photo))

    def prepare(self, photo: Photo) -> Json:
        """Start on this photo and the `next` ones, and tell whether clicks on it are quick yet."""
        following = body().get("next")
        ahead = map(self._photo, following[:PHOTOS_AHEAD] if isinstance(following, list) else [])
        self.outliner.prepare([photo, *ahead])
        return {"delay": self.outliner.delay(photo), "hindrance": self.outliner.hindrance}

    def outline(self, photo: Photo) -> Json:
        mask = self._mask(photo, parse_sketch(body()), views.outline_size(photo))
        return views.outline(mask) | {"warning": views.why_draft_unusable(mask, photo)}

    def strip(self, photo: Photo) -> Json:
        from ccbuild.web.strip import light_strip

        mask = self._mask(photo, parse_sketch(body()), views.outline_size(photo))
        live, masks = self.live, self.live.masks.by_owner
        return {
            "lights": light_strip(
                live.work, photo, live.picture(photo), mask, choice=self.choice, masks=masks
            )
        }

    def decide(self, photo: Photo) -> Json:
        changes = parse_changes(body())
        if changes.get("corners") and body().get("any_order") is True:
            changes["corners"] = self._in_order(photo, changes["corners"])
        before = self.live.decide(photo, changes)
        return undone_by(_address(photo, "decide"), **before) if before != changes else {}

    def save(self, photo: Photo) -> Json:
        """A mask has the photo's size, not the crop's, so that it outlasts a change of crop."""
        sketch, masks = parse_sketch(body()), self.live.masks
        if not (mask := self._mask(photo, sketch, views.size_of_photo(photo))).any():
            raise InputError("The mask is empty, so it was not saved. Click the object again.")
        with self.cards.changing_masks(photo):
            if not sketch.base:
                saved = masks.add(photo.name, mask, self.outliner.maker)
                return _restoring(photo, [(saved, MaskState(saved.name))])
            source, maker = masks.find(photo.name, sketch.base.name, sketch.base.content), self.outliner.maker
            if (earlier := source.maker()) and Labelling.BOXED == maker.labelling != earlier.labelling:
                maker = Maker(Labelling.CLICKED, earlier.tool)  # most of the outline is still the model's
            was = MaskState.of(source)
            saved = masks.overwrite(photo.name, was, mask, maker, consent=body().get("consent") is True)
            return _restoring(photo, [(saved, was)])

    def masks(self, photo: Photo) -> Json:
        """Accept, delete or bring back masks."""
        changes, consent, masks = parse_mask_changes(body()), body().get("consent") is True, self.live.masks
        with self.cards.changing_masks(photo):
            # A quick key can accept a mask that the key before has deleted.
            present = {source.name for source in masks.of(photo.name)}
            changes = [
                (was, now) for was, now in changes if was.name in present or was.content != now.content
            ]
            for was, now in changes:  # first, so that none is accepted if one has changed
                if was.content == now.content:
                    masks.find(photo.name, was.name, was.content)
            done = [(now, masks.change(photo.name, was, now, consent=consent)) for was, now in changes]
        return _restoring(photo, done)

    def propose(self, photo: Photo) -> Json:
        """Add the best object that is neither masked nor rejected."""
        masks = self.live.masks
        views.size_of_photo(photo)
        wanted = Wanted(masks.of(photo.name), masks.rejected(photo.name), most=1)
        picture = read_real(self.live.work.photos_folder / photo.name, photo, PICTURE_SIDE)
        if not (guesses := wanted.find(photo, picture, self.outliner.model().encode)):
            raise InputError("SAM finds no other distinct object here. Click one, or drop the photo.")
        maker = Maker(Labelling.PROPOSED, self.outliner.maker.tool)
        with self.cards.changing_masks(photo):
            saved = masks.add(photo.name, on_photo(guesses[0], photo), maker)
        return _restoring(photo, [(saved, MaskState(saved.name))])

    def _in_order(self, photo: Photo, corners: tuple[float, ...]) -> tuple[float, ...]:
        picture = self.live.picture(photo)
        scale = np.divide(size_of(picture), views.size_of_photo(photo))
        ordered = order_corners(picture, np.reshape(corners, (4, 2)) * scale) / scale
        return tuple(ordered.round(1).ravel().tolist())

    def _mask(self, photo: Photo, sketch: Sketch, size: Size) -> np.ndarray:
        if sketch.base:
            source = self.live.masks.find(photo.name, sketch.base.name, sketch.base.content)
            mask = resize_mask(read_on_photo(source, photo)[0], size)
        else:
            mask = self.outliner.outline(photo, sketch.prompt, sketch.reading).mask(size)
        for part in sketch.parts:
            mask = self.outliner.edited(photo, mask, part)
        return mask

    def _for_photo(self, handler: Callable[[Photo], Any]) -> Callable[[str], Any]:
        return wraps(handler)(lambda photo_id: handler(self._photo(photo_id)))

    def _photo(self, photo_id: object) -> Photo:
        return self.live.by_id.get(str(photo_id)) or abort(404, "This WORK has no such photo.")


def _restoring(photo: Photo, changes: list[tuple[MaskState, MaskState]]) -> Json:
    """Each change is a mask's state now, and before."""
    back = [{"from": asdict(now), "to": asdict(before)} for now, before in changes if now != before]
    return undone_by(_address(photo, "masks"), changes=back, consent=True) if back else {}


def _address(photo: Photo, action: str) -> str:
    return f"/api/photos/{quote(photo.id)}/{action}"
