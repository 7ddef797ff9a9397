import json
import signal
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest

import ccbuild
from ccbuild.curation.selection import revise
from ccbuild.curation.work import read_work
from ccbuild.images.png import encode_png
from ccbuild.jobs.files import checksum
from ccbuild.masks.prompts import prompt_for
from tests.web.rooms import iou, largest_object

BOX = [0.3, 0.3, 0.7, 0.8]


def deletion(mask):
    return {"from": mask, "to": mask | {"content": None}}


def verdicts(site):
    return {card["name"]: card["verdict"] for card in site.cards().values()}


def test_other_hosts_origins_and_forms_are_refused(site):
    port, drop = urlsplit(site.url).port, ("/api/photos/b/decide", {"keep": False})
    assert site.request("/api/state", Host=f"localhost:{port}")[0] == 200
    for headers in (
        {"Host": f"photos.example:{port}"},
        {"Host": f"127.0.0.1.example:{port}"},
        {"Origin": "http://photos.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ):
        assert site.request("/api/photos/a/picture", **headers)[0] == 403
        assert site.request(*drop, **headers)[0] == 403
    assert site.request(*drop, Content_Type="text/plain")[0] == 415
    assert site.decisions() == []


def test_only_listed_photos_and_masks_can_be_reached(site):
    bystander = site.work.parent / "bystander.png"
    bystander.write_bytes(encode_png(np.full((480, 640), 255, np.uint8)))
    for path in ("/api/photos/..%2f..%2fbystander.png/picture", "/static/../app.py", "/work.json"):
        assert site.request(path)[0] == 404
    mask = {"name": "../bystander.png", "content": checksum(bystander)}
    site.photo("a", "masks", changes=[deletion(mask)], consent=True)
    assert site.photo("a", "strip", base=mask)[0] == 400
    assert bystander.exists()


@pytest.mark.parametrize(
    ("photo", "action", "body"),
    [
        ("a", "decide", {"crop": [600, 0, 100, 100]}),
        ("a", "decide", {"corners": [0, 0, 100, 100, 100, 0, 0, 100]}),
        ("a", "decide", {"corners": [900, 900, 1000, 900, 1000, 960, 900, 960]}),
        ("a", "decide", {"keep": "yes"}),
        ("broken", "decide", {"keep": True}),
        ("broken", "save", {"box": BOX}),
        ("a", "save", {"box": [0.5, 0.5, 0.5, 0.5]}),
        ("a", "save", {"clicks": [[0.5, float("nan"), 1]]}),
    ],
)
def test_a_bad_request_gets_a_sentence_and_writes_nothing(site, photo, action, body):
    status, answer = site.photo(photo, action, **body)
    assert status == 400
    assert answer["error"].endswith(".")
    assert site.decisions() == []
    assert not site.masks.exists()


def test_the_verdicts_shown_are_those_that_make_composites_will_reach(site):
    assert verdicts(site)["sub/twin.jpg"] == "duplicate"
    for photo, keep in (("a", False), ("central", True), ("a", None), ("b", False)):
        site.photo(photo, "decide", keep=keep)
        photos = revise(read_work(site.work))[0].photos
        assert verdicts(site) == {p.name: p.drop.reason if p.drop else "kept" for p in photos}
    site.photo("sub-twin", "save", box=BOX)
    assert (verdicts(site)["a.jpg"], verdicts(site)["sub/twin.jpg"]) == ("duplicate", "kept")


def test_a_hand_edit_is_followed_and_a_broken_one_is_not_written_over(site):
    file = site.work / "decisions.csv"
    file.write_text("photo;decision;note\nb;drop;blurred\n")
    assert site.photo("central", "decide", keep=True)[0] == 200
    assert site.decisions() == ["b;drop;blurred", "central.jpg;keep;"]
    assert verdicts(site)["b.jpg"] == "overruled"

    file.write_text("photo,decision\nb,perhaps\n")
    status, answer = site.photo("a", "decide", keep=False)
    assert (status, site.decisions()) == (503, ["b,perhaps"])
    assert "line 2" in answer["error"]


def test_a_box_becomes_a_mask_that_outlasts_a_new_crop(site, rooms, tmp_path):
    truth = largest_object(rooms["a.jpg"])
    site.photo("a", "save", box=prompt_for(truth).box)
    saved = ccbuild.read_mask(site.masks / "a_1.png")
    assert iou(saved, truth) > 0.7

    site.photo("a", "decide", crop=[10, 20, 430, 440])
    ccbuild.make_composites(site.work, tmp_path / "set", masks=site.masks, references=1, workers=1)
    subset = tmp_path / "set" / "HChecker"
    assert np.array_equal(ccbuild.read_mask(subset / "masks" / "a_1.png"), saved[20:460, 10:440])
    assert json.loads((subset / "pairs.jsonl").read_text())["mask_labelling"] == "grabcut-assisted"


def test_a_mask_that_was_edited_elsewhere_needs_consent(site):
    site.photo("a", "save", box=BOX)
    theirs = encode_png(np.pad(np.full((80, 240), 255, np.uint8), 200))
    (site.masks / "a_1.png").write_bytes(theirs)
    (mask,) = site.cards()["a"]["masks"]
    edit = {"base": mask, "parts": [[0.3, 0.3, 0.4, 0.6, 0]]}

    assert site.photo("a", "save", **edit)[0] == 400
    assert site.photo("a", "masks", changes=[deletion(mask)])[0] == 400
    assert (site.masks / "a_1.png").read_bytes() == theirs
    undo = site.photo("a", "save", **edit, consent=True)[1]["undo"]
    assert (site.masks / "a_1.png").read_bytes() != theirs
    site.request(undo["url"], undo["body"])
    assert (site.masks / "a_1.png").read_bytes() == theirs


def test_ctrl_c_brings_the_report_up_to_date(site):
    site.photo("b", "decide", keep=False)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with site.server, pytest.raises(KeyboardInterrupt):
        site.server.wait()
    signal.signal(signal.SIGINT, earlier)
    assert next(p for p in read_work(site.work).photos if p.id == "b").drop.reason == "overruled"
    assert "It is dropped in decisions.csv" in (site.work / "report.html").read_text()


def test_a_page_of_another_folder_changes_nothing(site):
    assert site.request("/api/photos/b/decide?folder=another", {"keep": False})[0] == 503
    assert site.decisions() == []


def test_a_taken_port_and_wrong_folders_get_one_line(site):
    with pytest.raises(ccbuild.InputError, match="Choose another --port"):
        ccbuild.review(site.work, masks=site.masks, port=urlsplit(site.url).port)
    with pytest.raises(ccbuild.InputError, match="holds the photos"):
        ccbuild.review(site.work, masks=site.work.parent / "photos", port=0)
    with pytest.raises(ccbuild.InputError, match="extract-checkers"):
        ccbuild.review(site.work.parent / "photos", masks=site.masks, port=0)
    with pytest.raises(ccbuild.InputError, match="give --masks"):
        ccbuild.review(site.work, port=0)
