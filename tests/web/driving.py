"""Drive the page as a person would. Each move waits until the page has done what it was asked."""

SIZE = (640, 480)
TO_SCREEN = """([x, y]) => {
  const point = new DOMPoint(x, y).matrixTransform(document.getElementById("stage").getScreenCTM());
  return [point.x, point.y];
}"""
UNTIL_IDLE = """async () => {
  const { journal } = await import("/static/history.js");
  do await new Promise((resolve) => setTimeout(resolve, 5));
  while (journal.queued);
}"""


def settle(page):
    page.evaluate(UNTIL_IDLE)


def on_screen(page, point):
    return page.evaluate(TO_SCREEN, [float(value) for value in point])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def click(page, point):
    page.mouse.click(*on_screen(page, point))
    settle(page)


def drag(page, start, end):
    page.mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=2)
    page.mouse.up()
    settle(page)


def save(page):
    page.keyboard.press("Enter")
    page.wait_for_selector("#save:disabled")
    settle(page)


def open_gallery(page, site, query=""):
    page.goto(site.url + query)
    page.wait_for_selector(".photo")


def open_photo(page, site, photo_id):
    """Wait for the outlines of its masks too."""
    page.goto(f"{site.url}#{photo_id}")
    page.wait_for_selector("#save")
    if page.locator(".mask").count():
        page.wait_for_selector("#marks .saved")


def names(page):
    return sorted(page.locator(".photo b").all_inner_texts())


def chip(page, name):
    return page.locator(f"[id='filter-{name}']")
