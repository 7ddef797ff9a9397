import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from ccbuild import InputError, Light, relight
from ccbuild.images.pixels import white_level
from ccbuild.lights import relighting as cpu
from ccbuild.lights.relighting import relight_each
from tests.lights.cameras import COOL, PLAIN, WARM, random_picture


def patchy_mask(shape, seed=0):
    """Return a uint8 mask of empty, solid and soft stretches of many lengths."""
    rng = np.random.default_rng(seed)
    count = shape[0] * shape[1]
    lengths = rng.choice([1, 7, 40, 700], count)[: count // 20 + 2]
    return np.resize(np.repeat(rng.choice(np.uint8([0, 0, 255, 255, 90]), len(lengths)), lengths), shape)


@pytest.fixture
def threaded(monkeypatch):
    """Cut even small pictures into many bands, on three threads."""
    monkeypatch.setattr(cpu, "BAND_PIXELS", 500)
    monkeypatch.setattr(cpu, "available_threads", lambda: 3)


@pytest.mark.parametrize(
    ("method", "dtype", "tolerance"),
    [
        ("paper", np.uint8, 0.51 / 255),
        ("default", np.uint8, 0.51 / 255),
        ("default", np.uint16, 1e-4),
        ("default", np.float16, 5e-4),
        ("default", np.float32, 1e-4),
        ("default", np.float64, 1e-5),
    ],
)
def test_the_kernel_follows_the_plain_formula(method, dtype, tolerance):
    picture, mask = random_picture((7, 1100), dtype), patchy_mask((7, 1100))
    before, weight = picture.astype(float) / white_level(picture), mask[..., None] / 255
    expected = weight * PLAIN[method](before, WARM, COOL) + (1 - weight) * before
    relit = relight(picture, WARM, COOL, mask, method)
    assert relit.dtype == dtype
    assert_allclose(relit / white_level(picture), expected, atol=tolerance, rtol=0)


@given(st.integers(0, 4), st.integers(0, 70) | st.integers(500, 1100), st.integers(0, 99))
def test_a_mask_only_chooses_between_the_picture_and_its_relit_self(height, width, seed):
    picture, mask = random_picture((height, width), seed=seed), patchy_mask((height, width), seed) > 0
    expected = np.where(mask[..., None], relight(picture, WARM, COOL), picture)
    assert_array_equal(relight(picture, WARM, COOL, mask), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_background_comes_back_bit_for_bit(dtype):
    picture, mask = random_picture((4, 64), dtype), np.zeros((4, 64), bool)
    picture[1, 1:5] = np.array([np.nan, np.inf, -0.0, 7])[:, None]
    mask[:, ::8] = True
    assert relight(picture, WARM, COOL, mask)[~mask].tobytes() == picture[~mask].tobytes()


@pytest.mark.parametrize(
    ("dtype", "full"),
    [
        (np.uint8, 1),
        (np.uint8, 255),
        (np.uint16, 1),
        (np.uint16, 65535),
        (int, 255),
        (np.float32, 1),
        (float, 255),
    ],
)
def test_every_kind_of_mask_means_the_same(dtype, full):
    picture, mask = random_picture((5, 90)), patchy_mask((5, 90), 3) > 0
    written = mask.astype(dtype)[..., None] * dtype(full)
    assert_array_equal(relight(picture, WARM, COOL, written), relight(picture, WARM, COOL, mask))


def test_a_one_bit_mask_from_pillow_is_solid():
    picture, mask = random_picture((2, 40)), np.asarray(Image.new("L", (40, 2), 255).convert("1"))
    assert_array_equal(relight(picture, WARM, COOL, mask), relight(picture, WARM, COOL))


def test_a_resampled_mask_may_overshoot():
    picture, mask = random_picture((1, 3)), np.float32([[-0.1, 0.5, 1.1]])
    assert_array_equal(relight(picture, WARM, COOL, mask), relight(picture, WARM, COOL, mask.clip(0, 1)))


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[3:30, 5:61],
        lambda a: a[::-1, ::2],
        lambda a: a[::3, -1:],
        lambda a: a.swapaxes(0, 1),
        lambda a: np.broadcast_to(a[:1], a.shape),
    ],
    ids=["crop", "flipped and thinned", "column", "transposed", "repeated row"],
)
def test_views_and_read_only_arrays_give_the_same_pixels(view):
    picture, mask = random_picture((40, 70)), patchy_mask((40, 70), 1)
    expected = relight(view(picture).copy(), WARM, COOL, view(mask).copy())
    picture.setflags(write=False)
    assert_array_equal(relight(view(picture), WARM, COOL, view(mask)), expected)


def test_threads_change_nothing(request):
    picture, mask = random_picture((50, 130)), patchy_mask((50, 130))
    expected = relight(picture, WARM, COOL, mask)
    request.getfixturevalue("threaded")
    with ThreadPoolExecutor(4) as pool:
        for relit in pool.map(lambda _: relight(picture, WARM, COOL, mask), range(8)):
            assert_array_equal(relit, expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.usefixtures("threaded")
def test_a_forked_worker_can_relight_on_threads():
    arguments = random_picture((50, 130)), WARM, COOL
    expected = relight(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(relight, arguments).get(timeout=60), expected)


@pytest.mark.parametrize("kept_bytes", [0, cpu.KEPT_BYTES])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16])
@pytest.mark.usefixtures("threaded")
def test_relight_each_gives_what_relight_gives(monkeypatch, kept_bytes, dtype):
    monkeypatch.setattr(cpu, "KEPT_BYTES", kept_bytes)
    picture, mask = random_picture((30, 601), dtype), patchy_mask((30, 601))
    targets = [COOL, Light.standard(), WARM.exposed(-1)]
    for relit, target in zip(relight_each(picture, WARM, targets, mask), targets, strict=True):
        assert_array_equal(relit, relight(picture, WARM, target, mask))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": np.zeros((4, 5), np.uint8)}, "RGB array"),
        ({"image": np.zeros((4, 5, 3), int)}, "uint8, uint16 or float"),
        ({"mask": np.ones((5, 4))}, r"\(4, 5\), not \(5, 4\)"),
        ({"mask": np.full((4, 5), np.nan)}, "NaN"),
        ({"mask": np.full((4, 5), "x")}, "booleans or numbers"),
        ({"method": "best"}, "default, paper"),
        ({"target": COOL.patches}, "Light.from_patches"),
    ],
)
def test_wrong_arguments_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        relight(**{"image": random_picture((4, 5)), "source": WARM, "target": COOL} | change)
