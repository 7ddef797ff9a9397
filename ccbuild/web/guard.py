"""Keep other web sites, open in the same browser, from reading the photos or writing files."""

from flask import Flask, Response, abort, request

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
MAX_REQUEST_BYTES = 2**16


def guard(app: Flask, port: int) -> None:
    names = {"127.0.0.1", "localhost"}
    hosts = {f"{name}:{port}" for name in names} | (names if port == 80 else set())
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "").lower()
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, f"This page answers only at http://127.0.0.1:{port}/, and only to itself.")
        # An image or script tag sends no Origin. A link from elsewhere may still open the page.
        if (
            request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
            and request.path != "/"
        ):
            abort(403, "Another site asked for this.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
