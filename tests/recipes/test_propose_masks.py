import json
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import ccbuild
from ccbuild.curation.work import mask_owners, read_work
from ccbuild.masks.folder import MaskFolder, MaskState
from ccbuild.samples.folders import write_sample_scenes
from ccbuild_cli.main import main
from tests.masks.known_objects import KnownObjects
from tests.web.rooms import iou


def assert_model_labelled(subset, sources):
    pairs = [json.loads(line) for line in (subset / "pairs.jsonl").read_text().splitlines()]
    labelled = {pair["mask_source"] for pair in pairs if pair["mask_labelling"] == "model-labelled"}
    assert labelled
    assert labelled == {pair["mask_source"] for pair in pairs} & sources
    assert "**model-labelled**: facebook/sam2.1-hiera-tiny" in (subset / "README.md").read_text()


def test_a_bare_photo_gets_its_objects_and_the_others_keep_their_masks(sam, project):
    masks, photo = project / "masks", next(p for p in read_work(project / "work").photos if p.kept)
    own = list(masks.glob(f"{photo.id}_*"))
    truths = [ccbuild.read_mask(path) for path in own]
    for path in own:
        path.unlink()
    others = {path: path.read_bytes() for path in masks.iterdir()}

    assert ccbuild.propose_masks(project / "work", masks, workers=1).written["masks"] in (1, 2)
    assert all(path.read_bytes() == content for path, content in others.items())
    first = ccbuild.read_mask(masks / f"{photo.id}_1.png")
    assert first.sum() == first[photo.crop.slices].sum()
    assert max(iou(first, truth) for truth in truths) > 0.7
    assert ccbuild.propose_masks(project / "work", masks).written["masks"] == 0

    ccbuild.make_composites(project / "work", project / "set", masks=masks, references=1, workers=1)
    assert_model_labelled(project / "set" / "HChecker", {f"{photo.id}_1.png", f"{photo.id}_2.png"})


def test_a_scene_gets_one_set_of_masks_that_make_hvidit_uses(sam, tmp_path):
    scenes, masks = write_sample_scenes(tmp_path, 1)
    shutil.rmtree(masks)
    (scenes / "spoilt").mkdir()
    (scenes / "spoilt" / "shot.jpg").write_bytes(b"not a picture")
    summary = ccbuild.propose_masks(scenes, masks, workers=1)
    assert [drop.name for drop in summary.inputs["scenes"].dropped] == ["spoilt"]
    written = {path.relative_to(masks).as_posix() for path in masks.rglob("*.png")}
    assert len(written) in (1, 2)

    ccbuild.make_hvidit(scenes, tmp_path / "set", masks=masks, workers=1)
    assert_model_labelled(tmp_path / "set" / "HVIDIT", written)


@pytest.fixture
def proposed(project, monkeypatch):
    """Runs the command on one photo, in which a stand-in for SAM sees a jar with a label, and a cup."""
    pytest.importorskip("transformers", reason="needs the extra: pip install '.[segment]'")
    monkeypatch.setattr("ccbuild.masks.sam.load_sam", lambda *_: SimpleNamespace(encode=KnownObjects))
    work, masks = read_work(project / "work"), project / "masks"
    photo = next(p for p in work.photos if p.kept)
    for path in masks.glob(f"{photo.id}_*"):
        path.unlink()

    def run(**options):
        run.summary = ccbuild.propose_masks(work.folder, masks, workers=1, **options)
        run.folder, run.photo = MaskFolder(masks, mask_owners(work), work.photos_folder), photo.name
        return {source.path: source.path.read_bytes() for source in run.folder.of(photo.name)}

    return run


def test_a_deleted_proposal_gives_way_to_the_next_best(proposed):
    seen = []
    while found := proposed():
        seen += found.values()
        assert len(seen) == len(set(seen))
        for path in found:
            path.unlink()
    assert len(seen) == 3
    assert "No other distinct object" in proposed.summary.inputs["photos"].dropped[0].detail


def test_overwrite_renews_only_the_unchecked_proposals(proposed, project):
    first = proposed()
    everything = {path: path.read_bytes() for path in (project / "masks").glob("*.png")}
    assert proposed(overwrite=True, model="another") == first
    assert proposed.summary.written["masks"] == 2

    accepted = MaskState.of(proposed.folder.of(proposed.photo)[0])
    proposed.folder.change(proposed.photo, accepted, replace(accepted, accepted=True))
    proposed(overwrite=True, model="a third")
    assert [source.maker().tool for source in proposed.folder.of(proposed.photo)] == ["another", "a third"]
    assert {path: path.read_bytes() for path in (project / "masks").glob("*.png")} == everything


def test_without_the_extra_the_command_names_it(samples, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    result = CliRunner().invoke(main, ["propose-masks", str(samples / "work"), "-o", str(tmp_path / "masks")])
    assert result.exit_code == 1
    assert result.stderr.strip().endswith("pip install '.[segment]'")
    assert not (tmp_path / "masks").exists()


def test_a_folder_that_holds_no_model_gets_one_line(samples, tmp_path):
    pytest.importorskip("transformers", reason="needs the extra: pip install '.[segment]'")
    with pytest.raises(ccbuild.CcbuildError, match="cannot be loaded as a SAM 2 model"):
        ccbuild.propose_masks(samples / "work", tmp_path / "masks", model=tmp_path, workers=1)
