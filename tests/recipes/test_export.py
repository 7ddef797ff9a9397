import json
import shutil
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, PngImagePlugin

import ccbuild
from ccbuild.jobs import output
from ccbuild_cli.main import main
from tests import foreign, trainers
from tests.foreign import add_photo, contents, photo, save

FORMATS = ["harmonizer", "diffharmony", "webdataset", "parquet"]
LOADERS = {"harmonizer": trainers.harmonizer_training, "diffharmony": trainers.diffharmony}
STEMS = {"train": ["a_1_1", "a_1_2", "b_1_1", "b_1_2"], "test": ["c_1_1", "c_1_2"]}


@pytest.fixture
def root(tmp_path_factory):
    return foreign.write_dataset(tmp_path_factory.mktemp("data"))


@pytest.fixture
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("export") / "out"


@pytest.fixture
def load_dataset(monkeypatch, tmp_path):
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE"):
        monkeypatch.setenv(name, "1")
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda folder: datasets.load_dataset(str(folder), cache_dir=str(tmp_path))


def source(root, stem):
    files = f"composite_images/{stem}.jpg", f"masks/{stem[:3]}.png", f"real_images/{stem[0]}.jpg"
    return trainers.load(*(root / "Set" / file for file in files))


def assert_same_pictures(found, expected):
    composite, mask, real = map(np.asarray, found)
    assert np.array_equal(composite, expected[0])
    assert np.array_equal(mask > 0, expected[1])
    assert np.array_equal(real, expected[2])


@pytest.mark.parametrize("kind", LOADERS)
def test_each_trainer_loads_the_source_pictures_from_a_moved_export(root, out, kind):
    before = contents(root)
    expected = {stem: source(root, stem) for stems in STEMS.values() for stem in stems}
    ccbuild.export(root, out, format=kind)
    assert contents(root) == before
    shutil.rmtree(root)
    moved = out.rename(out.with_name("moved"))
    for loader in [LOADERS[kind], *trainers.IHARMONY4_LOADERS]:
        for split, stems in STEMS.items():
            for stem, triple in zip(stems, loader(moved, split), strict=True):
                assert_same_pictures(trainers.load(*triple), expected[stem])
    assert contents(moved).items() >= before.items()  # byte for byte
    assert ccbuild.check(moved).passed


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_webdataset_loads_the_shards(root, out):
    import webdataset

    summary = ccbuild.export(root, out, format="webdataset", shard_size=3)
    assert summary.written == {"train pairs": 4, "test pairs": 2, "shards": 3}
    for split, stems in STEMS.items():
        shards = [str(path) for path in out.glob(f"data/{split}-*.tar")]
        samples = {s["__key__"]: s for s in webdataset.WebDataset(shards, shardshuffle=False).decode("pil")}
        assert sorted(samples) == [f"Set/{stem}" for stem in stems]
        for stem in stems:
            sample = samples[f"Set/{stem}"]
            pictures = sample["composite.jpg"], sample["mask.png"].convert("L"), sample["real.jpg"]
            assert_same_pictures(pictures, source(root, stem))
            assert sample["json"]["scene"] == stem[0]


@pytest.mark.parametrize(
    ("kind", "columns"),
    [("parquet", ["composite", "mask", "real"]), ("webdataset", ["composite.jpg", "mask.png", "real.jpg"])],
)
def test_datasets_finds_splits_and_pictures_from_the_card(root, out, load_dataset, kind, columns):
    ccbuild.export(root, out, format=kind, shard_size=3)
    loaded = load_dataset(out)
    assert {split: len(rows) for split, rows in loaded.items()} == {"train": 4, "test": 2}
    for split, rows in loaded.items():
        assert {type(rows.features[column]).__name__ for column in columns} == {"Image"}
        for row in rows:
            stem = row.get("json", row)["name"].removeprefix("Set/")
            assert stem in STEMS[split]
            assert_same_pictures([row[column] for column in columns], source(root, stem))


def test_one_split_with_only_a_subset_list_loads(root, out, load_dataset):
    for name in ("IHD_train.txt", "IHD_test.txt", "Set/Set_train.txt"):
        (root / name).unlink()
    ccbuild.export(root, out, format="parquet")
    assert {split: len(rows) for split, rows in load_dataset(out).items()} == {"test": 2}


@pytest.mark.parametrize("removed", ["IHD_*.txt", "Set/*.txt"])
def test_missing_lists_are_made(root, out, removed):
    lists = {name: text for name, text in contents(root).items() if name.endswith(".txt")}
    for path in root.glob(removed):
        path.unlink()
    ccbuild.export(root, out, format="diffharmony")
    assert contents(out).items() >= lists.items()


