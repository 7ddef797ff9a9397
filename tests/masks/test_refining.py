import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.masks.foregrounds import Foreground
from ccbuild.masks.refining import refine
from ccbuild.samples.scenes import render_scene
from tests.benchmarks.bench_refining import grown, polygon, refined


@cache
def objects(size=(480, 360), count=4):
    scenes = [render_scene(seed, size) for seed in range(count)]
    return [(scene.photo, mask) for scene in scenes for mask in scene.masks]


def painted(mask):
    """A red object on green, with sensor noise."""
    noise = np.random.default_rng(0).integers(0, 6, (*mask.shape, 3), np.uint8)
    return np.where(mask[..., None], np.uint8([180, 60, 50]), np.uint8([70, 120, 80])) + noise


def disc(size, centre, radius):
    return cv2.circle(np.zeros(size[::-1], np.uint8), centre, radius, 255, -1)


def error_left(photo, loose, exact):
    return np.sum(refined(photo, loose) != exact) / np.sum(loose != exact)


@pytest.mark.parametrize(
    "loosen",
    [
        lambda mask: polygon(grown(mask, 4), 3),
        lambda mask: polygon(grown(mask, -2), 3),
        lambda mask: np.roll(mask, (2, 3), (0, 1)),
    ],
    ids=["outside", "inside", "shifted"],
)
def test_most_wrong_pixels_go(loosen):
    left = [error_left(photo, loosen(mask), mask) for photo, mask in objects()]
    assert np.mean(left) < 0.4
    assert max(left) < 1


@pytest.mark.parametrize(("size", "count"), [((160, 120), 4), ((480, 360), 4), ((1200, 900), 1)])
def test_an_exact_mask_stays_as_it_is(size, count):
    for photo, mask in objects(size, count):
        foreground = Foreground.of_mask("a.png", mask)
        assert refine(photo, foreground) is foreground


@pytest.mark.parametrize(("radius", "margin"), [(900, 30), (900, 3), (40, 4)])
def test_a_large_photo_is_refined_to_about_a_pixel(radius, margin):
    exact, loose = (disc((3000, 2000), (1400, 1000), each) for each in (radius, radius + margin))
    assert np.sum(refined(painted(exact), loose) != exact) < 0.5 * 2 * np.pi * radius


def test_holes_separate_parts_and_thin_legs_are_kept():
    exact = disc((400, 300), (130, 110), 80) & ~disc((400, 300), (130, 110), 30) | disc(
        (400, 300), (320, 90), 25
    )
    exact[180:280, 128:133] = 255
    found = refined(painted(exact), grown(exact, 3))
    assert np.sum(found != exact) < 0.1 * np.sum(grown(exact, 3) != exact)
    assert found[180:275, 130].all()


def test_an_object_that_the_frame_cuts_still_reaches_the_frame():
    exact = disc((400, 300), (30, 280), 120)
    found = refined(painted(exact), grown(exact, 4))
    assert found[170:, 0].all()
    assert found[-1, :140].all()
    assert np.sum(found != exact) < 0.1 * np.sum(grown(exact, 4) != exact)


@pytest.mark.parametrize("mask", [disc((200, 150), (90, 70), 40), np.full((150, 200), 255, np.uint8)])
def test_a_mask_with_no_edge_near_it_stays(mask):
    foreground = Foreground.of_mask("a.png", mask)
    assert refine(np.full((150, 200, 3), 90, np.uint8), foreground) is foreground


def test_the_record_follows_the_new_mask_and_keeps_the_rest():
    photo, exact = objects()[0]
    loose = replace(Foreground.of_mask("a.png", grown(exact, 4)), accepted=True, category="vase")
    before = photo.copy(), loose.mask.copy()
    found = refine(photo, loose)
    tight = Foreground.of_mask("a.png", found.whole_mask())
    assert (found.name, found.size, found.accepted, found.category) == ("a.png", loose.size, True, "vase")
    assert (found.box, found.share) == (tight.box, tight.share)
    assert found.share < loose.share
    assert all(map(np.array_equal, before, (photo, loose.mask)))
    assert np.array_equal(refine(photo, loose).mask, found.mask)


def test_16_bits_give_the_mask_of_8():
    photo, exact = objects()[0]
    loose = grown(exact, 4)
    apart = np.sum(refined(photo, loose) != refined(photo * np.uint16(257), loose))
    assert apart < 0.01 * np.sum(loose != exact)


@pytest.mark.filterwarnings("error")
@given(st.sampled_from([1, 2, 9, 70]), st.sampled_from([1, 3, 40, 900]), st.floats(0, 1), st.integers(0, 99))
def test_any_mask_gives_a_mask_that_is_not_empty(height, width, share, seed):
    rng = np.random.default_rng(seed)
    mask = np.uint8(rng.random((height, width)) < share) * 255
    mask[height // 2, width // 2] = 255
    found = refined(rng.integers(0, 256, (height, width, 3), np.uint8), mask)
    assert (found.shape, found.dtype) == (mask.shape, np.uint8)
    assert set(np.unique(found)) - {0} == {255}


def test_refining_does_not_import_torch():
    program = "import sys, ccbuild.masks.refining; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
