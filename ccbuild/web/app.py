"""What the pages for a WORK and for a DATASET share: their files, and how a failure is answered.

A request that changes something answers with the request that would undo it, or with none if nothing changed.
The server keeps no history, so a page outlasts its restart.
"""

import mimetypes
import time
from pathlib import Path
from typing import Any, Protocol

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from ccbuild.errors import CcbuildError, InputError, MissingExtraError
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.jobs.files import digest
from ccbuild.reports.pages import render
from ccbuild.web.guard import guard

Json = dict[str, Any]

PICTURE_QUALITY = 90
REFUSED, TRY_LATER = 400, 503  # the page keeps a change of the second kind, and sends it again


class Site(Protocol):
    page: str  # its file in static/
    folder: Path

    def add_routes(self, app: Flask) -> None: ...

    def state(self, since: int) -> Json:
        """Return what has changed after the revision `since`, with the present `revision`."""

    def look_for_changes(self) -> None:
        """Take in what others have done to the files."""


def create_app(site: Site, port: int) -> Flask:
    app, name = Flask(__name__), digest(str(site.folder.resolve()))
    guard(app, port)
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
    app.get("/", endpoint="page")(lambda: app.send_static_file(site.page))
    app.get("/report.css", endpoint="look")(lambda: Response(render("report.css"), mimetype="text/css"))
    site.add_routes(app)

    @app.get("/api/state")
    def state() -> Json:
        if "look" in request.args:
            site.look_for_changes()
        since = request.args.get("since", 0, int)
        return {"folder": name, "title": site.folder.resolve().name, **site.state(since)}

    @app.before_request
    def refuse_other_folders_page() -> None:
        if request.args.get("folder", name) != name:
            abort(TRY_LATER, "This address now serves another folder. Review the first again, or reload.")

    for kind, status in {
        InputError: REFUSED,
        MissingExtraError: REFUSED,
        CcbuildError: TRY_LATER,
        OSError: TRY_LATER,
    }.items():
        app.register_error_handler(kind, lambda error, status=status: ({"error": str(error)}, status))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    return app


def body() -> Json:
    """Only JSON is taken, which a form on another site cannot send."""
    found = request.get_json()
    return found if isinstance(found, dict) else abort(REFUSED, "Expected a JSON object.")


def undone_by(url: str, **request_body: Any) -> Json:
    return {"undo": {"url": url, "body": request_body}}


def jpeg(picture: Any) -> Response:
    """Takes pixels or a file's bytes. The address holds the picture's version, so the browser may keep it."""
    content = picture if isinstance(picture, bytes) else encode_jpeg(picture, PICTURE_QUALITY)
    return Response(content, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def first_revision() -> int:
    """Counting from the clock makes all that a restarted server knows news to an open page."""
    return time.time_ns() // 1000
