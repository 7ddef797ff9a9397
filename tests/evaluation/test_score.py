import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import metrics

import ccbuild
from ccbuild.errors import InputError
from ccbuild.evaluation.metrics import DOVENET, IIH_COMPOSITES, ISSAM, PCTNET, measure
from ccbuild.evaluation.scoreboard import interval, resampled_means
from ccbuild_cli.main import main

RENDERED = Path(__file__).parents[1] / "fixtures/format-1/dataset/HChecker"


def write_flat(root, masks, errors, subset="Flat"):
    """Write lossless grey pairs whose foregrounds are off by the given levels."""
    folder = root / subset
    for part in ("composite_images", "masks", "real_images"):
        (folder / part).mkdir(parents=True)
    for number, (mask, error) in enumerate(zip(masks, errors, strict=True)):
        real = np.full((*mask.shape, 3), 100, np.uint8)
        cv2.imwrite(str(folder / f"real_images/{number}.png"), real)
        cv2.imwrite(str(folder / f"masks/{number}_1.png"), mask * 255)
        cv2.imwrite(str(folder / f"composite_images/{number}_1_1.png"), real + error * mask[..., None])
    (folder / f"{subset}_test.txt").write_text("".join(f"{n}_1_1.png\n" for n in range(len(masks))))
    return root


def stripe(rows, side=100):
    mask = np.zeros((side, side), np.uint8)
    mask[:rows] = 1
    return mask


@given(st.integers(0, 2**32 - 1), st.integers(12, 300), st.integers(12, 300))
def test_metrics_equal_scikit_images(seed, height, width):
    random = np.random.default_rng(seed)
    real = random.integers(0, 256, (height, width, 3), np.uint8)
    (top, bottom), (left, right) = (
        np.sort(random.choice(side + 1, 2, replace=False)) for side in (height, width)
    )
    result = real.copy()
    result[top:bottom, left:right, random.integers(3)] ^= 37
    inside = random.random((height, width)) < 0.3

    # scikit-image leaves out a border of 5 pixels, so given that border in zeros it scores the whole picture.
    padded = [np.pad(picture, ((5, 5), (5, 5), (0, 0))) for picture in (result, real)]
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False, "full": True}
    ssim, similarity = metrics.structural_similarity(*padded, **options)
    expected = (
        metrics.mean_squared_error(result, real),
        metrics.mean_squared_error(result[inside], real[inside]),
        metrics.peak_signal_noise_ratio(real, result),
        ssim,
        similarity[5:-5, 5:-5][inside].mean(),
    )
    assert measure(result, real, inside.astype(np.float32)) == pytest.approx(expected, rel=1e-9)


def test_metrics_equal_the_iih_authors():
    y, x, c = np.ogrid[:256, :256, :3]
    mask = ((y >= 61) & (y < 170) & (x >= 35) & (x < 141)).astype(np.float32)
    real = 0.5 + 0.4 * np.sin(0.05 * (c + 1) * x + 0.03 * y + c)
    a, b = (np.floor(255 * p).astype(np.uint8) for p in (real * (1 - 0.3 * mask.astype(float)), real))
    assert measure(a, b, mask[..., 0], IIH_COMPOSITES) == pytest.approx(
        (345.12, 1957.5, 22.751, 0.9583, 0.8235), 1e-4
    )
    assert measure(a, b, mask[..., 0])[3:] == pytest.approx((0.9682, 0.8641), 1e-4)


@given(st.integers(0, 2**32 - 1), st.integers(12, 200), st.integers(12, 200))
def test_the_pctnet_preset_leaves_out_the_background_and_the_border(seed, height, width):
    random = np.random.default_rng(seed)
    result, real = random.integers(0, 256, (2, height, width, 3), np.uint8)
    soft = cv2.resize(random.uniform(-1, 2, (4, 4)).astype(np.float32), (width, height)).clip(0, 1)
    weights, error = soft[..., None].astype(float), result.astype(float) - real
    mse = np.mean(weights * error**2)
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
    ssim = metrics.structural_similarity(real + weights * error, real.astype(float), **options)
    expected = mse, mse / weights.mean(), 10 * np.log10(255**2 / mse), ssim
    assert measure(result, real, soft, PCTNET)[:4] == pytest.approx(expected, rel=1e-6)


