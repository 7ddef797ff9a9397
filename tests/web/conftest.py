"""A small WORK of rendered rooms, a server on it, and headless Chromium."""

import http.client
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

import ccbuild
from ccbuild.images.jpeg import encode_jpeg
from ccbuild.samples.scenes import render_scene
from tests.web.rooms import ROOMS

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


@dataclass
class Site:
    url: str
    work: Path
    masks: Path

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

    def decisions(self):
        return (self.work / "decisions.csv").read_text(encoding="utf-8-sig").splitlines()[1:]


@pytest.fixture
def work(extracted, tmp_path):
    shutil.copytree(extracted, tmp_path, dirs_exist_ok=True)
    return tmp_path / "work"


@pytest.fixture
def site(work, monkeypatch):
    """The page as it is without the extra."""
    monkeypatch.setitem(sys.modules, "transformers", None)
    with ccbuild.review(work, masks=work.parent / "masks", port=0) as server:
        yield Site(server.url, work, work.parent / "masks")


@pytest.fixture
def site_with_sam(work, sam):
    with ccbuild.review(work, masks=work.parent / "masks", port=0) as server:
        yield Site(server.url, work, work.parent / "masks")


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright: pip install '.[dev]'")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with api.sync_playwright() as playwright:
        if not found and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("needs Chromium on PATH, or: playwright install chromium")
        yield playwright.chromium.launch(executable_path=found, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A tab that fails the test on a script error, or on a request to any other server."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    errors, hosts = [], set()
    page.on("pageerror", errors.append)
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    page.set_default_timeout(120_000)
    yield page
    page.close()
    assert not errors
    assert len(hosts - {""}) == 1
