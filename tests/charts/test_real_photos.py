import cv2

from ccbuild.charts.finding import find_charts_in_file
from tests.charts.labelled import labelled_photos, tally


def test_every_labelled_chart_is_found_and_nothing_else(shared):
    photos = labelled_photos(shared)
    found = [[chart.centres for chart in find_charts_in_file(path)[0]] for path in photos]
    assert tally(found, photos.values()) == {"right": 103, "rightly none": 17}
    assert sum(map(len, found)) == sum(map(len, photos.values()))


def test_every_starter_photo_has_one_mostly_usable_chart(shared):
    for path in (shared / "starter" / "photos").iterdir():
        (chart,), _ = find_charts_in_file(path)
        assert chart.usable.sum() >= 18, path


def test_outline_holds_the_other_half_of_an_open_passport(shared):
    (chart,), _ = find_charts_in_file(shared / "charts/photos/lighttransport/referenceStrobo.png")
    for far_patch in [(178, 6), (416, 13)]:  # the outer corners of its last row, read off the picture
        assert cv2.pointPolygonTest(chart.outline.astype("f"), far_patch, False) > 0
