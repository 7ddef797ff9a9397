import cv2
import numpy as np
import pytest
from PIL import Image

from ccbuild import InputError, read_mask
from ccbuild.masks.pictures import read_objects


def disc(x=60, y=50, radius=30):
    return cv2.circle(np.zeros((120, 240), np.uint8), (x, y), radius, 1, -1) > 0


def overlap(mask, truth):
    assert set(np.unique(mask)) <= {0, 255}
    return ((mask > 0) & truth).sum() / ((mask > 0) | truth).sum()


def with_palette(indices, palette):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(palette)
    return picture


SOFT = cv2.GaussianBlur(disc() * np.uint8(255), (0, 0), 2)
FORMS = {
    "binary.png": Image.fromarray(disc() * np.uint8(255)),
    "one-bit.png": Image.fromarray(disc()),
    "zero-one.png": Image.fromarray(disc().astype(np.uint8)),
    "zero-one-16.png": Image.fromarray(disc().astype(np.uint16)),
    "white-16.png": Image.fromarray(disc() * np.uint16(65535)),
    "255-of-16.tif": Image.fromarray(disc() * np.uint16(255)),
    "three-channel.png": Image.fromarray(disc() * np.uint8(255)).convert("RGB"),
    "opaque.png": Image.fromarray(disc() * np.uint8(255)).convert("RGBA"),
    "dark-red.png": Image.fromarray(disc()[..., None] * np.uint8([128, 0, 0])),
    "soft-red.png": Image.fromarray(SOFT[..., None] * np.uint8([1, 0, 0])),
    "soft.png": Image.fromarray(SOFT),
    "soft-16.png": Image.fromarray(SOFT * np.uint16(257)),
    "soft-palette.png": Image.fromarray(SOFT).convert("RGB").quantize(32),
    "white-first-palette.png": with_palette(~disc(), [255, 255, 255, 0, 0, 0]),
    "cut-out.png": Image.fromarray(np.dstack([np.full((120, 240, 3), 200, np.uint8), SOFT])),
    "ringing.jpg": Image.fromarray(disc() * np.uint8(255)),
    "ringing.webp": Image.fromarray(disc() * np.uint8(255)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_one_mask_gives_one_object(tmp_path, name):
    FORMS[name].save(tmp_path / name)
    (mask,) = read_objects(tmp_path / name)
    assert overlap(mask, disc()) > 0.98
    assert np.array_equal(read_mask(tmp_path / name), mask)


@pytest.mark.parametrize("quality", [50, 75, 100])
def test_a_jpeg_mask_saved_again_as_png_is_one_object(tmp_path, quality):
    FORMS["binary.png"].save(tmp_path / "a.jpg", quality=quality)
    Image.open(tmp_path / "a.jpg").save(tmp_path / "a.png")
    (mask,) = read_objects(tmp_path / "a.png")
    assert overlap(mask, disc()) > 0.98


@pytest.mark.parametrize("form", ["grey", "sixteen", "palette", "colours"])
def test_an_index_mask_gives_each_object_without_its_void(tmp_path, form):
    objects = [disc(50, 50, 25), disc(190, 50, 25), disc(120, 80, 15)]
    indices = np.where(disc(50, 50, 29) | disc(190, 50, 29) | disc(120, 80, 19), 255, 0)
    indices[objects[0] | objects[1]], indices[objects[2]] = 2, 15  # one class holds two objects
    palette = np.zeros((256, 3), np.uint8)
    palette[[2, 15, 255]] = [(0, 128, 0), (192, 128, 128), (224, 224, 192)]
    {
        "grey": Image.fromarray(indices.astype(np.uint8)),
        "sixteen": Image.fromarray(indices.astype(np.uint16)),
        "palette": with_palette(indices, palette.tobytes()),
        "colours": Image.fromarray(palette[indices]),
    }[form].save(tmp_path / "a.png")
    assert [overlap(*pair) for pair in zip(read_objects(tmp_path / "a.png"), objects, strict=True)] == [
        1,
        1,
        1,
    ]


def test_white_is_an_object_where_it_is_no_border(tmp_path):
    Image.fromarray(disc() * np.uint8(128) + disc(180) * np.uint8(255)).save(tmp_path / "a.png")
    assert overlap(read_mask(tmp_path / "a.png"), disc() | disc(180)) == 1


@pytest.mark.parametrize("unknown", [102, 128])
def test_a_trimap_is_one_object_that_ends_midway_through_its_band(tmp_path, unknown):
    trimap = np.where(disc(radius=24), 255, disc(radius=36) * unknown).astype(np.uint8)
    Image.fromarray(trimap).save(tmp_path / "a.png")
    (mask,) = read_objects(tmp_path / "a.png")
    assert overlap(mask, disc(radius=30)) > 0.93


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_photo_is_not_taken_for_a_mask(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 256, (60, 60, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / f"a.{suffix}")
    with pytest.raises(InputError, match="looks like a photo"):
        read_mask(tmp_path / f"a.{suffix}")


def test_real_masks(shared):
    folder = shared / "mask_formats"
    for name, labels in (
        ("voc_palette/2007_000063.png", (9, 12)),
        ("voc_grey_index/2007_000129.png", (2, 15)),
    ):
        indices = np.asarray(Image.open(folder / name))
        assert overlap(read_mask(folder / name), np.isin(indices, labels)) == 1
        assert all(len(np.unique(indices[mask > 0])) == 1 for mask in read_objects(folder / name))
    alpha = np.asarray(Image.open(folder / "rgba_cutout/lemur_cutout.png"))[..., 3]
    for name in ("lemur_cutout.png", "lemur_alpha.png"):
        (mask,) = read_objects(folder / "rgba_cutout" / name)
        assert overlap(mask, alpha > 127) > 0.995