def test_each_script_has_its_own_peak():
    real = np.full((20, 20, 3), 100, np.uint8)
    result = real.copy()
    result[:5] = 120  # an MSE of 100
    assert measure(result, real, stripe(5, 20), DOVENET).psnr == pytest.approx(10 * np.log10(20**2 / 100))
    assert measure(result, real, stripe(5, 20), ISSAM).psnr == pytest.approx(20)
    assert measure(real, real, stripe(5, 20)) == (0, 0, 100, 1, 1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"size": "full"}, {"fmse": 1607.58}),
        ({}, {"mse": 1061.78, "fmse": 1591.47, "ssim": 0.8833, "fssim": 0.8441}),
        ({"preset": "iih"}, {"fmse": 1591.47, "ssim": 0.8434, "fssim": 0.8026}),
        ({"preset": "issam"}, {"mse": 1070.25, "fmse": 1604.98, "psnr": 17.84}),
    ],
)
def test_the_hadobe5k_triple(shared, options, expected):
    scores = ccbuild.score(shared / "iharmony4", **options).scores
    assert {name: round(scores[name], 4 if "ssim" in name else 2) for name in expected} == expected


def test_hand_computed_errors_by_foreground_share(tmp_path):
    dataset = write_flat(tmp_path, [stripe(2), stripe(10), stripe(40)], [10, 20, 30])
    result = CliRunner().invoke(main, ["score", str(dataset), "--size", "full", "--json"])
    scores = json.loads(result.stdout)
    shares = {name: (g["pairs"], g["composite"]["fmse"]) for name, g in scores["foreground_shares"].items()}
    assert shares == {"0-5%": (1, 100), "5-15%": (1, 400), "15-100%": (1, 900)}
    assert scores["mse"] == pytest.approx((2 + 40 + 360) / 3)
    assert scores["psnr"] == pytest.approx(np.mean(10 * np.log10(255**2 / np.array([2, 40, 360]))))
    table = CliRunner().invoke(main, ["score", str(dataset)]).stdout
    assert all(fact in table for fact in ("per-image means", "256 x 256", "bicubic", "0-255"))


@pytest.mark.parametrize("preset", ["standard", "issam"])
@pytest.mark.parametrize("rows", [1, 7])
def test_a_thin_mask_keeps_its_fmse_through_resizing(preset, rows, tmp_path):
    dataset = write_flat(tmp_path / "set", [stripe(rows, 1000)], [10])
    (tmp_path / "out").mkdir()
    cv2.imwrite(str(tmp_path / "out/0_1_1.png"), np.full((256, 256, 3), 110, np.uint8))
    assert ccbuild.score(dataset, tmp_path / "out", preset=preset).scores["fmse"] == pytest.approx(100)


def test_predictions_are_found_by_subset_and_none_may_be_missing(tmp_path):
    dataset = write_flat(write_flat(tmp_path / "set", [stripe(9)], [10], "A"), [stripe(9)], [20], "B")
    shutil.copytree(dataset / "A/composite_images", tmp_path / "out/A")
    with pytest.raises(InputError, match=r"1 of 2 predictions are missing: B/0_1_1\.png"):
        ccbuild.score(dataset, tmp_path / "out")

    shutil.copytree(dataset / "B/composite_images", tmp_path / "out/B")
    shutil.copy(dataset / "B/real_images/0.png", tmp_path / "out/B/0_1_1_harmonized.png")
    subsets = ccbuild.score(dataset, tmp_path / "out", size="full").scores["subsets"]
    assert {name: scores["model"]["fmse"] for name, scores in subsets.items()} == {"A": 100, "B": 0}

    cv2.imwrite(str(tmp_path / "out/A/0_1_1.png"), np.zeros((8, 9, 3), np.uint8))
    with pytest.raises(InputError, match=r"is 9x8, but .* 100x100"):
        ccbuild.score(dataset, tmp_path / "out", size="full")


def test_the_iih_preset_does_to_results_what_its_test_script_does(tmp_path):
    def as_saved(source, name):
        Image.open(source).resize((256, 256), Image.Resampling.BILINEAR).save(tmp_path / name, quality=100)
        return np.array(Image.open(tmp_path / name))

    errors = [
        metrics.mean_squared_error(
            as_saved(pair.composite, f"{pair.composite.stem}_harmonized.jpg"),
            as_saved(pair.real, f"{pair.composite.stem}_real.jpg"),
        )
        for pair in (row.pair for row in ccbuild.score(RENDERED).rows)
    ]
    for predictions in (tmp_path, RENDERED / "composite_images", lambda composite, mask: composite):
        scores = ccbuild.score(RENDERED, predictions=predictions, preset="iih", baseline="composite").scores
        assert scores["mse"] == pytest.approx(np.mean(errors))
        assert scores["composite"] == ccbuild.score(RENDERED, preset="iih").scores["composite"]


