import json
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import ccbuild
from ccbuild.datasets import inspection
from ccbuild.samples.scenes import render_scene
from ccbuild_cli.main import main
from tests import foreign
from tests.foreign import add_photo, add_to_lists, append, composite, mask, photo, save

REAL, MASK, COMPOSITE = "Set/real_images/a.jpg", "Set/masks/a_1.png", "Set/composite_images/a_1_1.jpg"
OWN_LIST, ROOT_LIST = "Set/Set_train.txt", "IHD_train.txt"


@pytest.fixture
def root(tmp_path_factory):
    return foreign.write_dataset(tmp_path_factory.mktemp("data"))


def faults(root):
    return [(fault.file, fault.rule) for fault in ccbuild.check(root, workers=1).faults]


def replace(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def save_turned(path):
    exif = Image.Exif()
    exif[0x0112] = 3
    save(path, photo("a")[::-1, ::-1], exif=exif)


def write_records(root, **by_photo):
    records = [{"composite": f"composite_images/{name}_1_1.jpg", **more} for name, more in by_photo.items()]
    (root / "Set/pairs.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))


def add_pair(root, file, split):
    shutil.copy(root / COMPOSITE, root / "Set/composite_images" / file)
    add_to_lists(root, file, split)


def other_view(picture):
    warp = cv2.getRotationMatrix2D((125, 90), 4, 1.15)
    return cv2.warpAffine(picture, warp, picture.shape[1::-1]) // 4 * 3


PLANTED = [
    (lambda r: (r / COMPOSITE).unlink(), COMPOSITE, "missing"),
    (lambda r: (r / MASK).unlink(), MASK, "missing"),
    (lambda r: (r / REAL).unlink(), REAL, "missing"),
    (lambda r: cut_in_half(r / COMPOSITE), COMPOSITE, "unreadable"),
    (lambda r: cut_in_half(r / MASK), MASK, "unreadable"),
    (lambda r: (r / REAL).write_bytes(b""), REAL, "unreadable"),
    (lambda r: save_turned(r / REAL), REAL, "turned"),
    (lambda r: save(r / COMPOSITE, photo("a")[1:]), COMPOSITE, "wrong-size"),
    (lambda r: save(r / MASK, mask()[:, 1:]), MASK, "wrong-size"),
    (lambda r: save(r / MASK, cv2.blur(mask(), (5, 5))), MASK, "mask-not-binary"),
    (lambda r: save(r / MASK, mask() // 255), MASK, "mask-not-binary"),
    (lambda r: save(r / MASK, np.dstack([mask(), mask() * 0, mask() * 0])), MASK, "mask-not-binary"),
    (lambda r: save(r / MASK, mask() * 0), MASK, "empty-mask"),
    (lambda r: save(r / MASK, mask() | 255), MASK, "full-mask"),
    (lambda r: save(r / COMPOSITE, composite(photo("a")) + 3), COMPOSITE, "background-differs"),
    (lambda r: save(r / COMPOSITE, composite(photo("b"))), COMPOSITE, "background-differs"),
    (lambda r: append(r / OWN_LIST, "\n"), OWN_LIST, "blank-line"),
    (lambda r: replace(r / ROOT_LIST, "\n", "\n \n"), ROOT_LIST, "blank-line"),
    (lambda r: append(r / OWN_LIST, "my notes\n"), OWN_LIST, "bad-line"),
    (lambda r: append(r / ROOT_LIST, "../Set/composite_images/a_1_1.jpg\n"), ROOT_LIST, "bad-line"),
    (lambda r: append(r / ROOT_LIST, f"{r / COMPOSITE}\n"), ROOT_LIST, "bad-line"),
    (lambda r: replace(r / OWN_LIST, "a_1_1", "\ufeffa_1_1"), OWN_LIST, "bad-line"),
    (lambda r: replace(r / OWN_LIST, "a_1_1", "composite_images/a_1_1"), OWN_LIST, "bad-line"),
    (lambda r: replace(r / ROOT_LIST, "/", "\\"), ROOT_LIST, "bad-line"),
    (lambda r: append(r / OWN_LIST, "a_1_1.jpg\n"), OWN_LIST, "listed-twice"),
    (lambda r: replace(r / OWN_LIST, "a_1_1.jpg\n", ""), OWN_LIST, "lists-disagree"),
    (lambda r: replace(r / ROOT_LIST, f"{COMPOSITE}\n", ""), ROOT_LIST, "lists-disagree"),
    (lambda r: (r / ROOT_LIST).write_text(""), ROOT_LIST, "lists-disagree"),
    (lambda r: (r / OWN_LIST).write_text("a_1_1.jpg\n", "utf-16"), OWN_LIST, "unreadable-list"),
    (lambda r: (r / "Set/latest.txt").touch(), "Set/latest.txt", "stray-list"),
    (lambda r: (r / "Set/Old_train.txt").touch(), "Set/Old_train.txt", "stray-list"),
    (lambda r: (r / "Set/._Set_train.txt").touch(), "Set/._Set_train.txt", "stray-list"),
    (lambda r: add_photo(r, "IMG_1", "train"), "Set/real_images/IMG_1.jpg", "bad-name"),
    (lambda r: add_photo(r, "v1.2", "train"), "Set/real_images/v1.2.jpg", "bad-name"),
    (lambda r: add_photo(r, "facemasks", "train"), "Set/real_images/facemasks.jpg", "bad-name"),
    (lambda r: add_photo(r, "d", "train", subset="Hmasks"), "Hmasks", "bad-name"),
    (lambda r: add_pair(r, "a_1_3.png", "train"), "Set/composite_images/a_1_3.png", "bad-name"),
    (lambda r: add_to_lists(r, "a_1_1.jpg", "test"), COMPOSITE, "pair-in-both-splits"),
    (lambda r: add_pair(r, "a_1_3.jpg", "test"), "Set/composite_images/a_1_3.jpg", "scene-in-both-splits"),
    (
        lambda r: write_records(r, a={"scene": "hall"}, c={"scene": "hall"}),
        "Set/composite_images/c_1_1.jpg",
        "scene-in-both-splits",
    ),
    (lambda r: add_photo(r, "d", "test", photo("a")), "Set/real_images/d.jpg", "scene-in-both-splits"),
    (
        lambda r: add_photo(r, "d", "test", photo("a")[:, ::-1]),
        "Set/real_images/d.jpg",
        "scene-in-both-splits",
    ),
    (
        lambda r: add_photo(r, "d", "test", other_view(photo("a"))[::-1]),
        "Set/real_images/d.jpg",
        "scene-in-both-splits",
    ),
    (
        lambda r: add_photo(r, "a", "test", other_view(photo("a")), subset="Other"),
        "Other/real_images/a.jpg",
        "scene-in-both-splits",
    ),
    (
        lambda r: write_records(
            r, a={"method": "paper", "photo": "a.jpg"}, c={"method": "paper", "reference": "a.jpg"}
        ),
        "Set/composite_images/c_1_1.jpg",
        "light-in-both-splits",
    ),
    (lambda r: (r / "Set/pairs.jsonl").write_text("{"), "Set/pairs.jsonl", "unreadable"),
]


@pytest.mark.parametrize(("plant", "file", "rule"), PLANTED, ids=[rule for *_, rule in PLANTED])
def test_a_planted_fault_is_named_and_nothing_else(root, plant, file, rule):
    plant(root)
    assert faults(root) == [(file, rule)]


def test_a_chart_left_in_view_is_a_fault(root):
    picture = render_scene(1).photo
    foreground = np.zeros(picture.shape[:2], np.uint8)
    foreground[200:260, 300:360] = 255
    for name, pixels in {REAL: picture, COMPOSITE: picture, MASK: foreground}.items():
        save(root / name, pixels)
    save(root / "Set/composite_images/a_1_2.jpg", picture)
    assert faults(root) == [(REAL, "chart-in-view")]


def test_lists_that_name_nothing_are_a_fault(root):
    for path in root.rglob("*.txt"):
        path.write_text("")
    assert faults(root) == [(ROOT_LIST, "no-pairs")]


def test_every_fault_is_named_in_one_run(root):
    append(root / OWN_LIST, "\n")
    (root / REAL).unlink()
    save(root / MASK, mask() // 2)
    cut_in_half(root / COMPOSITE)
    save(root / "Set/masks/b_1.png", ~mask())
    rules = Counter(rule for _, rule in faults(root))
    assert rules == {
        "blank-line": 1,
        "missing": 1,
        "unreadable": 1,
        "mask-not-binary": 1,
        "background-differs": 2,
    }


HARMLESS = {
    "as written": lambda r: None,
    "windows line ends": lambda r: (r / OWN_LIST).write_text((r / OWN_LIST).read_text(), newline="\r\n"),
    "leading dot": lambda r: replace(r / ROOT_LIST, "Set/", "./Set/"),
    "one-bit mask": lambda r: save(r / MASK, mask() > 0),
    "rgb mask": lambda r: save(r / MASK, np.dstack([mask()] * 3)),
    "sixteen-bit mask": lambda r: save(r / MASK, mask() * np.uint16(257)),
    "coarser real image": lambda r: save(r / REAL, photo("a"), quality=60),
    "copy within a split": lambda r: add_photo(r, "d", "train", photo("a")),
    "non-latin id": lambda r: add_photo(r, "חדר é", "train"),
    "one id in two subsets": lambda r: add_photo(r, "a", "test", photo("z"), subset="Other"),
    "shots that share a light": lambda r: write_records(
        r, a={"method": "swap", "reference": "noon"}, c={"method": "swap", "reference": "noon"}
    ),
}


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_what_trainers_can_read_is_no_fault(root, change):
    change(root)
    assert faults(root) == []


@pytest.mark.parametrize(("removed", "hint"), [("IHD_*.txt", "DoveNet"), ("Set/*.txt", "iSSAM")])
def test_one_kind_of_list_is_enough(root, removed, hint):
    for path in root.glob(removed):
        path.unlink()
    verdict = ccbuild.check(root)
    assert verdict.passed
    assert verdict.checked == {"train pairs": 4, "test pairs": 2, "real images": 3, "masks": 3}
    assert hint in verdict.notes[0]


def test_a_renamed_subset_can_be_checked_alone(root):
    (root / MASK).unlink()
    assert faults((root / "Set").rename(root / "Moved")) == [("masks/a_1.png", "missing")]


def test_each_file_is_decoded_once(root, monkeypatch):
    reads = Counter()
    for name in ("read_stored_rgb", "read_binary_mask"):
        read = getattr(inspection, name)
        monkeypatch.setattr(inspection, name, lambda path, read=read: reads.update([path]) or read(path))
    assert faults(root) == []
    assert list(reads.values()) == [1] * 12


@pytest.mark.parametrize("shape", [(1, 2), (4, 1), (9, 700), (17, 15)])
def test_tiny_pictures_are_checked_like_any_other(root, shape):
    foreground = np.zeros(shape, np.uint8)
    foreground[0, 0] = 255
    save(root / "Set/masks/c_1.png", foreground)
    for name in ("real_images/c", "composite_images/c_1_1", "composite_images/c_1_2"):
        save(root / f"Set/{name}.jpg", np.full((*shape, 3), 90, np.uint8))
    assert faults(root) == []


@given(st.lists(st.sampled_from(["Set", "composite_images", "a_1_1", ".jpg", "x" * 300, *"/\\._ \n\0"])))
def test_no_line_of_a_list_stops_the_check(tmp_path_factory, pieces):
    folder = tmp_path_factory.mktemp("data")
    line = "".join(pieces)
    (folder / ROOT_LIST).write_text(f"{line}\n{line}_1_1.jpg\n{line}/composite_images/a_1_1.png\n")
    assert faults(folder)


def test_a_folder_without_lists_is_refused(tmp_path):
    with pytest.raises(ccbuild.InputError, match=r"IHD_train\.txt"):
        ccbuild.check(tmp_path)


def test_the_command_prints_faults_and_exits_with_1(root):
    assert CliRunner().invoke(main, ["check", str(root)]).exit_code == 0
    append(root / OWN_LIST, "\x1b[2J\n")
    (root / MASK).unlink()
    before = foreign.contents(root)
    result = CliRunner().invoke(main, ["check", str(root)], color=True)
    assert result.exit_code == 1
    assert f"{MASK}: missing." in result.stdout
    assert "\x1b" not in result.stdout
    result = CliRunner().invoke(main, ["check", str(root), "--json"])
    assert result.exit_code == 1
    assert [fault["rule"] for fault in json.loads(result.stdout)["faults"]] == ["bad-line", "missing"]
    assert foreign.contents(root) == before


def test_the_published_triple_passes(shared):
    verdict = ccbuild.check(shared / "iharmony4")
    assert verdict.faults == []
    assert verdict.checked["test pairs"] == 1
