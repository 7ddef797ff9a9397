from itertools import chain, combinations

import cv2
import numpy as np
import pytest

from ccbuild.composites.swaps.checks import MAX_SHADOW, judge_swap
from ccbuild.composites.swaps.crops import crop_object, frame
from ccbuild.composites.swaps.shadows import stray_shadow
from ccbuild.images.reading import read_photo
from ccbuild.masks.pictures import read_mask
from tests.composites.shadow_cases import count_verdicts, room_case, table_case

Y, X = np.mgrid[:240, :320]
DISC = np.hypot(X - 160, Y - 120) < 40


def disc_under(light):
    albedo = np.where(DISC[..., None], (0.6, 0.3, 0.2), 0.5)
    return (255 * (albedo * np.atleast_3d(light)) ** (1 / 2.2)).astype(np.uint8)


def length(
    first,
    second,
):
    framing = frame(DISC * np.uint8(255))
    return stray_shadow(*(crop_object(shot, framing, (0, 0)) for shot in (first, second)), framing)


def shade(where):
    return np.where(where, 0.35, 1)


def cast(towards):
    return (np.hypot((X - 160 - 50 * towards) / 1.5, Y - 130) < 32) & ~DISC


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(shade(cast(1)), shade(cast(-1)), id="cast shadow on the other side"),
        pytest.param(1, shade(cast(1)), id="cast shadow in one shot"),
        pytest.param(1, shade(X + Y > 280), id="edge across the border"),
        pytest.param(1, shade((X > 160) & DISC), id="edge on the object alone"),
    ],
)
def test_a_stray_shadow_is_found_in_either_order(first, second):
    a, b = disc_under(first), disc_under(second)
    assert length(a, b) > MAX_SHADOW
    assert length(b, a) == pytest.approx(length(a, b), rel=0.05)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(shade(cast(1)), shade(cast(1))[..., None] * (1, 0.5, 0.15), id="warmer, same shadow"),
        pytest.param(shade(X > 170), shade(X > 170) * 0.2, id="darker, same edge across the border"),
        pytest.param(0.4 + X / 600, 1 - X / 600, id="soft shading"),
        pytest.param(1, shade(X < 60), id="far shadow"),
    ],
)
def test_a_change_that_contradicts_nothing_passes(first, second):
    assert length(disc_under(first), disc_under(second)) == 0


def test_a_shadow_that_overexposure_hides_is_not_stray():
    shot = disc_under(np.where(cast(1), 0.55, 1))
    assert length(shot, cv2.convertScaleAbs(shot, alpha=1.9)) == 0


def test_precision_and_recall_on_rendered_scenes():
    cases = chain(map(room_case, range(4000, 4012)), map(table_case, range(4000, 4025)))
    (_, false), (missed, found) = sum(map(count_verdicts, cases))
    assert found / (found + false) >= 0.9
    assert found / (found + missed) >= 0.9


def vidit_verdicts(shared, scene):
    framing = frame(read_mask(shared / f"multilight/vidit_masks/{scene}_1.png"))
    shots = sorted((shared / "multilight/vidit" / scene).iterdir())
    crops = [crop_object(read_photo(path), framing, (0, 0)) for path in shots]
    return {
        (a, b): judge_swap("", crops[a], crops[b], framing) for a, b in combinations(range(len(shots)), 2)
    }


@pytest.mark.parametrize("scene", ["B_illuminants", "barrels", "bridge", "rocks", "roof"])
def test_vidits_temperatures_all_pass(shared, scene):
    assert not any(vidit_verdicts(shared, scene).values())


@pytest.mark.parametrize("scene", ["A_directions", "B_directions"])
def test_vidits_opposite_directions_never_pass(shared, scene):
    verdicts = vidit_verdicts(shared, scene)
    assert all(verdicts[a, a + 4] for a in range(4))
