"""A mask must end up on its object, whatever its name, size and background."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

import ccbuild
from ccbuild.composites.photos import find_masked_photos
from ccbuild.curation.crops import Cropping
from ccbuild.images.pixels import Box
from ccbuild.masks.foregrounds import choose_foregrounds
from ccbuild.masks.pictures import read_mask, read_objects
from ccbuild.masks.readings import overlap
from ccbuild.masks.sources import match_masks
from ccbuild.options.datasets import EditOptions, ForegroundLimits
from tests.downloads import SIZE, save, shot
from tests.files import lines
from tests.images.test_camera_files import save_dng


def matched(folder, **limits):
    """Return each photo's foregrounds, and the drops by name."""
    names = [path.relative_to(folder / "photos").as_posix() for path in sorted(folder.glob("photos/**/*.*"))]
    options = ForegroundLimits(**limits)
    found = match_masks(
        folder / "masks", {name: name for name in names}, folder / "photos", options.categories
    )
    kept, drops = {}, found.drops
    for photo, sources in found.by_owner.items():
        kept[photo], unusable = choose_foregrounds(sources, Cropping(SIZE, Box.whole(SIZE), SIZE), options)
        drops += unusable
    return kept, {drop.name: drop for drop in drops}


def names_of(kept):
    return {photo: [each.name for each in foregrounds] for photo, foregrounds in kept.items()}


def lay_out(folder, photos, masks):
    for name, seed in photos.items():
        save(folder / "photos" / name, shot(seed).neutral)
    for name, seed in masks.items():
        save(folder / "masks" / name, shot(seed).mask)


@pytest.mark.parametrize(("own", "orphan"), [("room_1.png", "room_2_1.png"), ("room.png", "room_2.png")])
def test_the_mask_of_a_deleted_photo_goes_to_no_other(tmp_path, own, orphan):
    lay_out(tmp_path, {"room.jpg": 0}, {own: 0, orphan: 1})
    kept, drops = matched(tmp_path)
    assert names_of(kept) == {"room.jpg": [own]}
    assert "missing photo room_2" in drops[orphan].detail


@pytest.mark.parametrize(("seed", "owner"), [(0, "room.jpg"), (1, "room_2.jpg")])
def test_edges_decide_between_two_photos(tmp_path, seed, owner):
    lay_out(tmp_path, {"room.jpg": 0, "room_2.jpg": 1}, {"room_2.png": seed})
    assert names_of(matched(tmp_path)[0]) == {owner: ["room_2.png"]}


def test_both_photos_are_named_where_edges_do_not_tell(tmp_path):
    lay_out(tmp_path, {"room.jpg": 0, "room_2.jpg": 0}, {"room_2.png": 0})
    kept, drops = matched(tmp_path)
    assert not kept
    assert "room.jpg and room_2.jpg" in drops["room_2.png"].detail


def test_a_clear_name_opens_no_photo(tmp_path, monkeypatch):
    lay_out(tmp_path, {"a.jpg": 0, "b.jpg": 1}, {"a_1.png": 0, "b_1.png": 1})
    monkeypatch.setattr(Image, "open", None)
    found = match_masks(tmp_path / "masks", {"a.jpg": "a.jpg", "b.jpg": "b.jpg"}, tmp_path / "photos")
    assert list(found.by_owner) == ["a.jpg", "b.jpg"]


def test_a_photo_beside_its_namesake_is_not_its_mask(tmp_path):
    lay_out(tmp_path, {"a.jpg": 0, "a_2.jpg": 1}, {})
    save(tmp_path / "photos/a.png", shot(0).mask)
    names = ["a.jpg", "a.png", "a_2.jpg"]
    found = match_masks(tmp_path / "photos", {name: name for name in names}, tmp_path / "photos")
    assert found.among_photos == {"a.png"}


