"""The gallery and the three tools in a real browser, driven as a person would."""

import numpy as np
import pytest

import ccbuild
from ccbuild.charts.chart import CORNER_PATCHES
from ccbuild.images.png import encode_png
from ccbuild.masks.prompts import prompt_for
from tests.web.driving import SIZE, click, drag, on_screen, open_gallery, open_photo, press
from tests.web.rooms import MARKUP, iou, largest_object, square


def cell(site, column):
    return [float(number) for number in site.decisions()[0].split(",")[column].split()]


def test_the_gallery_filters_and_keys_decide(site, page):
    open_gallery(page, site)
    assert MARKUP in page.locator(".photo b").all_inner_texts()
    assert page.locator("img[src=x]").count() == 0

    page.get_by_role("button", name="duplicate").click()
    assert page.locator(".photo b").all_inner_texts() == ["sub/twin.jpg"]
    assert page.locator(".photo .twins img").get_attribute("alt") == "a.jpg"
    page.keyboard.press("k")
    page.wait_for_selector(".photo .words .good")
    assert site.decisions() == ["sub/twin.jpg,keep,,,"]
    page.keyboard.press("z")
    page.wait_for_selector(".photo .words .bad")
    assert site.decisions() == []


def test_a_chart_is_placed_in_any_order_and_dragged_and_the_crop_is_moved(site, page, rooms):
    truth = rooms["central.jpg"].chart.centres[CORNER_PATCHES]
    open_photo(page, site, "central")
    page.keyboard.press("c")
    page.keyboard.press("n")
    for corner in truth[[2, 0, 3, 1]]:
        click(page, corner)
    page.wait_for_selector("text=Chart placed")
    assert cell(site, 2) == pytest.approx(truth.ravel(), abs=1.5)

    drag(page, truth[0], truth[0] + (3, 0))
    assert cell(site, 2)[:2] == pytest.approx(truth[0] + (3, 0), abs=1.5)

    page.keyboard.press("x")
    x, y, width, height = site.cards()["central"]["crop"]
    drag(page, (x + width, y + height), (x + width - 30, y + height - 20))
    assert cell(site, 3) == pytest.approx([x, y, width - 30, height - 20], abs=1)
    page.wait_for_selector("#verdict.good")


def test_a_grid_turns_itself_and_must_fit_a_chart_and_a_crop_is_trimmed_of_it(site, page, rooms):
    truth = rooms["a.jpg"].chart.centres[CORNER_PATCHES]
    upside_down = " ".join(f"{number:.1f}" for number in np.roll(truth, 2, axis=0).ravel())
    (site.work / "decisions.csv").write_text(f"photo,corners\na,{upside_down}\n")
    open_photo(page, site, "a")
    press(page, "c")
    page.wait_for_selector("text=Chart placed")
    first = page.locator("#marks .first").get_attribute("d").strip("M").removesuffix("h0").split(",")
    assert list(map(float, first)) == pytest.approx(truth[0], abs=1.5)

    press(page, "n")
    for corner in ((200, 20), (260, 20), (260, 55), (200, 55)):
        click(page, corner)
    assert "does not lie on a chart" in page.inner_text("#toast")
    assert site.decisions() == [f"a,{upside_down}"]

    press(page, "Escape", "x")
    x, y, width, height = site.cards()["a"]["crop"]
    drag(page, (x + width, y + height / 2), (SIZE[0], y + height / 2))
    page.wait_for_selector("#panel .note:has-text('trimmed')")
    assert site.cards()["a"]["crop"] == [x, y, width, height]


def test_switching_tool_during_a_drag_leaves_the_crop_as_it_was(site, page):
    open_photo(page, site, "a")
    press(page, "x")
    before, (x, y, _, height) = page.inner_text("#panel"), site.cards()["a"]["crop"]
    page.mouse.move(*on_screen(page, (x + 100, y + height)))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (x + 100, y)), steps=2)
    assert page.inner_text("#panel") != before
    press(page, "m")
    page.mouse.up()
    press(page, "x")
    assert (page.inner_text("#panel"), site.decisions()) == (before, [])


def test_sams_notice_shows_over_the_mask_tool_only(site, page):
    page.route("**/prepare*", lambda route: route.fulfill(json={"delay": "SAM is loading."}))
    open_photo(page, site, "a")
    drag(page, (100, 100), (300, 300))
    page.wait_for_selector("#status:has-text('SAM is loading')")
    press(page, "c")
    assert page.is_hidden("#status")


def test_captions_show_where_they_differ_and_rows_are_in_order(site, page):
    start, end = "holiday/2024/the-long-walk-by-the-river/", "-developed-for-the-archive-copy.jpg"
    lights = [
        {"caption": f"{start}IMG_{n}{end}", "picture": "data:,"} for n in (1041, 1042, 2041, 3, 4, 5, 6)
    ]
    page.route("**/a/strip*", lambda route: route.fulfill(json={"lights": lights}))
    site.propose("a.jpg", *(square(40 * n, 200, 36) for n in range(2, 13)))
    open_photo(page, site, "a")
    assert page.locator(".mask b").all_inner_texts() == [f"a_{n}.png" for n in range(1, 12)]
    page.wait_for_selector("#strip figure")
    captions = page.locator("#strip figcaption")
    assert all(
        n in text for n, text in zip(("1041", "1042", "2041"), captions.all_inner_texts(), strict=False)
    )
    assert captions.evaluate_all(
        "all => all.every(c => c.scrollWidth <= c.clientWidth && c.getBoundingClientRect().bottom"
        " <= document.getElementById('strip').getBoundingClientRect().bottom)"
    )


def test_without_the_extra_a_box_works_and_overwriting_is_asked(site, page, rooms):
    truth = largest_object(rooms["a.jpg"])
    site.masks.mkdir()
    (site.masks / "a.png").write_bytes(theirs := encode_png(corner := square(600, 10, 30)))
    open_photo(page, site, "a")
    assert "pip install '.[segment]'" in page.inner_text("#hindrance")

    page.get_by_role("button", name="Edit").click()
    drag(page, *np.reshape(prompt_for(truth).box, (2, 2)) * SIZE)
    for answer in ("Cancel", "Overwrite"):
        assert (site.masks / "a.png").read_bytes() == theirs
        page.click("#save")
        page.locator("dialog").get_by_role("button", name=answer).click()
    page.wait_for_selector("text=grabcut-assisted")
    assert iou(ccbuild.read_mask(site.masks / "a.png"), truth | corner) > 0.7


def test_with_sam_one_click_gives_the_object(site_with_sam, page, rooms):
    truth = largest_object(rooms["a.jpg"])
    page.goto(site_with_sam.url)
    page.wait_for_selector(".photo")
    page.fill("#search", "a.jpg")  # so that no other photo is prepared
    page.click(".photo")
    page.wait_for_selector("#save")
    page.mouse.click(*on_screen(page, np.multiply(prompt_for(truth).clicks[0][:2], SIZE)))
    first = page.wait_for_selector(".draft").get_attribute("d")
    page.wait_for_selector("#strip figure:nth-child(4)")
    pictures = [picture.get_attribute("src") for picture in page.locator("#strip img").all()]
    assert len(set(pictures)) == len(pictures)

    page.mouse.click(*on_screen(page, (20, 20)))
    page.wait_for_selector(f'.draft:not([d="{first}"])')
    page.keyboard.press("z")
    page.wait_for_selector(f'.draft[d="{first}"]')

    page.keyboard.press("Enter")
    page.wait_for_selector("text=model-assisted")
    assert iou(ccbuild.read_mask(site_with_sam.masks / "a_1.png"), truth) > 0.85
