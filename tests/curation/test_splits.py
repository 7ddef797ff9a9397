import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.curation.pairing.light_splits import Precedents, split_photos
from ccbuild.curation.pairing.splits import Splitter
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.names import assign_ids
from ccbuild.dataset.work.photo import Photo

seeds = st.integers(-(10**9), 10**9)


def scenes(count):
    return [f"scene-{number}" for number in range(count)]


@given(seeds, st.floats(0.05, 0.95))
def test_the_test_share_is_close_to_the_fraction(seed, fraction):
    splits = Splitter(fraction, seed).split(scenes(1000), {})
    assert list(splits.values()).count(Split.TEST) / 1000 == pytest.approx(fraction, abs=0.06)


@given(seeds, st.integers(4, 12), st.floats(0.01, 0.99))
def test_four_scenes_give_each_split_two(seed, count, fraction):
    splits = list(Splitter(fraction, seed).split(scenes(count), {}).values())
    assert min(splits.count(split) for split in Split) >= 2


@given(seeds)
def test_fewer_are_all_for_training(seed):
    assert set(Splitter(0.5, seed).split(scenes(3), {}).values()) == {Split.TRAIN}


@given(seeds)
def test_adding_scenes_moves_none(seed):
    few, many = (Splitter(0.4, seed).split(scenes(count), {}) for count in (40, 90))
    assert few.items() <= many.items()


@given(seeds)
def test_adding_namesakes_moves_no_photo(seed):
    def split(names):
        photos = [Photo(name, id_, scene=id_) for name, id_ in zip(names, assign_ids(names), strict=True)]
        return split_photos(photos, names, Splitter(0.5, seed), {}, Precedents()).by_photo

    first, namesakes = ([f"{name}.{suffix}" for name in scenes(40)] for suffix in ("jpg", "png"))
    assert split(first).items() <= split(first + namesakes).items()


@given(seeds, st.sampled_from(["{} - Copy", "{} (1)", "Copy of {}", "backup/{}"]))
def test_adding_copies_moves_no_photo(seed, pattern):
    alone = [Photo(f"{name}.jpg", name, scene=name) for name in scenes(40)]
    with_copies = [
        Photo(f"{form.format(name)}.jpg", form.format(name), scene=pattern.format(name))
        for name in scenes(40)
        for form in (pattern, "{}")
    ]
    masked = {photo.name for photo in alone}
    before, after = (
        split_photos(photos, masked, Splitter(0.5, seed), {}, Precedents()).by_photo
        for photos in (alone, with_copies)
    )
    assert before.items() <= after.items()


@pytest.mark.parametrize("light", ["IMG_7.csv", "nus/IMG_7.csv", "img_7.CSV"])
def test_a_photo_follows_its_patch_colours_in_another_subset(light):
    precedents = Precedents([{"split": "test", "photo": "other.jpg", "reference": light}])
    assert precedents.of("day/IMG_7.jpg", None) == Split.TEST
    assert precedents.of("day/IMG_8.jpg", None) is None


@given(seeds)
def test_fixed_scenes_never_move(seed):
    fixed = dict.fromkeys(scenes(5), Split.TRAIN)
    splits = Splitter(0.1, seed).split(scenes(7), fixed)
    assert splits == fixed | {"scene-5": Split.TEST, "scene-6": Split.TEST}
