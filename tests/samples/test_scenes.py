import cv2
import numpy as np
import pytest

from ccbuild.samples.scenes import render_scene
from ccbuild.samples.shading import HARD, SOFT, Beam

SMALL = (320, 240)


def centre_of(weights):
    moments = cv2.moments(weights)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


@pytest.mark.parametrize(("seed", "size"), [(0, (640, 480)), (1, (480, 640)), (2, (801, 403))])
def test_the_photo_shows_the_true_colours_at_the_true_centres(seed, size):
    scene = render_scene(seed, size)
    seen = [cv2.getRectSubPix(scene.photo, (5, 5), tuple(xy)).mean(axis=(0, 1)) for xy in scene.chart.centres]
    assert scene.photo.shape == (size[1], size[0], 3)
    np.testing.assert_allclose(seen, scene.chart.colours * 255, atol=1.5)


@pytest.mark.parametrize("seed", range(12))
def test_masks_survive_either_crop_that_removes_the_chart(seed):
    scene = render_scene(seed, SMALL)
    (left, top), (right, _) = scene.chart.outline.min(axis=0), scene.chart.outline.max(axis=0)
    assert (scene.chart.outline > 0).all()
    assert (scene.chart.outline < SMALL).all()
    assert len(scene.masks) in (1, 2)
    for mask in scene.masks:
        assert set(np.unique(mask)) == {0, 255}
        assert np.mean(mask > 0) > 0.015
        assert not mask[int(top) :].any()
        assert not mask[:, int(left) : int(right)].any()


def test_the_chart_can_be_central_or_absent():
    central = render_scene(3, SMALL, chart="central")
    np.testing.assert_allclose(central.chart.centres.mean(axis=0) / SMALL, 0.5, atol=0.06)
    assert render_scene(3, SMALL, chart=None).chart is None


def test_a_seed_fixes_the_picture_and_the_lamp_leaves_the_layout_alone():
    first, again, tungsten = render_scene(4, SMALL), render_scene(4, SMALL), render_scene(4, SMALL, lamp="A")
    np.testing.assert_array_equal(first.photo, again.photo)
    np.testing.assert_array_equal(first.masks, tungsten.masks)
    assert tungsten.capture.lamp == "A"


@pytest.mark.parametrize(("azimuth", "side"), [(90, -1), (-90, 1)])
def test_a_shadow_falls_away_from_the_lamp(azimuth, side):
    scene = render_scene(5, SMALL, chart=None, beam=Beam(azimuth))
    offset = centre_of(scene.mask_shadows[0]) - centre_of(scene.masks[0])
    assert offset[0] * side > 10


def test_a_wide_lamp_gives_a_wide_penumbra():
    hard, soft = (render_scene(5, SMALL, beam=Beam(70, softness=width)).shadow for width in (HARD, SOFT))
    assert np.sum((soft > 0.1) & (soft < 0.9)) > 3 * np.sum((hard > 0.1) & (hard < 0.9))
