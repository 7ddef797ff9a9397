"""The page in a real browser, driven as a person would."""

import json

import numpy as np
import pytest

import ccbuild
from ccbuild.charts.chart import CORNER_PATCHES
from ccbuild.images.png import encode_png
from ccbuild.masks.prompts import prompt_for
from tests.web.rooms import MARKUP, iou, largest_object

SIZE = (640, 480)
TO_SCREEN = """([x, y]) => {
  const point = new DOMPoint(x, y).matrixTransform(document.getElementById("stage").getScreenCTM());
  return [point.x, point.y];
}"""


def on_screen(page, point):
    return page.evaluate(TO_SCREEN, [float(value) for value in point])


def drag(page, start, end):
    page.mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=2)
    page.mouse.up()


def open_photo(page, site, photo_id):
    page.goto(f"{site.url}#{photo_id}")
    page.wait_for_selector("#save")


def answered(page, action):
    return page.expect_response(lambda response: response.url.endswith(f"/{action}"))


def cell(site, column):
    return [float(number) for number in site.decisions()[0].split(",")[column].split()]


def test_the_gallery_filters_and_keys_decide(site, page):
    page.goto(site.url)
    page.wait_for_selector(".photo")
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


def test_five_thousand_photos_draw_only_those_in_view(site, page):
    gallery = site.request("/api/photos")[1]
    first = gallery["photos"][0]
    gallery["photos"] = [first | {"id": f"p{n}", "name": f"{n}.jpg", "scene": n} for n in range(5000)]
    page.route("**/api/photos", lambda route: route.fulfill(body=json.dumps(gallery)))
    page.goto(site.url)
    page.wait_for_selector(".photo")
    page.keyboard.press("End")
    assert page.locator(".photo[aria-current=true] b").inner_text() == "4999.jpg"
    assert page.locator(".photo").count() < 30


def test_a_chart_is_placed_in_any_order_and_dragged_and_the_crop_is_moved(site, page, rooms):
    truth = rooms["central.jpg"].chart.centres[CORNER_PATCHES]
    open_photo(page, site, "central")
    page.keyboard.press("c")
    page.keyboard.press("n")
    for corner in truth[[2, 0, 3, 1]]:
        page.mouse.click(*on_screen(page, corner))
    page.wait_for_selector("text=Chart placed")
    assert cell(site, 2) == pytest.approx(truth.ravel(), abs=1.5)

    with answered(page, "decide"):
        drag(page, truth[0], truth[0] + (4, 0))
    assert cell(site, 2)[:2] == pytest.approx(truth[0] + (4, 0), abs=1.5)

    page.keyboard.press("x")
    x, y, width, height = site.photo("central", "details")[1]["card"]["crop"]
    with answered(page, "decide"):
        drag(page, (x + width, y + height), (x + width - 30, y + height - 20))
    assert cell(site, 3) == pytest.approx([x, y, width - 30, height - 20], abs=1)
    page.wait_for_selector("#verdict.good")


def test_without_the_extra_a_box_works_and_overwriting_is_asked(site, page, rooms):
    truth = largest_object(rooms["a.jpg"])
    site.masks.mkdir()
    (site.masks / "a.png").write_bytes(theirs := encode_png(truth))
    open_photo(page, site, "a")
    assert "pip install '.[segment]'" in page.inner_text("#hindrance")

    page.get_by_role("button", name="Edit").click()
    drag(page, *np.reshape(prompt_for(truth).box, (2, 2)) * SIZE)
    for answer in ("Cancel", "Overwrite"):
        assert (site.masks / "a.png").read_bytes() == theirs
        page.click("#save")
        page.locator("dialog").get_by_role("button", name=answer).click()
    page.wait_for_selector("text=grabcut-assisted")
    assert iou(ccbuild.read_mask(site.masks / "a.png"), truth) > 0.7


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
