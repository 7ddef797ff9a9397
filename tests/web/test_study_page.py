"""The page of a user study in a real browser, from disk and from a static host."""

import csv
import io
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner
from PIL import Image

import ccbuild
from ccbuild_cli.main import main
from tests.studies import write_results

QUESTION = "Which looks <b>real</b></script>?"


@pytest.fixture
def study(tmp_path):
    folders = write_results(tmp_path)
    return partial(ccbuild.study, folders[0], folders, tmp_path / "study", question=QUESTION, workers=1)


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", errors.append)
        yield tab
    assert not errors


def greys(tab, folder):
    """Wait for the pair, and return how bright its two pictures are."""
    tab.wait_for_selector('#pair[aria-busy="false"]')
    files = [tab.get_attribute(f"#{side} img", "src") for side in ("left", "right")]
    return tuple(Image.open(folder / file).getpixel((0, 0))[0] for file in files)


def saved(tab, button, path):
    with tab.expect_download() as download:
        tab.click(button)
    download.value.save_as(path)
    return path


def test_a_rater_votes_stops_resumes_and_saves_what_rank_reads(study, tab, tmp_path):
    page = study().report
    tab.goto(page.as_uri())
    assert tab.inner_text("h1") == QUESTION
    seen = []
    for trial in range(12):
        left, right = pair = greys(tab, page.parent)
        seen.append(pair)
        if trial == 5:
            tab.keyboard.press("ArrowRight" if left > right else "ArrowLeft")  # a slip
            greys(tab, page.parent)
            early = saved(tab, "#save", tmp_path / "early.csv")
            tab.keyboard.press("Backspace")
            tab.reload()
            assert (greys(tab, page.parent), tab.inner_text("#count")) == (pair, "6 of 12")
        if trial % 2:
            tab.keyboard.press("ArrowLeft" if left > right else "ArrowRight")
        else:
            tab.click("#left" if left > right else "#right")
    assert list(Counter(seen).values()) == [2] * 6  # each two methods, as often one way round as the other

    files = [saved(tab, "#finish", tmp_path / "votes.csv"), early]
    assert "Ours" not in files[0].read_text(encoding="utf-8")
    ranking = ccbuild.rank(files)
    assert [(rank.method, rank.wins) for rank in ranking.ranks] == [
        ("Ours", 8),
        ("composite", 4),
        ("DoveNet", 0),
    ]
    assert "6 votes were saved more than once" in ranking.notes[0]
    listed = CliRunner().invoke(main, ["rank", str(files[0]), "--list-votes"]).stdout
    pictures = Counter(row["picture"] for row in csv.DictReader(io.StringIO(listed)))
    assert pictures == dict.fromkeys(["1.jpg", "2.jpg", "'=a,b.jpg", "é &amp; #.jpg"], 3)

    tab.once("dialog", lambda dialog: dialog.accept())
    tab.click("#restart")
    greys(tab, page.parent)
    tab.dblclick("#left", delay=150)
    greys(tab, page.parent)
    second = saved(tab, "#save", tmp_path / "second.csv")
    assert "13 votes" in (conventions := ccbuild.rank([files[0], second]).conventions)
    assert "2 raters and 4 pictures" in conventions


def test_a_static_host_serves_an_invited_raters_share(study, tab, tmp_path):
    folder = study(trials=3).report.parent
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        tab.goto(f"http://127.0.0.1:{host.server_port}/study/?rater==Ann,1")
        pairs = set()
        for _ in range(3):
            pairs.add(frozenset(greys(tab, folder)))
            tab.keyboard.press("1")
        votes = ccbuild.rank(saved(tab, "#finish", tmp_path / "votes.csv")).votes
        host.shutdown()
    assert (len(pairs), set(votes.raters), len(set(votes.pictures))) == (3, {"=Ann,1"}, 3)


def test_no_vote_counts_for_a_picture_that_did_not_load(study, tab):
    page = study().report
    for picture in page.with_name("pictures").iterdir():
        picture.unlink()
    tab.goto(page.as_uri())
    tab.wait_for_selector("#problem")
    tab.keyboard.press("ArrowLeft")
    assert tab.inner_text("#count") == "1 of 12"