@pytest.mark.parametrize(
    ("options", "size"),
    [({"max_size": 50}, (50, 36)), ({"size": 128}, (128, 128)), ({"size": 224}, (224, 224))],
)
def test_resizing_keeps_the_three_files_in_line(root, out, options, size):
    save(root / "Set/real_images/a.jpg", photo("a"), quality=90, subsampling=0)
    ccbuild.export(root, out, format="harmonizer", quality=98, **options)
    for loader in (trainers.dovenet, trainers.harmonizer_training):
        composite, mask, real = trainers.load(*loader(out, "train")[0])
        for found, original in ((real, photo("a")), (composite, foreign.composite(photo("a")))):
            expected = np.array(Image.fromarray(original).resize(size, Image.Resampling.BICUBIC))
            assert cv2.PSNR(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (found, expected))) > 33
        drawn = np.array(Image.fromarray(foreign.mask()).resize(size, Image.Resampling.BILINEAR)) > 127
        assert np.mean(mask != drawn) < 0.01
    first, _, second = trainers.dovenet(out, "train")[0]
    with Image.open(first) as one, Image.open(second) as other:
        assert (one.quantization, one.layer) == (other.quantization, other.layer)
    assert ccbuild.check(out).faults == []


@pytest.mark.parametrize("side", [512, 513])
def test_a_picture_that_is_decoded_reduced_still_fits_its_mask(root, out, side):
    square = np.zeros((side, side), np.uint8)
    square[:, side * 7 // 8 :] = 255
    for name in ("real_images/c.jpg", "masks/c_1.png", "composite_images/c_1_1.jpg"):
        save(root / "Set" / name, square)
    ccbuild.export(root, out, format="diffharmony", size=64)
    composite, mask, _ = source(out, "c_1_1")
    assert np.array_equal(composite[..., 0] > 127, mask)


def test_pictures_within_max_size_are_copied(root, out):
    ccbuild.export(root, out, format="diffharmony", max_size=foreign.WIDTH, quality=50)
    assert contents(out).items() >= contents(root).items()


def test_a_turned_real_image_is_encoded_again_with_its_composites(root, out):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(root / "Set/real_images/a.jpg", np.rot90(photo("a")), exif=exif)
    summary = ccbuild.export(root, out, format="diffharmony", quality=90)
    before, after = contents(root), contents(out)
    assert {name.rpartition("/")[2] for name in before if before[name] != after[name]} == {
        "a.jpg",
        "a_1_1.jpg",
        "a_1_2.jpg",
    }
    assert "2 pairs were encoded again" in summary.notes[0]
    assert ccbuild.check(out).faults == []


@pytest.mark.parametrize("progressive", [False, True])
def test_copies_lose_their_metadata_and_keep_their_pixels(root, out, progressive):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010E] = "secret"
    text.add_text("place", "secret")
    real = root / "Set/real_images/a.jpg"
    save(real, photo("a"), exif=exif, comment="secret", progressive=progressive)
    real.write_bytes(real.read_bytes() + b"secret\xff\xd9")
    save(root / "Set/masks/a_1.png", foreign.mask(), pnginfo=text)
    ccbuild.export(root, out, format="diffharmony")
    assert not any(b"secret" in data for data in contents(out).values())
    assert_same_pictures(source(out, "a_1_1"), source(root, "a_1_1"))


