"""A scene keeps one split across a root, also when each subset has other photos of it."""

import os
import shutil
import sys

import cv2
import pytest

import ccbuild
from ccbuild.samples.folders import write_sample_scenes
from tests.files import contents, lines, picture_times


@pytest.fixture
def root(project):
    ccbuild.make_composites(project / "work", project / "data", masks=project / "masks", references=2)
    return project / "data"


def reshot(path, gains):
    """The same view, tinted and saved again."""
    return cv2.multiply(cv2.imread(path), (*gains, 1))


def splits(subset):
    return {pair["scene"].removeprefix("later-"): pair["split"] for pair in lines(subset / "pairs.jsonl")}


def test_another_works_photos_of_a_scene_follow_its_split(project, root):
    for kind in ("photos", "masks"):
        (project / "later" / kind).mkdir(parents=True)
    for path in (project / "photos").iterdir():
        cv2.imwrite(project / f"later/photos/later-{path.name}", reshot(path, (0.8, 0.9, 1)))
    for path in (project / "masks").iterdir():
        shutil.copy(path, project / f"later/masks/later-{path.name}")
    ccbuild.extract_checkers(project / "later/photos", project / "later/work")

    def build(output):
        options = {"masks": project / "later/masks", "references": 2, "seed": 5, "name": "Later"}
        ccbuild.make_composites(project / "later/work", output, **options)
        return splits(output / "Later")

    assert not build(project / "alone").items() <= splits(root / "HChecker").items()
    assert build(root).items() <= splits(root / "HChecker").items()
    assert ccbuild.check(root).passed
    before = picture_times(root)
    build(root)
    assert picture_times(root) == before


def test_a_multi_light_scene_follows_the_split_of_its_chart_photo(project, root):
    for path in (project / "photos").iterdir():
        (scene := project / "scenes" / f"later-{path.stem}").mkdir(parents=True)
        for shot, gains in {"warm": (0.6, 0.8, 1), "cool": (1, 0.8, 0.6)}.items():
            cv2.imwrite(scene / f"{shot}.jpg", reshot(path, gains))
        shutil.copy(project / f"masks/{path.stem}_1.png", project / f"masks/later-{path.stem}.png")

    ccbuild.make_hvidit(project / "scenes", root, masks=project / "masks", test_fraction=1)

    assert splits(root / "HVIDIT").items() >= splits(root / "HChecker").items()


def one_of_each_split(root):
    return [
        min(s for s, split in splits(root / "HChecker").items() if split == wanted)
        for wanted in ("test", "train")
    ]


def test_a_reused_file_name_does_not_outvote_the_pictures(project, root):
    tested, trained = one_of_each_split(root)
    for kind in ("photos", "masks"):
        (project / "later" / kind).mkdir(parents=True)
    for name, gain in {"new": 0.9, trained: 0.8}.items():
        cv2.imwrite(
            project / f"later/photos/{name}.jpg", reshot(project / f"photos/{tested}.jpg", [gain] * 3)
        )
        shutil.copy(project / f"masks/{tested}_1.png", project / f"later/masks/{name}.png")
    ccbuild.extract_checkers(project / "later/photos", project / "later/work")
    ccbuild.make_composites(
        project / "later/work", root, masks=project / "later/masks", lights="spectral", name="Later"
    )
    assert set(splits(root / "Later").values()) == {"test"}


def test_renumbered_scenes_keep_the_split_of_their_pictures(tmp_path):
    scenes, masks = write_sample_scenes(tmp_path, 4)
    ccbuild.make_hvidit(scenes, tmp_path / "data", masks=masks, name="HChecker")
    one, other = one_of_each_split(tmp_path / "data")
    for old, new in ((one, "aside"), (other, one), ("aside", other)):
        for path in list(tmp_path.glob(f"scene*/{old}_*")):
            path.rename(path.with_name(path.name.replace(old, new)))
    ccbuild.make_hvidit(scenes, tmp_path / "data", masks=masks, name="Later")
    assert [splits(tmp_path / "data/Later")[scene] for scene in (one, other)] == ["train", "test"]


def test_a_forgotten_name_does_not_replace_another_sources_subset(project, root):
    scenes, masks = write_sample_scenes(project, 1)
    (project / "others").mkdir()
    shutil.copy(next(scenes.iterdir()), project / "others/still-000.jpg")
    ccbuild.extract_checkers(project / "others", project / "other-work", assume_neutral=True)
    before = contents(root)
    with pytest.raises(ccbuild.InputError, match="another --name"):
        ccbuild.make_composites(project / "other-work", root, masks=masks)
    with pytest.raises(ccbuild.InputError, match="another --name"):
        ccbuild.make_hvidit(scenes, root, masks=masks, name="HChecker")
    assert contents(root) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file name that is not UTF-8")
def test_a_name_that_is_not_utf8_reaches_parquet_escaped(project):
    parquet = pytest.importorskip("pyarrow.parquet")
    for path in list(project.glob("*s/room-000*")):
        path.rename(path.with_name(path.name.replace("room-000", os.fsdecode(b"caf\xe9"))))
    ccbuild.extract_checkers(project / "photos", project / "work")
    ccbuild.make_composites(project / "work", project / "data", masks=project / "masks", references=1)
    ccbuild.export(project / "data", project / "out", format="parquet")
    assert "caf\\udce9.jpg" in parquet.read_table(project / "out/data")["photo"].to_pylist()
