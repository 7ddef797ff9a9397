"""Run the page's server on this machine's loopback address only."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from werkzeug.serving import WSGIRequestHandler, make_server

from ccbuild.errors import InputError
from ccbuild.options.labelling import REVIEW_PORT
from ccbuild.web.app import Site, create_app

LOOPBACK = "127.0.0.1"
POLL_SECONDS = 0.1


class ReviewServer:
    """Serves from the moment it is made. As a context manager, it closes itself."""

    def __init__(self, site: Site, port: int | None, finish: Callable[[], list[str]]) -> None:
        self.notes: list[str] = []  # for the user, once it is closed
        self._finish, self._closed = finish, threading.Event()
        with _listen(port) as listener:
            port = listener.getsockname()[1]
            app = create_app(site, port)
            self._server = make_server(
                LOOPBACK, port, app, threaded=True, request_handler=_Silent, fd=listener.fileno()
            )
        self.url = f"http://{LOOPBACK}:{port}/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=[POLL_SECONDS], daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until the server is closed or the user interrupts."""
        while not self._closed.wait(POLL_SECONDS):  # on Windows, an endless wait ignores Ctrl-C
            pass

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._server.shutdown()
            self._thread.join()
            self.notes = self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Silent(WSGIRequestHandler):
    disable_nagle_algorithm = True  # or each answer waits 40 ms for an acknowledgement

    def log(self, *_: Any) -> None:
        """The library never prints."""


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, REVIEW_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise InputError(f"Port {port} is taken or not allowed. Choose another --port, or none.") from error