@pytest.mark.parametrize(
    "stored", [foreign.mask() // 255, cv2.blur(foreign.mask(), (3, 3)), foreign.mask() > 0]
)
def test_a_mask_of_another_kind_becomes_0_and_255(root, out, stored):
    save(root / "Set/masks/a_1.png", stored)
    ccbuild.export(root, out, format="diffharmony")
    assert np.sum(source(out, "a_1_1")[1] != (foreign.mask() > 0)) <= 4  # the blurred corners


def test_names_that_break_trainers_are_changed_and_recorded(root, out):
    for name in ("IMG_1", "IMG.1", "IMG-1", "חדר"):
        add_photo(root, name, "train", subset="my masks")
    ccbuild.export(root, out, format="diffharmony", subsets="my masks")
    for loader in [trainers.diffharmony, *trainers.IHARMONY4_LOADERS]:
        reals = {trainers.load(*triple)[2].tobytes() for triple in loader(out, "train")}
        assert len(reals) == 4
    (folder,) = out.glob("*/pairs.jsonl")
    records = [json.loads(line) for line in folder.read_text().splitlines()]
    assert {record["real"] for record in records} >= {"real_images/IMG-1.jpg", "real_images/חדר.jpg"}
    assert "my masks/IMG_1_1_2.jpg" in {record["renamed_from"] for record in records}


def test_bad_pairs_are_named_and_left_out_of_the_lists(root, out):
    truncated = root / "Set/composite_images/a_1_1.jpg"
    truncated.write_bytes(truncated.read_bytes()[:3000])
    save(root / "Set/composite_images/b_1_1.jpg", photo("b")[2:])
    save(root / "Set/masks/c_1.png", foreign.mask() * 0)
    foreign.add_to_lists(root, "a_1_2.jpg", "test")
    dropped = ccbuild.export(root, out, format="diffharmony").inputs["pairs"].dropped
    assert {drop.name: drop.reason for drop in dropped} == {
        "Set/a_1_1.jpg": "unreadable",
        "Set/a_1_2.jpg": "duplicate",
        "Set/b_1_1.jpg": "wrong-size",
        "Set/c_1_1.jpg": "empty-mask",
        "Set/c_1_2.jpg": "empty-mask",
    }
    assert (out / "Set/Set_train.txt").read_text() == "a_1_2.jpg\nb_1_2.jpg\n"
    assert ccbuild.check(out).passed


@pytest.mark.parametrize("kind", FORMATS)
def test_a_stopped_run_carries_on_to_the_bytes_of_an_unbroken_one(root, out, tmp_path, monkeypatch, kind):
    options = {"format": kind, "shard_size": 2, "size": 64}
    ccbuild.export(root, tmp_path, workers=2, **options)
    ccbuild.export(root, out, **options | {"size": 32, "shard_size": 1})
    write, written, is_full = output.write_atomically, [], True

    def write_until_full(path, *content):
        if is_full and path.name in ("c.jpg", "test-00000.tar", "test-00000.parquet"):
            raise ccbuild.CcbuildError("No space left on device")
        written.append(path.name)
        write(path, *content)

    monkeypatch.setattr(output, "write_atomically", write_until_full)
    with pytest.raises(ccbuild.CcbuildError, match="No space"):
        ccbuild.export(root, out, workers=1, **options)
    stopped = contents(out)
    assert b"unfinished" in stopped.pop("README.md")
    assert stopped.items() < contents(tmp_path).items()
    assert not list(out.rglob("*.txt"))

    is_full = False
    written.clear()
    ccbuild.export(root, out, workers=1, **options)
    assert contents(out) == contents(tmp_path)
    assert not [name for name in written if name.startswith(("a_", "b_", "train-"))]


def test_a_rerun_follows_changes_to_the_source(root, out):
    ccbuild.export(root, out, format="diffharmony")
    save(root / "Set/composite_images/a_1_1.jpg", photo("a"))
    (root / "IHD_test.txt").write_text("")
    ccbuild.export(root, out, format="diffharmony")
    assert_same_pictures(source(out, "a_1_1"), source(root, "a_1_1"))
    assert not list(out.rglob("c[_.]*"))


def test_parquet_stores_a_shared_real_image_once(root, out):
    ccbuild.export(root, out, format="parquet")
    assert (out / "data/test-00000.parquet").read_bytes().count(
        (root / "Set/real_images/c.jpg").read_bytes()
    ) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "zip"}, "Choose from"),
        ({"size": 64, "max_size": 64}, "not both"),
        ({"size": 0}, "--size"),
        ({"size": 10**6}, "--size"),
        ({"shard_size": 0}, "--shard-size"),
        ({"subsets": ["Nope"]}, "no subset Nope"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(root, out, options, message):
    with pytest.raises(ccbuild.InputError, match=message):
        ccbuild.export(root, out, **{"format": "webdataset"} | options)
    assert not out.exists()


def test_the_source_and_other_folders_are_not_written_to(root, out):
    save(out / "holiday.jpg", photo("a"))
    for folder, message in ((root, "overlaps"), (root / "new", "overlaps"), (out, "did not write")):
        with pytest.raises(ccbuild.InputError, match=message):
            ccbuild.export(root, folder, format="webdataset")
    assert not (root / "new").exists()


def test_the_command_reports_counts_and_a_missing_extra(root, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    command = ["export", str(root), "-o", str(out), "--format"]
    result = CliRunner().invoke(main, [*command, "parquet"])
    assert result.exit_code == 1
    assert ".[parquet]" in result.stderr
    result = CliRunner().invoke(main, [*command, "WebDataset", "--size", "32"])
    assert "4 train pairs, 2 test pairs, 2 shards" in result.stdout
