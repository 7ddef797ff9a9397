"""Rejecting a DATASET's pairs in a real browser, and the file that holds the rejections."""

import json
import shutil

import pytest

import ccbuild
from ccbuild.datasets.pairs import read_pair_records
from ccbuild.datasets.rejections import read_rejections, reject, take_back
from ccbuild.images.png import encode_png
from tests.web.driving import press
from tests.web.rooms import largest_object

LONG = "aVeryLongNameWithNoPlaceToBreakIt" * 3


def build(root, name="HChecker"):
    options = {"masks": root / "masks", "references": 3, "lights": "spectral", "workers": 1}
    ccbuild.make_composites(root / "work", root / "set", name=name, **options)


@pytest.fixture(scope="module")
def built(extracted, rooms, tmp_path_factory):
    root = shutil.copytree(extracted, tmp_path_factory.mktemp("built") / "root")
    (root / "masks").mkdir()
    for name in ("a", "b"):
        (root / "masks" / f"{name}_{LONG}.png").write_bytes(encode_png(largest_object(rooms[f"{name}.jpg"])))
    (root / "masks" / f"{LONG}.png").write_bytes(encode_png(largest_object(rooms["a.jpg"])))
    build(root)
    build(root, LONG[:60])
    return root


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "root")


def identities(subset):
    return [pair.identity for pair in sorted(read_pair_records(subset), key=lambda pair: -pair.delta_e)]


def test_the_strongest_pair_comes_first_and_one_key_rejects_it_for_good(root, serve, page):
    subset = root / "set" / "HChecker"
    before = identities(subset)
    site = serve(root / "set")
    page.goto(site.url)
    page.wait_for_selector("text=of 12")
    page.select_option("#subset", "HChecker")
    page.wait_for_selector("text=of 6")
    page.wait_for_selector("#composite[href*=composite]")
    assert page.is_hidden("#real")
    press(page, "f")
    assert (page.is_visible("#real"), page.is_hidden("#composite")) == (True, True)

    press(page, "d", "d", "z")
    assert read_rejections(subset) == {before[0][0]: (before[0],)}
    page.wait_for_selector("text=still hold 1 rejected pair")
    assert page.input_value("#number") == "2"

    build(root)
    after = identities(subset)
    assert (set(before) - set(after), len(after)) == ({before[0]}, len(before))
    page.wait_for_selector("#rebuild", state="hidden")
    page.click("#rejected")
    page.wait_for_selector("text=A build has replaced this pair")
    press(page, "k")
    assert read_rejections(subset) == {}


def test_a_long_list_comes_in_pieces_and_no_record_leads_out_of_its_subset(root, serve, page):
    listed = root / "set" / "HChecker" / "pairs.jsonl"
    row = json.loads(listed.read_text().splitlines()[0]) | {"real": "../../photos/a.jpg"}
    rows = (row | {"reference": f"light {n}", "delta_e": n} for n in range(1000))
    listed.write_text("\n".join(map(json.dumps, rows)))
    site = serve(listed.parent)
    first = site.request("/api/pairs")[1]["pairs"]
    assert len(first) == 100
    assert site.request(f"/api/pairs/{first[0]['key']}/real")[0] == 404

    page.goto(site.url)
    page.wait_for_selector("#facts :text-is('light 999')")
    press(page, "End")
    page.wait_for_selector("#facts :text-is('light 0')")
    page.reload()
    page.wait_for_selector("#facts :text-is('light 0')")


def test_rejecting_keeps_what_a_person_wrote(root):
    subset = root / "set" / "HChecker"
    first, second, *_ = read_pair_records(subset)
    (subset / "rejected.csv").write_text(f"My list\nNote;Composite\n\ntoo blue;{first.file}\n")
    assert reject(subset, second.identity, {"composite": second.file})
    assert not reject(subset, second.identity, {})
    assert take_back(subset, second.identity)["composite"] == second.file
    assert (subset / "rejected.csv").read_text(encoding="utf-8-sig").splitlines() == [
        "My list",
        "Note;Composite;photo;mask_source;edit;reference",
        "",
        ";".join(["too blue", first.file, *first.identity]),
    ]


@pytest.mark.parametrize(
    "report", ["set/HChecker", f"set/{LONG[:60]}", "work"], ids=["long", "longer", "work"]
)
def test_long_names_do_not_push_a_report_sideways(built, page, report):
    before = page.viewport_size
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto((built / report / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(before)
    assert width <= 400
