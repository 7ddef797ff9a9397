import json
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.charts.chart import GRID, Chart
from ccbuild.charts.reading import read_chart
from ccbuild.curation.lighting.foreground_light import judge_foreground
from ccbuild.curation.lighting.measures import unevenness
from ccbuild.curation.lighting.misleading import CHECKS, Cause, judge_chart, measure_chart
from ccbuild.images.pixels import linear_to_srgb, srgb_to_linear, to_float, to_uint8
from ccbuild.lights.light import STANDARD_PATCHES
from ccbuild.samples.scenes import render_scene
from tests.benchmarks.bench_misleading import starter_photos, verdict
from tests.curation import spoiling


@cache
def room(seed):
    return render_scene(seed, (400, 300))


def rooms():
    return [(room(seed).photo, room(seed).chart.centres) for seed in range(10)]


def exposed(photo, gain):
    return to_uint8(linear_to_srgb(srgb_to_linear(to_float(photo)) * np.float32(gain)))


def painted(photo, centres, patches, colour):
    photo, half = photo.copy(), 0.45 * np.linalg.norm(centres[1] - centres[0])
    for centre in centres[patches]:
        cv2.rectangle(
            photo, np.rint(centre - half).astype(int), np.rint(centre + half).astype(int), colour, -1
        )
    return photo


@pytest.mark.parametrize("gain", [1, 0.15, (1.1, 0.7, 0.2), (0.3, 0.7, 1.1), (0.4, 1, 0.45)])
def test_neither_a_cast_nor_a_dark_exposure_of_the_whole_photo_is_a_fault(gain):
    assert not any(verdict(exposed(photo, gain), centres).misleading for photo, centres in rooms())


@pytest.mark.parametrize(
    ("spoil", "cause", "caught"),
    [
        (spoiling.shadow, Cause.SHADOW, 9),
        (spoiling.partial_shadow, Cause.UNEVEN, 9),
        (spoiling.gradient, Cause.UNEVEN, 8),
        (spoiling.glare, Cause.GLARE, 8),
        (spoiling.pool, Cause.POOL, 6),
        (spoiling.other_lamp, Cause.OTHER_LIGHT, 6),
    ],
)
def test_spoilt_charts_in_rendered_rooms_are_caught_and_named(spoil, cause, caught):
    rng = np.random.default_rng(0)
    verdicts = [verdict(spoil(photo, centres, rng), centres) for photo, centres in rooms()]
    causes = [each.cause for each in verdicts if each.misleading]
    assert len(causes) >= caught
    assert max(Cause, key=causes.count) == cause


def test_a_mostly_clipped_chart_misleads():
    photo, centres = rooms()[0]
    found = verdict(exposed(photo, 8), centres)
    assert (found.misleading, found.cause) == (True, Cause.CLIPPED)


@pytest.mark.parametrize("patches", [[7, 8, 13, 14], [0, 1, 2, 3], [2, 9, 12, 23]])
@pytest.mark.parametrize("level", [235, 255])
def test_glare_over_four_patches_misleads(patches, level):
    photo, centres = rooms()[0]
    found = verdict(painted(photo, centres, patches, [level] * 3), centres)
    assert (found.misleading, found.cause) == (True, Cause.GLARE)


@pytest.mark.parametrize("patch", [0, 11, 18, 23])
def test_a_finger_on_one_patch_is_no_fault(patch):
    photo, centres = rooms()[0]
    assert not verdict(painted(photo, centres, [patch], (150, 95, 75)), centres).misleading


@given(st.floats(0, 1.5), st.sampled_from([2, 3, 4]), st.tuples(*[st.floats(0.4, 1)] * 3))
def test_unevenness_reads_the_depth_of_a_shadow_edge_under_any_cast(stops, column, cast):
    linear = srgb_to_linear(STANDARD_PATCHES) * cast * 2 ** (-stops * (GRID[:, :1] >= column))
    chart = Chart(GRID, linear_to_srgb(linear), np.ones(24, bool), GRID, 1)
    assert unevenness(chart) == pytest.approx(stops, abs=0.15 + 0.3 * stops)


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("shape", [(60, 80), (60, 9000), (3000, 20)])
def test_figures_of_a_blank_picture_are_plain_numbers(level, shape):
    photo = np.full((*shape, 3), level, np.uint8)
    figures = measure_chart(photo, read_chart(photo, GRID * 12 + 6))
    assert json.loads(json.dumps(figures, allow_nan=False)).keys() == CHECKS.keys()


def test_a_kept_photo_reports_its_closest_call():
    found = judge_chart(dict.fromkeys(CHECKS, 0) | {"unevenness": 0.63, "pool": 1.5})
    assert (found.misleading, found.cause, found.severity) == (False, Cause.UNEVEN, 0.9)
    assert found.sentence == "The light varies by 0.63 stops across the chart; the limit is 0.70 stops."


@pytest.mark.parametrize(
    ("gain", "cause"), [(1, None), (0.1, Cause.SHADOW), (10, Cause.POOL), ((2, 0.8, 0.1), Cause.OTHER_LIGHT)]
)
def test_a_foreground_in_other_light_is_flagged(gain, cause):
    causes = []
    for scene in map(room, range(10)):
        around = cv2.dilate(scene.masks[0], np.ones((31, 31)))[..., None] > 0
        photo = np.where(around, exposed(scene.photo, gain), scene.photo)
        found = judge_foreground(photo, scene.masks[0], scene.chart.colours)
        causes.append(found.cause if found.misleading else None)
    assert causes.count(cause) >= (8 if cause else 10)


@pytest.mark.parametrize("mask", [0, 255])
def test_a_foreground_with_nothing_to_compare_with_is_not_flagged(mask):
    scene = room(0)
    assert not judge_foreground(
        scene.photo, np.full((300, 400), mask, np.uint8), scene.chart.colours
    ).misleading


def test_unusable_patches_do_not_blind_the_foreground_check():
    scene, colours = room(0), room(0).chart.colours.copy()
    colours[18:] = np.nan
    assert not judge_foreground(scene.photo, scene.masks[0], colours).misleading
    assert judge_foreground(exposed(scene.photo, 0.02), scene.masks[0], colours).cause == Cause.SHADOW


@pytest.mark.usefixtures("shared")
def test_real_photos_are_kept_and_shadows_over_their_charts_are_caught():
    photos, rng = starter_photos(), np.random.default_rng(0)
    assert np.mean([verdict(photo, centres).misleading for photo, centres in photos]) <= 0.1
    shaded = [verdict(spoiling.shadow(photo, centres, rng), centres) for photo, centres in photos * 2]
    assert np.mean([each.misleading for each in shaded]) >= 0.9
