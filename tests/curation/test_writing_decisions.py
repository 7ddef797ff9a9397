import csv
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.curation.decisions import Decision, read_decisions, write_decision
from ccbuild.errors import InputError
from ccbuild.images.pixels import Box

IDS = {"a.jpg": "a", "sub/b.jpg": "sub-b", "0012.jpg": "0012"}


def written(tmp_path, before, photo, **changes):
    file = tmp_path / "decisions.csv"
    file.write_text(before, encoding="utf-8")
    write_decision(file, IDS, photo, changes)
    return file.read_text(encoding="utf-8-sig")


def test_everything_else_that_a_person_wrote_stays(tmp_path):
    before = (
        'My review\nWho;Photo;Decision;Note\nme;b;keep;"two\nlines; and more"\n\nyou; gone.jpg ;drop;=1+1\n'
    )
    after = written(tmp_path, before, "sub/b.jpg", keep=False, crop=Box(1, 2, 30, 40))
    assert after == (
        'My review\nWho;Photo;Decision;Note;crop\nme;b;drop;"two\nlines; and more";1 2 30 40\n'
        "\nyou; gone.jpg ;drop;=1+1\n"
    )


def test_rows_under_other_names_of_the_photo_cannot_contradict_the_new_value(tmp_path):
    before = "photo,decision,note\n12,drop,\n0012.JPG,drop,dark\n0012,drop,\n"
    assert (
        written(tmp_path, before, "0012.jpg", keep=True) == "photo,decision,note\n12,keep,\n0012.JPG,,dark\n"
    )


def test_a_file_that_cannot_be_read_is_left_alone(tmp_path):
    with pytest.raises(InputError, match="quotation"):
        written(tmp_path, 'photo,note\na,"open\n', "a.jpg", keep=True)
    assert (tmp_path / "decisions.csv").read_text() == 'photo,note\na,"open\n'


@given(st.text("=+-@'\", ;\té\nx", min_size=1, max_size=6), st.booleans())
def test_any_name_reads_back_and_none_is_a_formula(tmp_path_factory, stem, keep):
    file, name = tmp_path_factory.mktemp("work") / "decisions.csv", f"{stem}.jpg"
    corners = (-3.5, 0.0, 50.0, 0.0, 50.0, 30.0, 0.0, 30.0)
    write_decision(file, {name: "id"}, name, {"keep": not keep, "corners": corners})
    write_decision(file, {name: "id"}, name, {"keep": keep})
    assert read_decisions(file, {name: "id"}).by_photo == {name: Decision(keep, corners)}
    with file.open(encoding="utf-8-sig", newline="") as text:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(text) for cell in row)


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    file, ids = tmp_path / "decisions.csv", {f"{n}.jpg": str(n) for n in range(8)}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: write_decision(file, ids, name, {"keep": False}), ids))
    assert set(read_decisions(file, ids).by_photo) == set(ids)