@pytest.mark.parametrize(("orientation", "quarters"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("on_stored", [False, True])
def test_a_mask_is_turned_if_it_was_drawn_on_the_stored_pixels(tmp_path, orientation, quarters, on_stored):
    exif = Image.Exif()
    exif[274] = orientation
    (tmp_path / "photos").mkdir()
    Image.fromarray(np.rot90(shot(0).neutral, quarters)).save(tmp_path / "photos/a.jpg", exif=exif)
    save(tmp_path / "masks/a.png", np.rot90(shot(0).mask, quarters * on_stored))
    (found,) = matched(tmp_path)[0]["a.jpg"]
    assert np.array_equal(found.whole_mask(), shot(0).mask)

    Image.new("RGB", SIZE).save(tmp_path / "photos/a.jpg", exif=exif)
    assert orientation != 3 or "stored pixels" in matched(tmp_path)[1]["a.png"].detail


@pytest.mark.parametrize(("move", "shrink", "rewrite"), [(8, 0, False), (0, 2, False), (8, 0, True)])
def test_a_mask_stays_on_its_object_when_the_crop_changes(tmp_path, move, shrink, rewrite):
    save(tmp_path / "photos/a.jpg", shot(1, chart=None).neutral)
    mask, work = shot(1, chart=None).mask, tmp_path / "work"
    work.mkdir()
    (work / "decisions.csv").write_text("photo,decision,crop\na.jpg,keep,4 4 460 350\n")
    ccbuild.extract_checkers(tmp_path / "photos", work, write_crops=True, workers=1)
    save(tmp_path / "masks/a.png", mask[4:354, 4:464])
    crop = Box(4 + move, 4, 460 - shrink, 350)
    (work / "decisions.csv").write_text("photo,decision,crop\na.jpg,keep,{} {} {} {}\n".format(*crop))
    ccbuild.extract_checkers(tmp_path / "photos", work, write_crops=rewrite, workers=1)

    options = EditOptions(masks=tmp_path / "masks")
    photos = find_masked_photos(work, options)
    _, (found,) = photos.masked[0].read(options, photos.drops)
    assert np.array_equal(found.whole_mask(), mask[crop.slices])


@pytest.mark.parametrize(("drawn_on", "margin"), [("a.jpg", 4), ("a.dng", 0)])
def test_of_raw_and_jpeg_the_file_that_the_mask_fits_is_used(tmp_path, drawn_on, margin):
    save_dng(tmp_path / "photos/a.dng", shot(1).frame(exposure=0.2))
    save(tmp_path / "photos/a.jpg", shot(1).neutral[4:, 4:])
    save(tmp_path / "masks/a.png", shot(1).mask[margin:, margin:])
    ccbuild.extract_checkers(tmp_path / "photos", tmp_path / "work", workers=1)
    assert [row["photo"] for row in lines(tmp_path / "work/photos.jsonl") if row["status"] == "kept"] == [
        "a.jpg"
    ]
    (masked,) = find_masked_photos(tmp_path / "work", EditOptions(masks=tmp_path / "masks")).masked
    assert masked.photo.name == drawn_on


def test_an_object_given_twice_counts_once(tmp_path):
    lay_out(tmp_path, {"a.jpg": 0}, {"a_1.png": 0})
    save(tmp_path / "masks/a_2.png", np.roll(shot(0).mask, 1, axis=1))
    kept, drops = matched(tmp_path)
    assert (names_of(kept), drops["a_2.png"].reason) == ({"a.jpg": ["a_1.png"]}, "duplicate")


DISC = cv2.circle(np.zeros((120, 160), np.uint8), (60, 80), 45, 255, -1)
SOFT = cv2.GaussianBlur(DISC, (0, 0), 1.5)[..., None] / 255
BAND = cv2.morphologyEx(DISC, cv2.MORPH_GRADIENT, np.ones((7, 7))) > 0
GROUNDS = {
    "pet.png": np.where(BAND, 3, np.where(DISC, 1, 2)),
    "pet-from-zero.png": np.where(BAND, 2, np.where(DISC, 0, 1)),
    "one-and-two.png": np.where(DISC, 2, 1),
    "white.png": 255 - DISC,
    "white.jpg": 255 - DISC,
    "class-on-void.png": np.where(DISC, 7, 255),
    "brown.png": np.where(DISC[..., None], (48, 112, 32), (128, 64, 32)),
    "soft-brown.png": SOFT * (48, 200, 32) + (1 - SOFT) * (128, 64, 32),
    "brown.jpg": np.where(DISC[..., None], (48, 200, 32), (128, 64, 32)),
}


@pytest.mark.parametrize("name", GROUNDS)
def test_a_background_that_is_not_black_is_no_object(tmp_path, name):
    (mask,) = read_objects(save(tmp_path / name, GROUNDS[name].astype(np.uint8)))
    assert overlap(mask, DISC) > 0.95


def test_a_finished_datasets_mask_is_read_as_it_is(tmp_path):
    assert np.array_equal(read_mask(save(tmp_path / "a.png", 255 - DISC)), 255 - DISC)


def outline(seed):
    return max(cv2.findContours(shot(seed).mask, 0, 1)[0], key=len).reshape(-1, 2) + 0.5


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def coco(name="my room.jpg", **more):
    return {
        "images": [{"id": 1, "file_name": name, "width": SIZE[0], "height": SIZE[1], "license": 4} | more],
        "annotations": [
            {"id": 1, "image_id": 1, "category_id": 3, "segmentation": [outline(0).ravel().tolist()]}
        ],
        "categories": [{"id": 3, "name": "vase"}],
        "licenses": [{"id": 4, "name": "CC BY", "url": "https://example.org/by"}],
    }


def yolo(seed=0):
    return " ".join(["1", *(f"{n:.5f}" for n in (outline(seed) / SIZE).ravel())]) + "\n"


def labelme(photo):
    shapes = [{"label": "vase", "points": outline(0).tolist()}]
    return {"shapes": shapes, "imagePath": photo, "imageWidth": SIZE[0], "imageHeight": SIZE[1]}


EXPORTS = {
    "LVIS": lambda: {"lvis.json": coco(None, coco_url="http://example.org/val2017/my room.jpg")},
    "Roboflow": lambda: {"_annotations.coco.json": coco("my-room_jpg.rf.0a1b2c.jpg")},
    "Label Studio": lambda: {"result.json": coco("images\\cb0618f6-my_room.jpg")},
    "local files": lambda: {"result.json": coco("/data/local-files/?d=set/my%20room.jpg")},
    "stale path": lambda: {"my room.json": labelme("IMG_1.jpg")},
    "path of another photo": lambda: {"my room.json": labelme("hall.jpg")},
    "YOLO": lambda: {"labels/train/my room.txt": yolo(), "data.yaml": "names: [no, vase]"},
    "YOLO from Roboflow": lambda: {"my-room_jpg.rf.0a.txt": yolo(), "data.yaml": "names:\n  1: vase"},
    "YOLO from Label Studio": lambda: {"labels/cb0618f6__my%20room.txt": yolo(), "classes.txt": "a\nvase\n"},
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_finds_its_photo_and_keeps_its_category(tmp_path, export):
    lay_out(tmp_path, {"my room.jpg": 0, "hall.jpg": 1}, {})
    for name, content in EXPORTS[export]().items():
        write(tmp_path / "masks" / name, content)
    kept, drops = matched(tmp_path)
    (found,) = kept.pop("my room.jpg")
    assert (kept, drops, found.category) == ({}, {}, "vase")
    assert overlap(found.whole_mask(), shot(0).mask) > 0.93


def test_sa_1b_has_a_file_for_each_photo(tmp_path):
    lay_out(tmp_path, {"sa_1.jpg": 0}, {})
    whole = coco("sa_1.jpg")
    write(tmp_path / "masks/sa_1.json", {"image": whole["images"][0], "annotations": whole["annotations"]})
    assert list(matched(tmp_path)[0]) == ["sa_1.jpg"]


def test_panoptic_segments_give_things_and_stuff_only_on_request(tmp_path):
    lay_out(tmp_path, {"a.jpg": 0}, {})
    colours = np.zeros((*SIZE[::-1], 3), np.uint8)
    colours[:40], colours[shot(0).mask > 0] = (5, 0, 0), (1, 1, 0)
    picture = save(tmp_path / "masks/panoptic/a.png", colours)
    content = coco("a.jpg")
    content["categories"].append({"id": 9, "name": "sky", "isthing": 0})
    segments = [{"id": 257, "category_id": 3}, {"id": 5, "category_id": 9}]
    content["annotations"] = [{"image_id": 1, "file_name": "a.png", "segments_info": segments}]
    write(tmp_path / "masks/panoptic.json", content)
    (thing,) = matched(tmp_path)[0]["a.jpg"]
    assert np.array_equal(thing.whole_mask(), shot(0).mask)
    assert [each.category for each in matched(tmp_path, categories="sky")[0]["a.jpg"]] == ["sky"]

    (source,) = match_masks(tmp_path / "masks", {"a.jpg": "a.jpg"}, tmp_path / "photos").by_owner["a.jpg"]
    before = source.key()
    save(picture, colours[::-1])
    assert source.key() != before


def test_all_that_gives_no_mask_is_counted(tmp_path):
    lay_out(tmp_path, {"a.jpg": 0}, {})
    content = coco("a.jpg", flickr_url="https://example.org/a.jpg")
    (first,) = content["annotations"]
    content["annotations"] = [
        first | {"iscrowd": 1, "attributes": {"occluded": False}},  # CVAT's brush
        first | {"id": 2, "iscrowd": 1},
        first | {"id": 3, "segmentation": []},
        first | {"id": 4, "image_id": 2},
    ]
    write(tmp_path / "masks/all.json", content)
    write(tmp_path / "masks/a.txt", "0 0.5 0.5 0.2 0.2\n")
    write(tmp_path / "masks/tracks.xml", "<annotations><track/></annotations>")
    kept, drops = matched(tmp_path)
    assert {name: drop.reason for name, drop in drops.items()} == {
        "a.txt": "no-shape",
        "tracks.xml": "no-shape",
        "all.json: a.jpg, annotation 2": "crowd",
        "all.json: a.jpg, annotation 3": "no-shape",
        "all.json: image 2, annotation 4": "no-photo",
    }
    assert {"licence": "CC BY", "source": "https://example.org/a.jpg"}.items() <= kept["a.jpg"][
        0
    ].record().items()


def test_categories_choose_objects_and_a_slip_is_refused(tmp_path):
    lay_out(tmp_path, {"a.jpg": 0}, {})
    write(tmp_path / "masks/a.txt", yolo(0) + yolo(1).replace("1", "0", 1))
    write(tmp_path / "masks/classes.txt", "pot, flowerpot\ntea_cup\n")
    kept, drops = matched(tmp_path, categories="Tea cup")
    assert ([each.category for each in kept["a.jpg"]], drops["a.txt #2"].reason) == (["tea_cup"], "category")
    assert names_of(matched(tmp_path, categories="pot, flowerpot")[0]) == {"a.jpg": ["a.txt #2"]}
    with pytest.raises(ccbuild.InputError, match=r"'teacup'.*tea_cup"):
        matched(tmp_path, categories="tea_cup,teacup")
