import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import ccbuild
from ccbuild.duplicates.fingerprints import fingerprint
from ccbuild.duplicates.matches import match_photos
from ccbuild.images.reading import read_photo
from ccbuild.samples.scenes import render_scene
from ccbuild_cli.main import main
from tests.duplicates.test_duplicates import landscape, moved


def save(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, **options)


def test_flat_blue_and_flat_white_differ_but_a_copy_of_either_is_found(tmp_path):
    for name, colour in {"blue": (0, 0, 255), "white": (255, 255, 255), "ivory": (255, 255, 252)}.items():
        save(tmp_path / f"{name}.png", np.full((360, 640, 3), colour, np.uint8))
    shutil.copy(tmp_path / "blue.png", tmp_path / "copy.png")
    assert ccbuild.find_duplicates(tmp_path).groups == [["blue.png", "copy.png"]]


def test_a_photo_turned_by_its_exif_tag_matches_one_turned_in_its_pixels(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    save(tmp_path / "tagged.jpg", landscape(0), exif=exif)
    save(tmp_path / "turned.jpg", np.rot90(landscape(0), -1))
    assert ccbuild.find_duplicates(tmp_path).groups == [["tagged.jpg", "turned.jpg"]]


def test_nested_folders_give_up_their_copy_and_keep_their_namesakes(tmp_path):
    for name, seed in {"a/same.jpg": 0, "b/c/same.jpg": 0, "a/name.jpg": 1, "b/name.jpg": 2}.items():
        save(tmp_path / name, landscape(seed))
    found = ccbuild.find_duplicates(tmp_path)
    assert (found.groups, found.compared) == ([["a/same.jpg", "b/c/same.jpg"]], 4)


def test_a_large_chart_in_two_scenes_is_found_and_blanked(tmp_path):
    room = render_scene(0, (1200, 900), chart="central")
    (left, top), (right, bottom) = room.chart.outline.min(axis=0), room.chart.outline.max(axis=0)
    board = Image.fromarray(room.photo).crop((left, top, right, bottom)).resize((1500, 1000))
    for seed in (0, 1):
        photo = Image.fromarray(landscape(seed)).resize((2400, 1800))
        photo.paste(board, (200 + 500 * seed, 400))
        photo.save(tmp_path / f"{seed}.jpg")
    assert match_photos([fingerprint(read_photo(path)) for path in tmp_path.iterdir()])
    assert ccbuild.find_duplicates(tmp_path).groups == []


def test_the_command_names_a_half_written_photo_and_prints_only_json(tmp_path):
    for name, picture in {"a": landscape(0), "ב é": moved(landscape(0), 5), "cut": landscape(1)}.items():
        save(tmp_path / f"{name}.jpg", picture)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:5000])
    result = CliRunner().invoke(main, ["find-duplicates", str(tmp_path), "--json"])
    assert result.exit_code == 0
    assert json.loads(result.stdout) == [["a.jpg", "ב é.jpg"]]
    assert "cut.jpg: unreadable" in result.stderr
    assert "2 compared, 1 skipped" in result.stderr
    assert CliRunner().invoke(main, ["find-duplicates", str(tmp_path)]).stdout == "a.jpg\nב é.jpg\n"


def test_a_folder_without_pictures_is_refused(tmp_path):
    with pytest.raises(ccbuild.InputError, match="holds no pictures"):
        ccbuild.find_duplicates(tmp_path)


def test_only_the_sofa_photos_of_the_starter_share_a_scene(shared):
    groups = ccbuild.find_duplicates(shared / "starter/photos").groups
    assert groups == [["sofa_2500K.jpg", "sofa_4300K.jpg", "sofa_6500K.jpg"]]
