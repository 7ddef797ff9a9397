"""Undo, failed saves and edits in a real browser: no work is lost."""

import numpy as np
import pytest

import ccbuild
from tests.web.driving import click, drag, open_gallery, open_photo, press, save, settle
from tests.web.rooms import square

ONE, TWO = square(250, 200, 90), square(400, 200, 70)
JAR, CUP = (115, 300), (465, 230)  # the stand-in for SAM sees the cup from 380 to 550 across


def test_undo_takes_back_the_last_action_of_any_kind_and_redo_repeats_it(site, page):
    site.propose("b.jpg", ONE)
    proposal = (site.masks / "b_1.png").read_bytes()
    open_gallery(page, site)
    press(page, "d", "d", "d", "ArrowRight", "Enter", "Delete")
    assert (site.decisions(), site.files()) == (["a.jpg,drop,,,"], [])

    page.reload()
    page.wait_for_selector("#save")
    press(page, "z")
    assert (site.decisions(), (site.masks / "b_1.png").read_bytes()) == (["a.jpg,drop,,,"], proposal)
    press(page, "Control+z")
    assert (site.decisions(), page.inner_text("#name"), page.is_disabled("#undo")) == ([], "a.jpg", True)
    press(page, "Control+Shift+Z", "Shift+Z")
    assert (site.decisions(), site.files()) == (["a.jpg,drop,,,"], [])


def test_two_clicks_on_delete_delete_one_mask(site, page):
    site.propose("a.jpg", ONE, TWO)
    open_photo(page, site, "a")
    # The rows may be drawn again between finding the button and measuring it.
    while not (button := page.get_by_role("button", name="Delete").first.bounding_box(timeout=5000)):
        page.wait_for_timeout(20)
    for _ in range(2):
        page.mouse.click(button["x"] + 10, button["y"] + 10)
        settle(page)
    assert site.files() == ["a_2.png"]


def test_keys_that_come_faster_than_the_answers_all_count(site, page):
    site.propose("a.jpg", ONE, TWO)
    open_photo(page, site, "a")
    pressing = "(key) => document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }))"
    page.evaluate(f"['Delete', 'y'].forEach({pressing})")
    settle(page)
    assert site.files() == site.accepted() == ["a_2.png"]


def test_discarded_and_saved_clicks_come_back(site_with_boxes, page):
    open_photo(page, site := site_with_boxes, "a")
    click(page, JAR)
    press(page, "Escape")
    assert page.locator(".click").count() == 0
    press(page, "z")
    save(page)
    assert site.accepted() == ["a_1.png"]
    press(page, "z")
    assert (site.files(), page.locator(".click").count()) == ([], 1)
    press(page, "Shift+Z")
    assert (site.accepted(), page.locator(".click").count()) == (["a_1.png"], 0)


def test_with_the_server_stopped_nothing_is_lost(site_with_boxes, page):
    open_photo(page, site := site_with_boxes, "a")
    press(page, "k")
    site.stop()
    press(page, "z")
    assert "Could not undo" in page.inner_text("#toast")
    site.start()
    press(page, "z")
    assert site.decisions() == []

    site.stop()
    press(page, "d")
    click(page, JAR)
    page.keyboard.press("Enter")
    page.wait_for_selector("#saved:has-text('2 changes not saved')")
    assert "does not answer" in page.inner_text("#fault")
    assert page.locator(".click").count() == 1
    site.start()
    page.wait_for_selector("text=Every change is saved")
    assert (site.decisions(), site.files(), page.is_hidden("#fault")) == (
        ["a.jpg,drop,,,"],
        ["a_1.png"],
        True,
    )


def test_a_typo_in_the_decisions_is_named_until_it_is_mended(site, page):
    open_gallery(page, site)
    (site.work / "decisions.csv").write_text("photo,decision\nb,perhaps\n")
    press(page, "d", "ArrowRight", "d", "z")
    assert "line 2" in page.inner_text("#fault")
    assert (page.inner_text("#saved"), site.decisions()) == ("1 change not saved.", ["b,perhaps"])
    (site.work / "decisions.csv").write_text("photo,decision\nb,keep\n")
    page.wait_for_selector("text=Every change is saved")
    assert (page.is_hidden("#fault"), site.decisions()) == (True, ["b,keep", "a.jpg,drop"])


def rough_mask():
    """It ends three pixels short of the cup, and has a pinhole and an island."""
    mask = square(277, 180, 100) | square(200, 120, 2)
    mask[200:202, 300:302] = 0
    return mask


def test_a_part_is_added_with_no_crack_and_nothing_else_changes(site_with_boxes, page):
    site_with_boxes.propose("a.jpg", before := rough_mask())
    open_photo(page, site_with_boxes, "a")
    press(page, "e")
    click(page, CUP)
    save(page)
    after = ccbuild.read_mask(site_with_boxes.masks / "a_1.png")
    assert np.array_equal(after[:, :377], before[:, :377])
    assert after[180:280, 370:540].all()
    assert "1 mask, edited" in page.inner_text("#mask-status")


@pytest.mark.parametrize("slip", [0, 5])
def test_without_sam_a_shift_click_takes_away_only_what_is_near_even_if_it_slips(site, page, slip):
    site.propose("a.jpg", before := rough_mask())
    open_photo(page, site, "a")
    page.keyboard.down("Shift")
    drag(page, (370, 270), (370 + slip, 270 + slip))
    page.keyboard.up("Shift")
    save(page)
    after = ccbuild.read_mask(site.masks / "a_1.png")
    assert not after[270, 370]
    assert not (after & ~before).any()
    assert np.array_equal(after[:228], before[:228])


def test_a_click_on_a_saved_object_chooses_it(site_with_boxes, page):
    site_with_boxes.propose("a.jpg", ONE, TWO)
    open_photo(page, site_with_boxes, "a")
    click(page, (430, 230))
    assert page.inner_text(".mask[aria-current=true] b") == "a_2.png"
    assert page.is_disabled("#save")
