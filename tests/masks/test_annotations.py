import base64
import json
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccbuild import InputError
from ccbuild.curation.crops import Cropping
from ccbuild.images.pixels import Box
from ccbuild.images.png import encode_png
from ccbuild.masks.foregrounds import ForegroundLimits, choose_foregrounds
from ccbuild.masks.shapes import expand_counts
from ccbuild.masks.sources import find_masks

WIDTH, HEIGHT = 12, 8
SQUARE = [[2, 1], [7, 1], [7, 5], [2, 5]]


def block(x, y, width, height):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[y : y + height, x : x + width] = 255
    return mask


def runs(values):
    lengths = [len(list(run)) for _, run in groupby(values)]
    return [0, *lengths] if values[0] else lengths


def objects(folder, name, text):
    (folder / name).write_text(text)
    sources, _ = find_masks(folder / name)
    masks = [mask for source in sources for mask in source.objects()]
    for error in (mask for mask in masks if isinstance(mask, Exception)):
        raise error
    return masks


def coco(*annotations):
    image = {"id": 7, "file_name": "a.jpg", "width": WIDTH, "height": HEIGHT}
    return {"images": [image], "annotations": [{"image_id": 7, **entry} for entry in annotations]}


def labelme(*shapes):
    return {
        "imagePath": "..\\a.jpg",
        "imageData": None,
        "imageWidth": WIDTH,
        "imageHeight": HEIGHT,
        "shapes": list(shapes),
    }


def cvat(body):
    return f'<annotations><image name="a.jpg" width="{WIDTH}" height="{HEIGHT}">{body}</image></annotations>'


def test_coco(tmp_path):
    rle = {"size": [HEIGHT, WIDTH], "counts": runs(block(1, 2, 3, 5).ravel("F"))}
    content = coco(
        {"segmentation": [[2, 1, 7, 1, 7, 5, 2, 5], [9, 6, 15, 6, 15, 20, 9, 20]]},
        {"segmentation": rle},
        {"segmentation": rle, "iscrowd": 1},
        {"segmentation": [], "bbox": [0, 0, 4, 4]},
    )
    expected = [block(2, 1, 5, 4) | block(9, 6, 3, 2), block(1, 2, 3, 5)]
    assert np.array_equal(objects(tmp_path, "a.json", json.dumps(content)), expected)


def test_compressed_run_lengths():
    # Made by pycocotools' encoder.
    assert expand_counts("Xo03V2OoMRl0?") == [1000, 3, 70, 2, 5, 900, 20]


def test_labelme(tmp_path):
    bitmap = base64.b64encode(encode_png(np.ones((2, 3), np.uint8))).decode()
    content = labelme(
        {"label": "cat", "group_id": 0, "points": SQUARE},
        {"label": "cat", "group_id": None, "points": SQUARE, "shape_type": "polygon"},
        {"label": "cat", "group_id": None, "points": [[1, 1], [3, 2]], "shape_type": "mask", "mask": bitmap},
        {"label": "cat", "group_id": 0, "points": [[11, 8], [9, 6]], "shape_type": "rectangle"},
        {"label": "__ignore__", "points": SQUARE},
        {"label": "tail", "points": SQUARE, "shape_type": "linestrip"},
    )
    expected = [block(2, 1, 5, 4) | block(9, 6, 2, 2), block(2, 1, 5, 4), block(1, 1, 3, 2)]
    assert np.array_equal(objects(tmp_path, "a.json", json.dumps(content)), expected)


