import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import ccbuild
from ccbuild.samples.folders import scene_seed
from ccbuild.samples.scenes import render_scene
from tests.files import contents, forbid_listing, lines, picture_times, pixels


def extract(project, **options):
    ccbuild.extract_checkers(project / "photos", project / "work", **options)
    return {row["photo"]: row for row in lines(project / "work/photos.jsonl")}


def test_charts_are_read_and_cropped_away(samples):
    for number, row in enumerate(lines(samples / "work/photos.jsonl")):
        truth = render_scene(scene_seed(1, number)).chart
        (chart,) = row["charts"]
        assert (row["id"], row["status"], row["reason"]) == (f"room-{number:03}", "kept", None)
        assert np.abs(chart["centres"] - truth.centres).max() < 3
        assert np.abs(chart["colours"] - truth.colours).mean() < 0.015
        board = cv2.fillConvexPoly(np.zeros((480, 640), np.uint8), truth.outline.round().astype(np.int32), 1)
        x, y, width, height = row["crop"]
        assert not board[y : y + height, x : x + width].any()
        assert width * height >= board.size / 2


def test_every_photo_gets_a_verdict_and_bad_ones_cost_nothing_else(project):
    photos = project / "photos"
    (photos / "odd ünï/שלום").mkdir(parents=True)
    Image.fromarray(render_scene(70, chart="central").photo).save(photos / "odd ünï/שלום/central.PNG")
    Image.new("RGB", (200, 100), "red").save(photos / "<img src=x onerror=alert(1)>.webp")
    (photos / "half.jpg").write_bytes((photos / "room-000.jpg").read_bytes()[:9000])
    (photos / "empty.png").touch()
    Image.new("L", (70_000, 2)).save(photos / "endless.png")
    (photos / "gone.jpg").symlink_to("nowhere")
    with Image.open(photos / "room-001.jpg") as original:
        original.resize((480, 360)).save(photos / "a smaller copy.jpg", quality=90)

    rows = extract(project)

    assert {name: row["reason"] for name, row in rows.items() if row["status"] == "dropped"} == {
        "odd ünï/שלום/central.PNG": "central-chart",
        "<img src=x onerror=alert(1)>.webp": "no-chart",
        "half.jpg": "unreadable",
        "empty.png": "unreadable",
        "endless.png": "unreadable",
        "gone.jpg": "unreadable",
        "a smaller copy.jpg": "duplicate",
    }
    central = rows["odd ünï/שלום/central.PNG"]
    assert central["charts"]
    assert central["figure"] < 0.5
    assert rows["a smaller copy.jpg"]["scene"] == rows["room-001.jpg"]["scene"]
    report = (project / "work/report.html").read_text()
    assert "<img src=x" not in report
    assert "&lt;img src=x" in report


def test_of_two_copies_the_one_with_a_mask_is_kept(project):
    shutil.copy(project / "photos/room-003.jpg", project / "photos/a-copy.jpg")
    assert extract(project)["room-003.jpg"]["duplicate_of"] == "a-copy.jpg"
    ccbuild.make_composites(project / "work", project / "dataset", masks=project / "masks", references=1)
    assert "room-003.jpg" in {pair["photo"] for pair in lines(project / "dataset/HChecker/pairs.jsonl")}
    assert extract(project, masks=project / "masks")["a-copy.jpg"]["duplicate_of"] == "room-003.jpg"


