"""A small WORK of rendered rooms, a server on it, and headless Chromium."""

import http.client
import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pytest

import ccbuild
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.jobs.files import checksum
from ccbuild.masks.folder import MaskFolder
from ccbuild.masks.labelling import Labelling, Maker, is_accepted
from ccbuild.samples.scenes import render_scene
from tests.masks.known_objects import KnownObjects
from tests.web.rooms import ROOMS

PATIENCE_SECONDS = 60
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="session")
def rooms():
    return {name: render_scene(seed, chart=chart) for name, (seed, chart) in ROOMS.items()}


@pytest.fixture(scope="session")
def extracted(tmp_path_factory, rooms):
    root = tmp_path_factory.mktemp("reviewed")
    (root / "photos" / "sub").mkdir(parents=True)
    for name, room in rooms.items():
        (root / "photos" / name).write_bytes(encode_jpeg(room.photo))
    (root / "photos" / "broken.jpg").write_bytes(b"not a picture")
    ccbuild.extract_checkers(root / "photos", root / "work", workers=1)
    return root


class Site:
    """A server that can be stopped, and started again at the same address."""

    def __init__(self, work, masks=None):
        self.work, self.masks, self.url = work, masks, "http://127.0.0.1:0"

    def start(self):
        self.server = ccbuild.review(self.work, masks=self.masks, port=urlsplit(self.url).port)
        self.url = self.server.url
        return self

    def stop(self):
        self.server.close()

    def request(self, path, body=None, **headers):
        """Return the status and the content, parsed if it is JSON."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc)
        headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
        connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.loads(content) if is_json else content

    def photo(self, photo_id, action, **body):
        return self.request(f"/api/photos/{quote(photo_id)}/{action}", body or None)

    def cards(self):
        return {card["id"]: card for card in self.request("/api/state?look")[1]["photos"]}

    def propose(self, photo, *masks):
        """Write masks as propose-masks does."""
        folder = MaskFolder(self.masks, {name: name for name in ROOMS}, self.work.parent / "photos")
        for mask in masks:
            folder.add(photo, mask, Maker(Labelling.PROPOSED, "some/model"))

    def files(self):
        return sorted(path.name for path in self.masks.glob("*.png"))

    def accepted(self):
        return [n for n in self.files() if is_accepted(self.masks / n, checksum(self.masks / n))]

    def decisions(self):
        return (self.work / "decisions.csv").read_text(encoding="utf-8-sig").splitlines()[1:]


@pytest.fixture
def work(extracted, tmp_path):
    shutil.copytree(extracted, tmp_path, dirs_exist_ok=True)
    return tmp_path / "work"


@pytest.fixture
def serve(monkeypatch):
    """Starts servers that look at their files at every request, and closes them afterwards."""
    monkeypatch.setattr("ccbuild.web.cards.REST", 0)
    with ExitStack() as stack:

        def start(folder, masks=None):
            site = Site(folder, masks).start()
            stack.callback(site.stop)
            return site

        yield start


@pytest.fixture
def no_strip(monkeypatch):
    monkeypatch.setattr("ccbuild.web.strip.light_strip", lambda *_, **__: [])


@pytest.fixture
def site(work, serve, no_strip, monkeypatch):
    """The page as it is without the extra."""
    monkeypatch.setitem(sys.modules, "transformers", None)
    return serve(work, work.parent / "masks")


@pytest.fixture
def site_with_boxes(work, serve, no_strip, monkeypatch):
    """The page with a segmenter that sees the same few boxes in every picture."""
    monkeypatch.setattr("ccbuild.masks.sam.load_sam", lambda *_: SimpleNamespace(encode=KnownObjects))
    return serve(work, work.parent / "masks")


@pytest.fixture
def site_with_sam(work, serve, sam):
    return serve(work, work.parent / "masks")


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright: pip install '.[dev]'")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with api.sync_playwright() as playwright:
        if not found and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("needs Chromium on PATH, or: playwright install chromium")
        yield playwright.chromium.launch(executable_path=found, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="package")
def tab(browser):
    """Opening a tab costs more than most tests, and each has a port, and so a storage, of its own."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    tab = context.new_page()
    tab.on("dialog", lambda dialog: dialog.accept())
    return tab


@pytest.fixture
def page(tab):
    """Fails the test on a script error, or on a request to any other server."""
    errors, hosts = [], set()
    listeners = {
        "pageerror": lambda e: errors.append(e),
        "request": lambda r: hosts.add(urlsplit(r.url).netloc),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    tab.unroute_all()
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not errors
    assert len(hosts - {""}) <= 1