def test_cvat(tmp_path):
    text = cvat(
        '<polygon points="2,1;7,1;7,5;2,5" z_order="0"/><box xtl="0" ytl="0" xbr="5" ybr="5"/><tag/>'
        '<mask rle="0, 2, 1, 2, 1" left="6" top="4" width="3" height="2" z_order="1"/>'
    )
    expected = [block(2, 1, 5, 4) & ~block(6, 4, 2, 2), block(6, 4, 2, 2)]
    assert np.array_equal(objects(tmp_path, "a.xml", text), expected)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"images": [', "not a valid annotation"),
        ("a.json", '{"images": [{}], "annotations": []}', "'id' is missing"),
        ("a.json", "[" * 200_000, "nested too deeply"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "e">]><annotations>&e;</annotations>', "not a valid annotation"),
        ("a.xml", cvat('<mask rle="1, 999999999999" left="0" top="0" width="2" height="2"/>'), "add up to"),
    ],
    ids=["cut short", "no id", "nested", "entities", "runs"],
)
def test_a_malformed_file_is_named(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        objects(tmp_path, name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(labelme({"points": [[1]]}, {"points": SQUARE}))),
        (
            "a.xml",
            '<annotations><image name="a.jpg" width="40" height="40"><polygon points="" z_order="1"/>'
            '<polygon points="1,1;9,1;9,9"/></image></annotations>',
        ),
        (
            "coco.json",
            json.dumps(
                {
                    "images": [{"id": 1, "file_name": "a.jpg", "width": 40, "height": 40}],
                    "annotations": [
                        {"image_id": 1, "segmentation": [points]}
                        for points in ([1, 2, 3], [1, 1, 9, 1, 9, 9])
                    ],
                }
            ),
        ),
    ],
    ids=["LabelMe", "CVAT", "COCO"],
)
def test_a_malformed_shape_costs_only_its_own_object(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (source,), _ = find_masks(tmp_path / name)
    cropping = Cropping(source.size(), Box.whole(source.size()), source.size())
    kept, (drop,) = choose_foregrounds([source], cropping, ForegroundLimits())
    assert [foreground.name[-2:] for foreground in kept] == ["#2"]
    assert drop.name.endswith("#1")
    assert "coordinates" in drop.detail


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.json").open("wb") as sparse:
        sparse.truncate(2**31)
    with pytest.raises(InputError, match="limit"):
        find_masks(tmp_path / "a.json")


def test_a_bad_file_in_a_folder_costs_only_itself(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(labelme({"points": SQUARE})))
    (tmp_path / "a.jpg").touch()
    (tmp_path / "bad.json").write_text("{")
    (tmp_path / "credits.json").write_text("{}")
    sources, drops = find_masks(tmp_path)
    assert ([source.targets[0].name for source in sources], [drop.name for drop in drops]) == (
        ["a.jpg"],
        ["bad.json", "credits.json"],
    )


scalars = st.none() | st.integers() | st.floats() | st.text("0aP", max_size=4)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=8), max_leaves=12)
numbers = st.lists(st.floats() | st.integers(), min_size=6, max_size=8)
segmentations = (
    values
    | st.lists(numbers)
    | st.fixed_dictionaries({"size": values | st.just([HEIGHT, WIDTH]), "counts": values})
)
shapes = st.fixed_dictionaries(
    {
        "points": values | st.lists(st.tuples(st.floats(), st.floats()), min_size=2, max_size=3),
        "shape_type": st.sampled_from(["polygon", "circle", "rectangle", "mask"]),
        "group_id": values,
        "mask": values,
    }
)


@settings(max_examples=250)
@given(segmentations.map(lambda found: coco({"segmentation": found})) | shapes.map(labelme))
def test_any_content_gives_binary_masks_or_a_clear_error(tmp_path_factory, content):
    try:
        masks = objects(tmp_path_factory.getbasetemp(), "fuzzed.json", json.dumps(content))
    except InputError:
        return
    assert all(mask.shape == (HEIGHT, WIDTH) and set(np.unique(mask)) <= {0, 255} for mask in masks)


def test_real_files(shared):
    folder = shared / "mask_formats"
    path = folder / "coco/instances_val2017.json"
    areas = sorted(
        entry["area"] for entry in json.loads(path.read_text())["annotations"] if not entry["iscrowd"]
    )
    drawn = sorted(np.count_nonzero(mask) for source in find_masks(path)[0] for mask in source.objects())
    assert drawn == pytest.approx(areas, rel=0.05, abs=15)
    counts = {
        name: [len(list(source.objects())) for source in find_masks(folder / name)[0]]
        for name in ("labelme", "cvat")
    }
    assert counts == {"labelme": [3, 3], "cvat": [16]}