@pytest.fixture
def compared(tmp_path):
    """Twenty scenes that differ greatly, on each of which the fMSE of b/out is that of a/out less 2e - 1."""
    errors = np.arange(11, 51, 2)
    dataset = write_flat(tmp_path / "set", [stripe(9, 20)] * 20, errors.tolist())
    for name, gain in (("a", 0), ("b", 1)):
        write_flat(tmp_path / name, [stripe(9, 20)] * 20, (errors - 10 - gain).tolist(), "out")
    return dataset, tmp_path / "a/out", tmp_path / "b/out"


def test_differences_are_paired(compared):
    scores = ccbuild.score(compared[0], compared[1:], size="full").scores
    assert (scores["methods"], scores["baseline"]) == (["composite", "a/out", "b/out"], "a/out")
    gaps = 1 - 2 * np.arange(1, 41, 2)
    difference = scores["differences"]["b/out"]["fmse"]
    assert difference["mean"] == pytest.approx(gaps.mean())
    margin = 1.96 * gaps.std() / np.sqrt(20)
    assert difference["interval"] == pytest.approx((gaps.mean() - margin, gaps.mean() + margin), abs=1.5)
    assert np.ptp(scores["intervals"]["b/out"]["fmse"]) > 10 * 2 * margin


def test_a_function_scores_as_its_saved_results_do(compared):
    calls = []

    def darken(composite, mask):
        calls.append(set(np.unique(mask)))
        composite[mask > 0] -= 10  # in place, which the next function must not see
        return composite

    methods = {"files": compared[1], "darken": darken, "floats": lambda composite, mask: composite / 255}
    scores = ccbuild.score(compared[0], methods, size=20).scores
    assert scores["darken"] == scores["files"] != scores["composite"] == scores["floats"]
    assert calls == [{0, 255}] * 20
    assert ccbuild.score(compared[0], darken, size="full").scores["model"] == scores["files"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictions": lambda composite, mask: composite * 1.0}, r"model for Flat/0_1_1\.png.*on 0-1"),
        ({"predictions": lambda composite, mask: composite * np.nan}, "NaN"),
        ({"predictions": lambda composite, mask: composite[1:]}, "shape"),
        ({"predictions": lambda composite, mask: None}, "not NoneType"),
        ({"predictions": [1]}, "folders or functions"),
        ({"predictions": ["a", "b"], "names": ["x"]}, "2 methods but 1 names"),
        ({"predictions": {"x": "a", "X": "b"}}, "used twice"),
        ({"predictions": {"pairs": "a"}}, "reserved"),
        ({"predictions": ["a", "b"], "baseline": "c"}, "Choose from: composite, a, b"),
    ],
)
def test_unusable_methods_are_explained(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        ccbuild.score(write_flat(tmp_path, [stripe(9)], [10]), **options)


def test_each_format_holds_the_figures_and_keeps_names_as_text(compared):
    def printed(form):
        names = ["--name", "=a|b", "--name", "x_1 & 5%"]
        arguments = ["score", *map(str, compared), "--size", "full", *names, "--format", form]
        return CliRunner().invoke(main, arguments, catch_exceptions=False).stdout

    assert "x_1 & 5%" in printed("text")
    assert r"|  | =a\|b |  | 239.85 | 533.00 |" in printed("markdown")
    assert r" & x\_1 \& 5\% &  & \textbf{222.30} & \textbf{494.00} &" in printed("latex")
    first, second = list(csv.DictReader(io.StringIO(printed("csv"))))[1:3]
    assert (first["method"], float(second["fmse_difference"])) == ("'=a|b", -39)


def test_a_subset_that_the_roots_lists_lack_is_named(tmp_path):
    dataset = write_flat(write_flat(tmp_path, [stripe(9)], [10], "A"), [stripe(9)], [20], "B")
    (dataset / "IHD_test.txt").write_text("A/composite_images/0_1_1.png\n")
    assert "The subset B is left out" in CliRunner().invoke(main, ["score", str(dataset)]).stderr
    assert ccbuild.score(dataset, subsets=["A", "B"]).notes == []


def test_intervals_follow_the_scenes_and_not_the_pairs():
    scene_means = np.random.default_rng(0).normal(size=100)
    resampled = resampled_means(scene_means.repeat(10)[:, None], [str(n // 10) for n in range(1000)])
    low, high = interval(resampled)
    assert high - low == pytest.approx(2 * 1.96 * scene_means.std() / 10, rel=0.1)


def test_scoring_and_ranking_do_not_load_torch():
    code = "import sys, ccbuild; ccbuild.score, ccbuild.study, ccbuild.rank; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