def test_decisions_win_and_survive_as_a_spreadsheet_saved_them(project):
    Image.fromarray(render_scene(70, chart="central").photo).save(project / "photos/central.png")
    true = np.array(extract(project)["room-002.jpg"]["charts"][0]["centres"])
    corners = " ".join(f"{n:.1f}" for n in (true[[0, 5, 23, 18]] + 1).ravel()).replace(".", ",")
    text = (
        "\ufeffPhoto;Decision;Corners;Crop;Note\r\nCENTRAL.png;Keep;;;\r\n;;;;\r\nroom-000;drop;;;blurred\r\n"
        f"room-001.jpg;;;10, 20, 300, 200;\r\nroom-002.jpg;;{corners};;\r\n"
    ).encode()
    (project / "work/decisions.csv").write_bytes(text)

    rows = extract(project)

    assert (project / "work/decisions.csv").read_bytes() == text
    assert (rows["central.png"]["status"], rows["room-000.jpg"]["reason"]) == ("kept", "overruled")
    assert rows["room-001.jpg"]["crop"] == [10, 20, 300, 200]
    assert np.abs(rows["room-002.jpg"]["charts"][0]["centres"] - (true + 1)).max() < 0.6


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("room-000.jpg,maybe,,", "line 2.*neither keep nor drop"),
        ("room-000.jpg,,1 2 3,", "line 2.*needs 8 numbers"),
        ("room-000.jpg,,,0 0 900 100", "leaves room-000.jpg"),
        ("room-000.jpg,,900 900 1400 900 1400 1200 900 1200,", "corners of room-000.jpg.*outside"),
        ("room-000.jpg,keep\nroom-000,drop", "line 3.*contradicts"),
    ],
)
def test_a_wrong_decision_is_named_and_nothing_is_lost(project, row, cause):
    before = (project / "work/photos.jsonl").read_bytes()
    (project / "work/decisions.csv").write_text(f"photo,decision,corners,crop\n{row}\n")
    with pytest.raises(ccbuild.InputError, match=f"decisions.csv.*{cause}"):
        extract(project)
    assert (project / "work/photos.jsonl").read_bytes() == before


def test_a_rerun_redoes_only_what_changed_and_equals_a_fresh_run(project):
    extract(project, write_crops=True)
    before = picture_times(project / "work/previews")
    (project / "photos/room-000.jpg").unlink()
    Image.fromarray(render_scene(71).photo).save(project / "photos/room-001.jpg", quality=95)

    extract(project)

    after = picture_times(project / "work/previews")
    assert {name for name in before if before[name] != after.get(name)} == {"room-000.jpg", "room-001.jpg"}
    ccbuild.extract_checkers(project / "photos", project / "fresh", workers=1)
    rerun, fresh = contents(project / "work"), contents(project / "fresh")
    remembering = {"photos.jsonl", ".ccbuild/written.log"}  # the crops that were once written
    assert {name for name in rerun | fresh if rerun.get(name) != fresh.get(name)} == remembering
    forgetful = [row | {"written_crops": []} for row in lines(project / "work/photos.jsonl")]
    assert forgetful == lines(project / "fresh/photos.jsonl")


def test_written_crops_show_the_crop(project):
    x, y, width, height = extract(project, write_crops=True)["room-004.jpg"]["crop"]
    expected = pixels(project / "photos/room-004.jpg")[y : y + height, x : x + width]
    assert np.abs(pixels(project / "work/crops/room-004.jpg") - expected).mean() < 2


def test_an_output_inside_the_input_is_never_read(project):
    for _ in range(2):
        summary = ccbuild.extract_checkers(project / "photos", project / "photos/work", write_crops=True)
        assert summary.inputs["photos"].read == 12


def test_other_peoples_folders_and_later_formats_are_refused(project):
    before = contents(project / "masks")
    with pytest.raises(ccbuild.InputError, match="did not write"):
        ccbuild.extract_checkers(project / "photos", project / "masks")
    assert contents(project / "masks") == before
    (project / "work/work.json").write_text('{"format": 99}')
    with pytest.raises(ccbuild.InputError, match="later ccbuild"):
        extract(project)


def test_a_subfolder_that_may_not_be_listed_is_named_and_costs_nothing_else(project, monkeypatch):
    (locked := project / "photos/locked").mkdir()
    forbid_listing(locked, monkeypatch)
    photos = ccbuild.extract_checkers(project / "photos", project / "work").inputs["photos"]
    assert photos.kept == 12
    assert [(drop.name, drop.detail) for drop in photos.dropped] == [
        ("locked", "There is no permission to read it.")
    ]


def test_masks_that_lie_among_the_photos_are_no_photos(project):
    shutil.copytree(project / "masks", project / "photos", dirs_exist_ok=True)
    options = {"masks": project / "photos", "assume_neutral": True}
    assert (
        ccbuild.extract_checkers(project / "photos", project / "work", **options).inputs["photos"].read == 12
    )


def test_a_manifest_that_lacks_a_field_is_named(project):
    (project / "work/work.json").write_text('{"format": 1}')
    with pytest.raises(ccbuild.InputError, match=r"work\.json: is damaged"):
        ccbuild.make_composites(project / "work", project / "dataset", masks=project / "masks")
