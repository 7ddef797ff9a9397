"""Checking proposals in a real browser, and a page that shows the present state of the files."""

import json

import pytest

import ccbuild
from ccbuild.images.png import encode_png
from tests.web.driving import chip, drag, names, open_gallery, open_photo, press, settle
from tests.web.rooms import MARKUP, square

ONE, TWO = square(250, 200, 90), square(400, 200, 70)


def test_one_key_accepts_and_goes_on_and_the_count_outlasts_a_restart(site, page, tmp_path):
    for photo in ("a.jpg", "b.jpg", MARKUP):
        site.propose(photo, ONE, TWO)
    open_gallery(page, site)
    page.wait_for_function("() => document.querySelectorAll('.photo .saved.unchecked').length === 6")
    press(page, "y", "Enter")
    assert page.inner_text("#name") == "b.jpg"
    press(page, "2", "Delete", "y")
    assert (page.inner_text("#name"), page.inner_text("#left")) == (MARKUP, "1 unchecked")
    assert site.accepted() == ["a_1.png", "a_2.png", "b_1.png"]
    press(page, "z")
    assert (page.inner_text("#name"), site.accepted()) == ("b.jpg", ["a_1.png", "a_2.png"])

    site.stop()
    open_gallery(page, site.start())
    assert chip(page, "unchecked").inner_text() == "unchecked2"
    assert "2 masks, accepted" in page.locator(".photo", has_text="a.jpg").first.inner_text()

    ccbuild.make_composites(site.work, tmp_path / "set", masks=site.masks, references=1, workers=1)
    pairs = map(json.loads, (tmp_path / "set/HChecker/pairs.jsonl").read_text().splitlines())
    assert {pair["mask_source"] for pair in pairs if pair.get("mask_accepted")} == {"a_1.png", "a_2.png"}


def test_a_rejected_proposal_gives_way_to_the_next_best(site_with_boxes, page):
    open_photo(page, site := site_with_boxes, "a")
    seen = set()
    for _ in range(3):
        press(page, "n")
        seen.add((site.masks / "a_1.png").read_bytes())
        press(page, "Delete")
    press(page, "n")
    assert (len(seen), site.files()) == (3, [])
    assert "no other distinct object" in page.inner_text("#toast")


def test_ten_thousand_photos_draw_only_those_in_view_and_keys_wait_for_no_answer(site, page):
    site.propose("a.jpg", ONE)
    state = site.request("/api/state?look")[1]
    first = state["photos"][0]
    state["photos"] = [first | {"id": f"p{n}", "name": f"{n}.jpg", "scene": n} for n in range(10_000)]
    page.route("**/api/**", lambda route: None)  # never answered
    page.route("**/api/state*", lambda route: route.fulfill(json=state), times=1)
    open_gallery(page, site)
    page.keyboard.press("End")
    assert page.locator(".photo[aria-current=true] b").inner_text() == "9999.jpg"
    assert page.locator(".photo").count() < 30
    for key in ("Enter", "y", "y", "y"):
        page.keyboard.press(key)
    assert (page.inner_text("#name"), page.inner_text("#saved")) == ("2.jpg", "Saving…")


def test_masks_written_meanwhile_appear_and_one_that_was_not_shown_is_not_deleted(site, page):
    open_photo(page, site, "a")
    site.propose("a.jpg", ONE)
    page.wait_for_selector("#marks .saved")

    page.route("**/api/state*look*", lambda route: None)  # the page has not looked again yet
    (site.masks / "a_1.png").write_bytes(newer := encode_png(TWO))
    press(page, "Delete")
    assert (site.masks / "a_1.png").read_bytes() == newer
    assert "changed elsewhere" in page.inner_text("#toast")


def test_an_unusable_mask_is_warned_of_and_leaves_its_photo_needing_one(site, page):
    site.propose("a.jpg", ONE)
    (site.masks / "b.png").write_bytes(encode_png(square(300, 200, 8)))
    open_gallery(page, site, "?filter=needs+a+mask")
    page.wait_for_selector("text=1 mask, unusable")
    assert names(page) == ["b.jpg", MARKUP]

    open_photo(page, site, "a")
    press(page, "e")
    page.keyboard.down("Shift")
    drag(page, (240, 190), (350, 287))
    page.keyboard.up("Shift")
    assert "--min-foreground" in page.inner_text("#unusable")
    page.keyboard.press("Enter")
    page.locator("dialog", has_text="would not use").get_by_role("button", name="Cancel").click()
    press(page, "Escape", "x")
    assert (site.masks / "a_1.png").read_bytes() == encode_png(ONE)

    x, y, width, height = site.cards()["a"]["crop"]
    for right, words in ((320, "cuts off 2"), (270, "Not used")):
        drag(page, (x + width, y + height / 2), (right, y + height / 2))
        page.wait_for_selector(f"#panel .note:has-text('{words}')")
        width = site.cards()["a"]["crop"][2]
    press(page, "Escape")
    assert "a.jpg" in names(page)


def test_the_filter_outlasts_a_reload_is_fresh_on_return_and_keeps_the_focus(site, page):
    open_gallery(page, site)
    chip(page, "kept").focus()
    press(page, "Enter", "d")
    assert page.evaluate("document.activeElement.id") == "filter-kept"
    assert "a.jpg" in names(page)  # it does not vanish under the key

    page.reload()
    page.wait_for_selector(".photo")
    assert names(page) == ["b.jpg", MARKUP, "sub/twin.jpg"]
    press(page, "Enter", "d", "Escape")
    assert names(page) == [MARKUP, "sub/twin.jpg"]


@pytest.fixture
def narrow_page(page):
    before = page.viewport_size
    page.set_viewport_size({"width": 400, "height": 700})
    yield page
    page.set_viewport_size(before)


def test_after_the_wheel_a_key_acts_on_a_photo_in_view(site, narrow_page):
    open_gallery(page := narrow_page, site)
    page.mouse.move(200, 400)
    page.mouse.wheel(0, 1500)
    page.wait_for_function("() => document.getElementById('scroller').scrollTop === 1500")
    page.keyboard.press("d")
    settle(page)
    (row,) = site.decisions()
    card = page.locator(".photo", has_text=row.split(",")[0]).bounding_box()
    assert 0 < card["y"] + card["height"] / 2 < 700
