import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.datasets.layout import Split
from ccbuild.datasets.splits import Assignment, Member, Splits, StoredSplits
from ccbuild.options.datasets import PairRules

seeds = st.integers(-(10**9), 10**9)


def photos(count, start=0):
    return [Member(f"p{n}.jpg", f"content-{n}", f"p{n}", f"p{n}") for n in range(start, start + count)]


def split(members, fraction=0.3, seed=0, own=None, others=()):
    rules = PairRules(test_fraction=fraction, seed=seed)
    return Splits(members, {m.scene for m in members}, rules, own or StoredSplits(), StoredSplits(others))


def in_test(splits):
    return {name for name, found in splits.by_photo.items() if found == Split.TEST}


@given(seeds, st.integers(4, 200), st.floats(0.01, 0.99))
def test_the_cut_meets_the_fraction_but_leaves_each_split_two_scenes(seed, count, fraction):
    assert len(in_test(split(photos(count), fraction, seed))) == min(
        max(round(fraction * count), 2), count - 2
    )


@given(seeds)
def test_fewer_than_four_are_all_for_training(seed):
    assert set(split(photos(3), 0.5, seed).by_photo.values()) == {Split.TRAIN}


@given(
    st.lists(
        st.tuples(seeds, st.floats(0, 1), st.integers(0, 20), st.integers(1, 20)), min_size=2, max_size=5
    )
)
def test_no_photo_ever_moves_whatever_comes_and_goes(builds):
    stored, first = StoredSplits(), {}
    for seed, fraction, start, count in builds:
        splits = split(photos(count, start), fraction, seed, stored)
        assert all(first.setdefault(name, found) == found for name, found in splits.by_photo.items())
        stored = splits.stored()


@given(seeds)
def test_growth_brings_the_share_back_to_the_fraction(seed):
    assert len(in_test(split(photos(40), 0.25, seed, split(photos(3), 0.25, seed).stored()))) == 10


def test_a_renamed_photo_is_known_by_content_and_an_edited_one_by_name():
    first = split(photos(10))
    renamed = [Member(f"x{m.name}", m.checksum, f"x{m.scene}", f"x{m.label}") for m in photos(10)]
    edited = [Member(m.name, f"new-{m.checksum}", m.scene, m.label) for m in photos(10)]
    assert in_test(split(renamed, own=first.stored())) == {f"x{name}" for name in in_test(first)}
    assert in_test(split(edited, seed=5, own=first.stored())) == in_test(first)


def test_when_two_scenes_merge_the_tested_photo_is_dropped_and_never_trained_on():
    first = split(photos(10))
    tested, trained = min(in_test(first)), min(first.by_photo.keys() - in_test(first))
    merged = [
        Member(m.name, m.checksum, "one" if m.name in (tested, trained) else m.scene, m.label)
        for m in photos(10)
    ]
    second = split(merged, own=first.stored())
    assert list(second.dropped) == [tested]
    assert second.by_photo[trained] == Split.TRAIN
    assert split(photos(10), own=second.stored()).by_photo == first.by_photo


@pytest.mark.parametrize("lookalikes", [{Split.TRAIN}, {Split.TEST}, set(Split)])
def test_a_scene_follows_its_lookalikes_or_is_dropped_if_they_are_in_both_splits(lookalikes):
    splits = split([Member("a.jpg", "a", "a", "a", lookalikes), *photos(9)])
    assert splits.by_photo.get("a.jpg") == (min(lookalikes) if len(lookalikes) == 1 else None)
    assert ("a.jpg" in splits.dropped) == (len(lookalikes) == 2)


@pytest.mark.parametrize("light", ["P7.csv", "nus/p7.csv", "p7.CSV"])
def test_a_photo_follows_its_patch_colours_in_another_subset(light):
    assert in_test(split(photos(9), 0, others=[Assignment(light, "colours", Split.TEST)])) == {"p7.jpg"}
