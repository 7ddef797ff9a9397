"""The ccHarmony release, rebuilt from its masks, patch colours and lists. Its photos are stood in for."""

import shutil
from pathlib import PurePosixPath

import cv2
import numpy as np
import pytest
from PIL import Image

import ccbuild
from ccbuild.datasets.split_lists import read_split_lists
from ccbuild.errors import InputError
from ccbuild.lights.spectral import Capture
from tests.downloads import GREY_FIRST, save, shot
from tests.files import lines, pixels

PHOTOS = ["8D5U5531.jpg", "real/IMG_0305.jpg", "IMG_03.jpg"]


def save_colours(path, colours):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, colours[GREY_FIRST] * 255, delimiter=",")


def test_a_photo_takes_its_light_from_its_file_and_keeps_its_size(tmp_path):
    colours = Capture("A", balance=0.7).chart()
    for number, stem in enumerate(["IMG_1", "IMG_2", "IMG_3"]):
        save(tmp_path / f"photos/{stem}.jpg", shot(number, chart=None).neutral)
    save(tmp_path / "photos/IMG_4.png", shot(0).frame())
    save_colours(tmp_path / "colours/IMG_1.csv", colours)
    save_colours(tmp_path / "colours/IMG_4.csv", colours)
    (tmp_path / "colours/IMG_2.csv").write_text("1,2,3\n")

    summary = ccbuild.extract_checkers(
        tmp_path / "photos", tmp_path / "work", patch_colors=tmp_path / "colours"
    )

    good, spoilt, missing, linear = lines(tmp_path / "work/photos.jsonl")
    assert (good["status"], good["crop"]) == ("kept", [0, 0, 480, 360])
    assert np.abs(good["charts"][0]["colours"] - colours).max() < 1e-5
    assert spoilt["reason"] == missing["reason"] == "no-chart"
    assert linear["chart_origin"] == "detected"
    assert all(
        text in " ".join(summary.notes) for text in ("IMG_2.csv", "2 of 4 photos", "IMG_4.png is a linear")
    )


@pytest.mark.parametrize(
    "entry",
    [
        "IMG_0305_a",
        "IMG_0305",
        '"img_0305_b",',
        "IMG_0305_a_7.jpg",
        "ccHarmony\\masks\\IMG_0305_a.png",
        "real-IMG-0305_1_7.jpg",
    ],
)
def test_a_list_names_photos_masks_or_composites(tmp_path, entry):
    (tmp_path / "train_list.txt").write_text("\ufeff8D5U5531_a\r\n\r\n8D5U5531_b\r\n")
    (tmp_path / "Test.TXT").write_text(entry)
    (tmp_path / "latest.txt").write_text("IMG_03")
    assert read_split_lists([tmp_path], PHOTOS) == ({PHOTOS[0]: "train", PHOTOS[1]: "test"}, [])


def test_a_photo_on_both_lists_is_refused(tmp_path):
    (tmp_path / "train.txt").write_text("IMG_03_a")
    (tmp_path / "test.txt").write_text("IMG_03_b")
    with pytest.raises(InputError, match=r"lists IMG_03\.jpg, and so does the other"):
        read_split_lists([tmp_path], PHOTOS)


@pytest.fixture(scope="module")
def release(shared, tmp_path_factory):
    """Eight small photos whose published matrices are the plain fit. Every other one is for testing."""
    root, published = tmp_path_factory.mktemp("release"), shared / "ccharmony"
    sizes = {}
    for path in sorted(published.glob("foreground_masks/IMG_0[78]*_a.png")):
        with Image.open(path) as mask:
            sizes[path.stem[:-2]] = mask.size
    stems = sorted(sizes, key=lambda stem: np.prod(sizes[stem]))[:8]
    (root / "masks").mkdir()
    for number, stem in enumerate(stems):
        blotches = np.random.default_rng(number).integers(50, 130, (6, 8, 3), np.uint8)
        save(root / f"photos/{stem}.png", cv2.resize(blotches, sizes[stem]))
        for mask in published.glob(f"foreground_masks/{stem}_?.png"):
            shutil.copy(mask, root / "masks")
    entries = (published / "train_list.txt").read_text().split()
    for split, own in {"train": stems[::2], "test": stems[1::2]}.items():
        (root / f"{split}_list.txt").write_text("\n".join(entry for entry in entries if entry[:-2] in own))
    ccbuild.extract_checkers(root / "photos", root / "work", patch_colors=published / "patch_colors")
    return root


def rebuild(release, method):
    options = {"masks": release / "masks", "split_lists": release, "references": 2, "name": "H"}
    ccbuild.make_composites(release / "work", release / method, method=method, **options)
    return lines(release / method / "H/pairs.jsonl")


@pytest.mark.parametrize("method", ["default", "paper"])
def test_every_foreground_comes_through_in_its_listed_split(release, method):
    pairs = rebuild(release, method)
    for split in ("train", "test"):
        listed = (release / f"{split}_list.txt").read_text().split()
        own = [pair for pair in pairs if pair["split"] == split]
        assert len({pair["mask"] for pair in own}) == len(listed)
        assert {pair[key] for pair in own for key in ("photo", "reference")} == {
            f"{e[:-2]}.png" for e in listed
        }


def test_the_papers_method_matches_the_published_matrices(release, shared):
    def apply(name, colours):
        r, g, b = colours.T
        terms = [r, g, b, r * g, r * b, g * b, r * r, g * g, b * b, r * g * b, np.ones_like(r)]
        return (np.load(shared / f"ccharmony/polynomial_matching_coefficients/{name}.npy") @ terms).T.clip(
            0, 255
        )

    for pair in rebuild(release, "paper"):
        photo, reference = (PurePosixPath(pair[key]).stem for key in ("photo", "reference"))
        inside = cv2.erode(pixels(release / "paper/H" / pair["mask"]).astype(np.uint8), np.ones((9, 9))) > 0
        real = pixels(release / "photos" / pair["photo"])[inside].astype(float)
        wanted = apply(f"{reference}_reverse", apply(photo, real))
        assert np.abs(pixels(release / "paper/H" / pair["composite"])[inside] - wanted).mean() < 1.2
