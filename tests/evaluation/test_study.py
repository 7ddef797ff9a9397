import shutil
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import ccbuild
from ccbuild.errors import InputError
from ccbuild.evaluation.trials import decode_method, encode_methods, plan_rounds
from ccbuild.jobs.files import digest
from tests.studies import LEVELS, write_results


@pytest.fixture
def folders(tmp_path):
    return write_results(tmp_path)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@given(st.integers(1, 30), st.integers(2, 7), st.data())
def test_any_run_of_rounds_is_balanced(pictures, methods, data):
    rounds = plan_rounds(pictures, methods, np.random.default_rng(0))
    pairs = list(combinations(range(methods), 2))
    everything = sorted((picture, *sorted(sides)) for each in rounds for picture, *sides in each)
    assert everything == [(picture, *pair) for picture in range(pictures) for pair in pairs]

    start, length = data.draw(st.integers(0, pictures - 1)), data.draw(st.integers(1, pictures))
    trials = [trial for each in (2 * rounds)[start : start + length] for trial in each]
    shown, sides = Counter(trial[0] for trial in trials), Counter(trial[1:] for trial in trials)
    assert all(sides[a, b] + sides[b, a] == length and abs(sides[a, b] - sides[b, a]) <= 2 for a, b in pairs)
    assert np.ptp([shown[picture] for picture in range(pictures)]) <= 1


@given(st.lists(st.text(st.characters(categories=["L", "N", "P"]), min_size=1), min_size=2, max_size=4))
def test_codes_have_one_length_and_give_back_the_names(methods):
    codes = encode_methods(methods, [digest(number) for number in range(len(methods))])
    assert len(set(map(len, codes))) == 1
    assert [decode_method(code) for code in codes] == [decode_method(c.upper()) for c in codes] == methods


def test_nothing_in_the_folder_gives_a_method_away(folders, tmp_path):
    images, ours, theirs = folders
    Image.new("RGB", (32, 32), (60, 60, 60)).save(theirs / "1_harmonized.jpg", comment="DoveNet")
    summary = ccbuild.study(images, [images, ours, theirs], tmp_path / "study", workers=1)
    for name, content in contents(tmp_path / "study").items():
        assert not [
            method
            for method in ("Ours", "DoveNet", "composite")
            if method.encode() in name.encode() + content
        ]
    pictures = [Image.open(path) for path in (tmp_path / "study/pictures").iterdir()]
    assert Counter((p.format, p.size) for p in pictures) == {("JPEG", (64, 48)): 9, ("JPEG", (32, 24)): 3}
    assert "composite, Ours, DoveNet in 12 trials" in summary.notes[0]
    assert "1 pictures differ in size" in summary.notes[1]


def test_a_picture_that_a_method_lacks_or_spoils_is_left_out_for_all(folders, tmp_path):
    images, ours, theirs = folders
    (ours / "1.png").unlink()
    (theirs / "2_harmonized.jpg").write_text("no picture")
    tally = ccbuild.study(images, [ours, theirs], tmp_path / "study", workers=1).inputs["pictures"]
    assert (tally.kept, [drop.name for drop in tally.dropped]) == (2, ["1.jpg", "2.jpg"])
    assert len(list((tmp_path / "study/pictures").iterdir())) == 4


def test_a_study_grows_but_never_replaces_another_or_a_users_file(folders, tmp_path):
    images, ours, theirs = folders
    output = tmp_path / "study"

    def run(*methods, **options):
        ccbuild.study(images, methods, output, workers=1, **options)
        return contents(output)

    first = run(ours, theirs)
    assert run(ours, theirs) == first
    (output / "votes.csv").write_text("mine")
    grown = run(ours, theirs, images)
    assert grown.keys() > first.keys()

    Image.new("RGB", (64, 48), (LEVELS["Ours"] + 9,) * 3).save(ours / "1.png")
    for methods in ((ours, theirs, images), (theirs, images)):
        with pytest.raises(InputError, match=r"study of other results.*--overwrite"):
            run(*methods)
    assert contents(output) == grown
    assert len(run(ours, theirs, overwrite=True)) == len(first) + 1

    (output / "index.html").write_text("my own words")
    with pytest.raises(InputError, match="has been changed"):
        run(ours, theirs)
    with pytest.raises(InputError, match="holds an input"):
        ccbuild.study(images, [ours, theirs], tmp_path, overwrite=True)


def test_results_may_lie_inside_the_folder_of_composites(folders, tmp_path):
    images, *methods = folders
    inside = [shutil.move(folder, images) for folder in methods]
    assert (
        ccbuild.study(images, [images, *inside], tmp_path / "study", workers=1).inputs["pictures"].read == 4
    )
