"""One rule for all outputs: nothing but a job's own earlier result is ever replaced unasked."""

import os
import shutil

import pytest

import ccbuild
from ccbuild.jobs import journal
from ccbuild.jobs.output import claim_output
from ccbuild.samples.folders import write_sample_photos, write_sample_scenes
from tests.files import contents, lines, picture_times

SMALL = (320, 240)


def compose(source, output, **options):
    options = {"masks": source / "masks", "references": 2, "max_size": 96} | options
    return ccbuild.make_composites(source / "work", output, **options)


COMMANDS = {
    "extract": lambda source, output, **more: ccbuild.extract_checkers(source / "photos", output, **more),
    "composites": compose,
    "hvidit": lambda source, output, **more: ccbuild.make_hvidit(
        source / "scenes", output, masks=source / "scene-masks", pairs_per_mask=2, **more
    ),
    "export": lambda source, output, **more: ccbuild.export(
        source / "dataset", output, format="diffharmony", **more
    ),
}


@pytest.fixture(scope="module")
def shoots(tmp_path_factory):
    """Two shoots whose files have the same names, and which even share one photo."""
    folders = [tmp_path_factory.mktemp(name) for name in ("monday", "tuesday")]
    for seed, folder in enumerate(folders):
        write_sample_photos(folder, 5, seed, SMALL)
        write_sample_scenes(folder, 2, seed, (160, 120), directions=["SE"])
        for shared in folders[0].glob("*/room-000*") if seed else ():
            shutil.copy(shared, folder / shared.parent.name)
        ccbuild.extract_checkers(folder / "photos", folder / "work")
        compose(folder, folder / "dataset")
    return folders


def visible(folder):
    return {name: content for name, content in contents(folder).items() if ".ccbuild/" not in name}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_another_job_is_refused_and_replaces_with_overwrite(shoots, command, tmp_path):
    command(shoots[0], tmp_path / "out")
    before = contents(tmp_path / "out")
    with pytest.raises(ccbuild.InputError, match=r"built from other .*--overwrite"):
        command(shoots[1], tmp_path / "out")
    assert contents(tmp_path / "out") == before
    command(shoots[1], tmp_path / "out", overwrite=True)
    command(shoots[1], tmp_path / "fresh")
    assert visible(tmp_path / "out") == visible(tmp_path / "fresh")


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_changed_file_is_refused_even_at_its_old_size_and_date(shoots, command, tmp_path):
    command(shoots[0], tmp_path)
    written, picture = visible(tmp_path), min(tmp_path.rglob("[!.]*.jpg"))
    status = picture.stat()
    picture.write_bytes(picture.read_bytes()[::-1])
    os.utime(picture, ns=(status.st_atime_ns, status.st_mtime_ns))
    edited = contents(tmp_path)
    with pytest.raises(ccbuild.InputError, match=f"{picture.name}: has been changed.*--overwrite"):
        command(shoots[0], tmp_path)
    assert contents(tmp_path) == edited
    command(shoots[0], tmp_path, overwrite=True)
    assert visible(tmp_path) == written


@pytest.mark.parametrize("command", ["composites", "hvidit", "export"])
def test_a_card_keeps_what_is_added_at_its_end_and_refuses_to_lose_other_edits(shoots, command, tmp_path):
    COMMANDS[command](shoots[0], tmp_path)
    (card,) = tmp_path.rglob("README.md")
    card.write_text(card.read_text() + "Licence: CC BY 4.0\n")
    COMMANDS[command](shoots[0], tmp_path, quality=80)
    assert card.read_text().count("Licence: CC BY 4.0") == 1
    card.write_text("Mine\n" + card.read_text())
    with pytest.raises(ccbuild.InputError, match="below its last line"):
        COMMANDS[command](shoots[0], tmp_path)


