"""What a user places in decisions.csv is checked against the photo."""

import numpy as np
import pytest

import ccbuild
from ccbuild.charts.chart import CORNER_PATCHES
from ccbuild.curation.analysis import place_charts
from ccbuild.images.pixels import Box
from tests.downloads import save, shot
from tests.files import lines


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [1, 2, 3, 0], [2, 3, 0, 1], [3, 2, 1, 0]])
def test_a_placed_grid_turns_itself_the_right_way_round(tmp_path, order):
    centres = ccbuild.centres_from_corners(shot(0).centres[CORNER_PATCHES][order])
    placed = place_charts(save(tmp_path / "a.png", shot(0).neutral), "ccbuild", centres, None)
    assert np.abs(placed.charts[0].centres - shot(0).centres).max() < 1


def test_a_grid_on_a_wall_is_refused(tmp_path):
    centres = ccbuild.centres_from_corners([[200, 20], [300, 20], [300, 80], [200, 80]])
    with pytest.raises(ccbuild.InputError, match="does not lie on a chart"):
        place_charts(save(tmp_path / "a.png", shot(0).neutral), "ccbuild", centres, None)


@pytest.mark.parametrize("cuts", [False, True])
def test_a_crop_that_shows_a_chart_is_trimmed(tmp_path, cuts):
    save(tmp_path / "photos/a.png", shot(0).neutral)
    (tmp_path / "work").mkdir()
    height = round(shot(0).centres[:, 1].mean()) if cuts else 360
    (tmp_path / "work/decisions.csv").write_text(f"photo,crop\na.png,0 0 480 {height}\n")
    summary = ccbuild.extract_checkers(tmp_path / "photos", tmp_path / "work", workers=1)
    crop = Box(*lines(tmp_path / "work/photos.jsonl")[0]["crop"])
    assert crop.area > 0.6 * 480 * height
    assert not any(crop.shared_with(Box(x - 5, y - 5, 10, 10)).area for x, y in shot(0).centres)
    assert "trimmed" in summary.notes[0]
