import pickle
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

import ccbuild
from ccbuild.errors import InputError

RENDERED = Path(__file__).parents[1] / "fixtures/format-1/dataset"


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(RENDERED, tmp_path / "root")


def fmse(item):
    squares = (255 * (item["composite"] - item["real"])) ** 2
    return float((squares * item["mask"]).sum() / (3 * item["mask"].sum()))


@pytest.mark.parametrize(
    ("split", "size", "tolerance"), [("test", 64, 1e-5), ("train", "full", 1e-5), ("train", 96, 0.01)]
)
def test_items_are_the_pairs_that_score_sees(split, size, tolerance):
    pairs = ccbuild.PairDataset(RENDERED, split=split, size=size)
    rows = ccbuild.score(RENDERED, split=split, size=size, workers=1).rows
    assert [pairs.name(index) for index in range(len(pairs))] == [row.pair.name for row in rows]
    assert list(map(fmse, pairs)) == pytest.approx([r.scores["composite"].fmse for r in rows], rel=tolerance)


def test_items_are_rgb_with_channels_first():
    pairs = ccbuild.PairDataset(RENDERED / "HChecker", size=None)
    composite = ccbuild.read_photo(RENDERED / pairs.name(0).replace("/", "/composite_images/"))
    torch.testing.assert_close(pairs[0]["composite"], torch.tensor(composite).permute(2, 0, 1) / 255)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_a_loaders_workers_give_the_same_batches_and_name_a_bad_file(root):
    pairs = pickle.loads(pickle.dumps(ccbuild.PairDataset(root, size=32, subsets="HChecker")))
    (batch,) = DataLoader(pairs, 8, num_workers=2)
    shapes = {"composite": (8, 3, 32, 32), "mask": (8, 1, 32, 32), "real": (8, 3, 32, 32)}
    assert {name: tensor.shape for name, tensor in batch.items()} == shapes
    assert all(torch.equal(batch[name][-1], tensor) for name, tensor in pairs[-1].items())
    assert batch["mask"].unique().tolist() == [0, 1]

    Image.new("RGB", (20, 10)).save(root / pairs.name(0).replace("/", "/composite_images/"))
    with pytest.raises(InputError, match=r"_1\.jpg: It is 20x10"):
        list(DataLoader(pairs, 8, num_workers=1))
    lenient = ccbuild.PairDataset(root, size=32, skip_unreadable=True)
    with pytest.warns(UserWarning, match="is skipped"):
        assert torch.equal(lenient[0]["composite"], batch["composite"][1])


def test_a_subset_that_the_roots_lists_lack_is_named(root):
    lines = (root / "IHD_train.txt").read_text().splitlines(keepends=True)
    (root / "IHD_train.txt").write_text("".join(line for line in lines if "HVIDIT" not in line))
    with pytest.warns(UserWarning, match="HVIDIT is left out"):
        assert len(ccbuild.PairDataset(root)) == 8
    assert len(ccbuild.PairDataset(root, subsets=["HChecker", "HVIDIT"])) == 12