def test_a_file_of_the_users_is_not_written_over(shoots, tmp_path):
    compose(shoots[0], tmp_path, references=1, test_fraction=0)
    mine = tmp_path / "HChecker/composite_images/room-000_1_2.jpg"
    mine.write_text("mine")
    with pytest.raises(ccbuild.InputError, match="is not ccbuild's file"):
        compose(shoots[0], tmp_path, test_fraction=0)
    assert mine.read_text() == "mine"


def test_other_masks_of_the_same_photos_are_another_job(project):
    compose(project, project / "dataset")
    (project / "others").mkdir()
    for mask in project.glob("masks/*_1.png"):
        shutil.copy(mask, project / "others")
    with pytest.raises(ccbuild.InputError, match="other masks"):
        compose(project, project / "dataset", masks=project / "others")


def test_photos_may_come_go_and_move(project):
    for path in sorted(project.glob("photos/*"))[:8]:
        path.unlink()
    (project / "photos").rename(project / "moved")
    assert ccbuild.extract_checkers(project / "moved", project / "work").inputs["photos"].read == 4


def test_edited_lines_of_a_roots_list_are_not_lost(shoots, tmp_path):
    compose(shoots[0], tmp_path)
    listing = tmp_path / "IHD_train.txt"
    listing.write_text(listing.read_text().partition("\n")[2])
    with pytest.raises(ccbuild.InputError, match=r"IHD_train\.txt.*rejected\.csv"):
        compose(shoots[0], tmp_path)


def test_masks_of_one_size_and_date_that_trade_names_are_noticed(project):
    first, second = project / "masks/room-000_1.png", project / "masks/room-001_1.png"
    size = max(first.stat().st_size, second.stat().st_size)
    for path in (first, second):
        path.write_bytes(path.read_bytes().ljust(size, b"\0"))
        os.utime(path, (0, 0))
    compose(project, project / "dataset")
    first.rename(project / "aside")
    second.rename(first)
    (project / "aside").rename(second)
    compose(project, project / "dataset")
    compose(project, project / "fresh")
    assert visible(project / "dataset") == visible(project / "fresh")


def test_a_change_of_ccbuilds_source_redoes_the_work(shoots, tmp_path, monkeypatch):
    compose(shoots[0], tmp_path)
    before = picture_times(tmp_path)
    monkeypatch.setattr(journal, "source_checksum", lambda: "another threshold")
    compose(shoots[0], tmp_path)
    assert not before.items() & picture_times(tmp_path).items()


def test_a_name_that_the_disk_takes_for_a_new_files_is_not_deleted(tmp_path):
    with claim_output(tmp_path, "WORK") as output:
        output.write("room.jpg", b"old")
        output.write("ROOM.jpg", b"new")
        if not (tmp_path / "room.jpg").samefile(tmp_path / "ROOM.jpg"):  # as on a disk that ignores case
            (tmp_path / "ROOM.jpg").replace(tmp_path / "room.jpg")
            (tmp_path / "ROOM.jpg").symlink_to("room.jpg")
        output.keep_only(["ROOM.jpg"])
    assert (tmp_path / "ROOM.jpg").read_bytes() == b"new"


@pytest.mark.parametrize("command", ["composites", "hvidit"])
def test_a_rejected_pair_stays_out_and_no_other_changes(project, shoots, command):
    source = project if command == "composites" else shoots[0]
    COMMANDS[command](source, project / "out")
    (listed,) = project.glob("out/*/pairs.jsonl")

    def made():
        return [(pair["photo"], pair["mask_source"], pair["reference"]) for pair in lines(listed)]

    before = made()
    listed.with_name("rejected.csv").write_text(f"Composite;note\n{lines(listed)[0]['composite']};ugly\n")
    for _ in range(2):
        COMMANDS[command](source, project / "out")
        assert set(before) - set(made()) == {before[0]}
        assert len(made()) == len(before)
    assert "ugly" in listed.with_name("rejected.csv").read_text()
