"""The page's addresses. A photo goes by its ID and a mask by its listed name, never by a path."""

import mimetypes
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from typing import Any

import numpy as np
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from ccbuild.charts.reading import order_corners
from ccbuild.curation.work import Photo, preview_name
from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.images.pixels import size_of
from ccbuild.masks.folder import ForeignMaskError
from ccbuild.masks.prompts import Guess
from ccbuild.reports.pages import render
from ccbuild.web import views
from ccbuild.web.guard import guard
from ccbuild.web.live_work import LiveWork
from ccbuild.web.messages import Sketch, numbers, parse_changes, parse_sketch
from ccbuild.web.outlining import Outliner

Json = dict[str, Any]

PHOTOS_AHEAD = 3
PICTURE_QUALITY = 90


def create_app(live: LiveWork, outliner: Outliner, port: int) -> Flask:
    app, api = Flask(__name__), Api(live, outliner)
    guard(app, port)
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
    app.get("/", endpoint="page")(lambda: app.send_static_file("index.html"))
    app.get("/report.css", endpoint="look")(lambda: Response(render("report.css"), mimetype="text/css"))
    app.get("/api/photos")(api.gallery)
    for read in (api.details, api.preview, api.picture):
        app.get(f"/api/photos/<photo_id>/{read.__name__}")(api.for_photo(read))
    for act in (api.prepare, api.decide, api.order, api.outline, api.strip, api.save, api.delete):
        app.post(f"/api/photos/<photo_id>/{act.__name__}")(api.for_photo(act))
    app.register_error_handler(ForeignMaskError, lambda error: ({"error": str(error)}, 409))
    app.register_error_handler(CcbuildError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(OSError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    return app


@dataclass(frozen=True)
class Api:
    live: LiveWork
    outliner: Outliner

    def for_photo(self, handler: Callable[[Photo], Any]) -> Callable[[str], Any]:
        @wraps(handler)
        def look_up(photo_id: str) -> Any:
            return handler(self._photo(photo_id))

        return look_up

    def gallery(self) -> Json:
        live = self.live
        with live.lock:
            live.masks.scan()
            live.refresh()
        return {
            "title": live.work.folder.resolve().name,
            "notes": [live.fault] if live.fault else live.decisions.notes,
            "photos": [views.card(live, photo) for photo in live.work.photos],
        }

    def details(self, photo: Photo) -> Json:
        """Also the cards of its scene, whose verdicts may have changed with its own."""
        self.live.refresh()
        photo = self._photo(photo.id)
        scene = [views.card(self.live, p) for p in self.live.work.photos if p.scene == photo.scene]
        return views.details(self.live, photo) | {"scene": scene, "fault": self.live.fault}

    def preview(self, photo: Photo) -> Response:
        path = self.live.work.folder / preview_name(photo.id)
        return _jpeg(path.read_bytes()) if path.is_file() else self.picture(photo)

    def picture(self, photo: Photo) -> Response:
        return _jpeg(encode_jpeg(self.live.picture(photo), PICTURE_QUALITY))

    def prepare(self, photo: Photo) -> Json:
        """Start on this photo and the `next` ones, and tell whether clicks on it are quick yet."""
        following = _body().get("next")
        ahead = map(self._photo, following[:PHOTOS_AHEAD] if isinstance(following, list) else [])
        self.outliner.prepare([photo, *ahead])
        return {"delay": self.outliner.delay(photo), "hindrance": self.outliner.hindrance}

    def decide(self, photo: Photo) -> Json:
        """The answer tells what the changed fields were `before`, for undoing."""
        changes = parse_changes(_body())
        self.live.refresh()
        before = asdict(self.live.decisions.get(photo.name))
        self.live.decide(photo, changes)
        return self.details(photo) | {"before": {field: before[field] for field in changes}}

    def order(self, photo: Photo) -> Json:
        points = np.reshape(numbers(_body().get("corners"), 8, "chart"), (4, 2))
        picture = self.live.picture(photo)
        scale = np.divide(size_of(picture), photo.size or 1)
        return {"corners": (order_corners(picture, points * scale) / scale).tolist()}

    def outline(self, photo: Photo) -> Json:
        return views.outline(self._mask(photo, parse_sketch(_body())))

    def strip(self, photo: Photo) -> Json:
        from ccbuild.web.strip import light_strip

        mask = self._mask(photo, parse_sketch(_body()))
        return {"lights": light_strip(self.live.work, photo, self.live.picture(photo), mask)}

    def save(self, photo: Photo) -> Json:
        """A mask has the photo's size, not the crop's, so that it outlasts a change of crop."""
        sketch, masks = parse_sketch(_body()), self.live.masks
        guess = self._guess(photo, sketch)
        assert photo.size
        if not (mask := guess.mask(photo.size)).any():
            raise InputError("The mask is empty, so it was not saved. Click the object again.")
        with self.live.lock:
            if name := sketch.base:
                masks.replace(photo.name, name, mask, self.outliner.maker, consent=_consent())
            else:
                name = masks.add(photo.name, mask, self.outliner.maker)
        return self.details(photo) | {"saved": name}

    def delete(self, photo: Photo) -> Json:
        with self.live.lock:
            self.live.masks.remove(photo.name, str(_body().get("name")), consent=_consent())
        return self.details(photo)

    def _mask(self, photo: Photo, sketch: Sketch) -> np.ndarray:
        if sketch.base and not sketch.prompt.clicks and not sketch.prompt.box:
            return self._base(photo, sketch.base)
        return self._guess(photo, sketch).mask(views.outline_size(photo))

    def _guess(self, photo: Photo, sketch: Sketch) -> Guess:
        base = self._base(photo, sketch.base) if sketch.base else None
        return self.outliner.outline(photo, sketch.prompt, sketch.reading, base)

    def _base(self, photo: Photo, name: str) -> np.ndarray:
        return views.read_whole(self.live.masks.find(photo.name, name), photo)

    def _photo(self, photo_id: object) -> Photo:
        found = next((photo for photo in self.live.work.photos if photo.id == photo_id), None)
        return found or abort(404, "This WORK has no such photo. Reload the page.")


def _body() -> Json:
    """Only JSON is taken, which a form on another site cannot send."""
    body = request.get_json()
    return body if isinstance(body, dict) else abort(400, "Expected a JSON object.")


def _consent() -> bool:
    return _body().get("consent") is True


def _jpeg(content: bytes) -> Response:
    """The page puts the picture's version in the address, so the browser may keep it."""
    return Response(content, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})
