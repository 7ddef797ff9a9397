"""What ccbuild builds passes its own check, and every trainer can load it."""

import shutil

import pytest

import ccbuild
from ccbuild.samples.folders import write_sample_scenes
from tests import trainers
from tests.files import lines


@pytest.fixture(scope="module")
def root(samples, tmp_path_factory):
    """Three subsets in one root."""
    folder = tmp_path_factory.mktemp("built")
    common = {"masks": samples / "masks", "references": 2, "foregrounds_per_photo": 1}
    ccbuild.make_composites(samples / "work", folder / "data", **common)
    coarse = {"name": "Coarse", "method": "paper", "quality": 60, "max_size": 200}
    ccbuild.make_composites(samples / "work", folder / "data", **common, **coarse)
    scenes, masks = write_sample_scenes(folder, 4, seed=2, size=(240, 180))
    ccbuild.make_hvidit(scenes, folder / "data", masks=masks, pairs_per_mask=2)
    return folder / "data"


def recorded(root, split):
    return sorted(
        tuple(path.parent / pair[role] for role in ("composite", "mask", "real"))
        for path in root.glob("*/pairs.jsonl")
        for pair in lines(path)
        if pair["split"] == split
    )


@pytest.mark.parametrize("loader", trainers.IHARMONY4_LOADERS)
@pytest.mark.parametrize("split", ["train", "test"])
def test_every_entry_resolves_by_each_trainers_rule(root, loader, split):
    triples = loader(root, split)
    assert sorted(triples) == recorded(root, split)
    assert {composite.parts[-3] for composite, _, _ in triples} == {"Coarse", "HChecker", "HVIDIT"}
    for triple in triples:
        trainers.load(*triple)


def test_it_passes_the_check_without_its_top_level_lists_too(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy", ignore=shutil.ignore_patterns("IHD_*"))
    whole, partial = ccbuild.check(root), ccbuild.check(copy)
    assert whole.faults == partial.faults == []
    assert whole.checked == partial.checked
    assert whole.checked["test pairs"] == len(recorded(root, "test"))


def test_an_export_keeps_the_records_and_passes_the_check(root, tmp_path):
    ccbuild.export(root, tmp_path, format="diffharmony", size=256)
    assert ccbuild.check(tmp_path).faults == []
    for path in root.glob("*/pairs.jsonl"):
        assert lines(tmp_path / path.relative_to(root)) == lines(path)


@pytest.mark.parametrize("options", [{}, {"method": "paper", "quality": 60, "max_size": 400}])
def test_the_starter_photos_pass_the_check(shared, tmp_path_factory, options):
    work, data = tmp_path_factory.getbasetemp() / "starter-work", tmp_path_factory.mktemp("starter")
    ccbuild.extract_checkers(shared / "starter/photos", work)
    ccbuild.make_composites(work, data, masks=shared / "starter/masks", references=2, **options)
    assert ccbuild.check(data).faults == []
