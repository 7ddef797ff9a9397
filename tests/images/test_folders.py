import pytest

from ccbuild import InputError
from ccbuild.images.folders import find_pictures
from ccbuild.jobs.output import claim_output


def test_only_the_users_own_pictures_are_found_and_each_once(tmp_path):
    root, outside = tmp_path / "photos", tmp_path / "outside"
    for name in (
        "b.JPG",
        "z/deep/a.png",
        "._b.JPG",
        ".cache/c.jpg",
        "__MACOSX/b.JPG",
        "notes.txt",
        "../outside/d.tif",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "z/loop").symlink_to(root)
    (root / "alias").symlink_to(root / "z")
    (root / "linked").symlink_to(outside)
    with claim_output(root / "work", "WORK") as output:
        output.write("previews/b.jpg", b"")

    found = [path.relative_to(root).as_posix() for path in find_pictures(root)]

    assert found == ["b.JPG", "linked/d.tif", "z/deep/a.png"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere: no such folder"):
        find_pictures(tmp_path / "nowhere")
