import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild import InputError
from ccbuild.tables import format_table, read_table


def read(folder, text):
    (folder / "t.csv").write_bytes(text.encode())
    return [(row.get("photo"), row.get("decision")) for row in read_table(folder / "t.csv", ["photo"])]


@pytest.mark.parametrize(
    "text",
    [
        'photo,decision\n"a, b.jpg",keep\n',
        "\ufeffPhoto;DECISION\r\na, b.jpg;keep\r\n;\r\n",
        "My overrulings\n\ndecision\tphoto\n\nkeep\ta, b.jpg",
        'sep=,\n"photo", "decision",,\n"a, b.jpg", keep ,,\nphoto,decision,,\n',
    ],
)
def test_spreadsheet_forms_read_alike(tmp_path, text):
    assert read(tmp_path, text) == [("a, b.jpg", "keep")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.jpg,keep", "no header"),
        ("photo,decision\na, b.jpg,keep", "line 2: has more cells"),
        ('photo\n"a', "quot"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@given(st.text("=+-@'\",;a \n", min_size=1).map(str.strip).filter(bool))
def test_written_cells_are_no_formulas_and_read_back(tmp_path_factory, name):
    text = format_table(["photo", "decision"], [[name, "keep"]])
    assert list(csv.reader(io.StringIO(text)))[1][0][0] not in "=+-@"
    assert read(tmp_path_factory.mktemp("t"), text) == [(name, "keep")]


@given(st.text('photo,;\t"\n\r\0 '))
def test_any_text_reads_or_is_refused(tmp_path_factory, text):
    with suppress(InputError):
        assert len(read(tmp_path_factory.mktemp("t"), f"photo,decision\n{text}")) <= len(text)
