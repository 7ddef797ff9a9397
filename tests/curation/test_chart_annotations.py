import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.charts.chart import GRID, pitches
from ccbuild.charts.finding import find_charts
from ccbuild.curation.analysis import place_charts
from ccbuild.curation.published import Sensor, find_annotations, find_sensors, read_annotation
from ccbuild.errors import InputError
from ccbuild.images.pixels import size_of
from ccbuild.images.reading import read_photo
from ccbuild.lights.references import read_patch_colours
from tests.downloads import GREY_FIRST, SIZE, save_boxed_annotation, save_gehler_annotation

CENTRES = GRID * 20.25 + (100, 50)
SAVERS = {"a_macbeth.txt": save_gehler_annotation, "a_mask.txt": save_boxed_annotation}
RESAVINGS = {
    "as shipped": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
    "title": lambda text: f"Chart of 2 June\n\n{text}",
    "tabs": lambda text: text.replace(",", "\t").replace(" ", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces": lambda text: text.replace(",", ", "),
}


@pytest.mark.parametrize("resaving", RESAVINGS)
@pytest.mark.parametrize("name", SAVERS)
def test_an_annotation_reads_the_same_however_it_was_saved(tmp_path, name, resaving):
    path = tmp_path / name
    SAVERS[name](path, CENTRES)
    path.write_bytes(RESAVINGS[resaving](path.read_text()).encode())
    assert read_annotation(path, SIZE) == pytest.approx(CENTRES, abs=0.01)


@pytest.mark.parametrize("resaving", RESAVINGS)
def test_patch_colours_read_the_same_however_they_were_saved(tmp_path, resaving):
    colours = np.arange(72).reshape(24, 3) * 3.5
    text = "\n".join(",".join(map(str, row)) for row in colours[GREY_FIRST].tolist())
    (tmp_path / "a.csv").write_bytes(RESAVINGS[resaving](text).encode())
    assert read_patch_colours(tmp_path / "a.csv") == pytest.approx(colours / 255)


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from(list(SAVERS)), st.integers(0, 48), st.sampled_from(["0", "1e308", "-5", "x", "", "1 2 3"])
)
def test_a_spoilt_line_gives_centres_or_a_message(tmp_path_factory, name, line, cell):
    path = tmp_path_factory.getbasetemp() / name
    SAVERS[name](path, CENTRES)
    rows = path.read_text().split("\n")
    rows[line] = ",".join([cell] * (2 if "macbeth" in name else 4))
    path.write_text("\n".join(rows))
    try:
        outcome = read_annotation(path, SIZE)
    except InputError as error:
        outcome = str(error)
    assert name in outcome if isinstance(outcome, str) else np.isfinite(outcome).all()


def test_a_photo_takes_its_own_file_or_that_of_another_rendering(tmp_path):
    for name in (
        "Sony_01_T_CS_mask.txt",
        "Sony_01_D_P_mask.txt",
        "Sony_01_D_P_color.txt",
        "IMG_7_MACBETH.TXT",
    ):
        (tmp_path / name).touch()
    photos = ["in/Sony_01_T_CS.png", "Sony_01_G_AS.png", "Sony_02_G_AS.png", "img_7.png", "IMG_7_F_P.jpg"]
    assert {photo: path.name for photo, path in find_annotations(tmp_path, photos).items()} == {
        "in/Sony_01_T_CS.png": "Sony_01_T_CS_mask.txt",
        "Sony_01_G_AS.png": "Sony_01_D_P_mask.txt",
        "img_7.png": "IMG_7_MACBETH.TXT",
        "IMG_7_F_P.jpg": "IMG_7_MACBETH.TXT",
    }


def test_the_published_coordinates_lie_where_the_charts_are(shared):
    folder = shared / "starter/photos"
    found = find_annotations(shared / "chart_annotations", [path.name for path in folder.iterdir()])
    assert len(found) == 11
    for name, annotation in found.items():
        placed = place_charts(folder / name, "ccbuild", None, annotation)
        assert placed.origin == "annotated", placed.note
        detected = find_charts(placed.picture)[0].centres
        assert np.abs(placed.charts[0].centres - detected).max() < 0.25 * pitches(detected).min(), name


def test_rendered_wb_coordinates_are_zero_based_and_grey_first(shared):
    photo = read_photo(shared / "starter/photos/Canon1DsMkIII_0087.jpg")
    centres = read_annotation(
        shared / "chart_annotations/rendered-wb/Canon1DsMkIII_0087_F_P_mask.txt", size_of(photo)
    )
    assert centres[[0, 23]] == pytest.approx(np.array([[298.1, 901.8], [482.7, 1014.7]]), abs=3)


def test_the_published_ground_truth_gives_its_levels(shared, tmp_path):
    (tmp_path / "Other_gt.mat").write_bytes((shared / "chart_annotations/nus/Canon600D_gt.mat").read_bytes())
    sensors, notes = find_sensors(["PNG/Other_0001.PNG", "holiday.png"], [tmp_path])
    assert (sensors, notes) == ({"PNG/Other_0001.PNG": Sensor("Other", 2048, 15303)}, [])
