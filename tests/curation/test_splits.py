import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild.curation.splits import Splitter
from ccbuild.dataset.layout import Split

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
def test_fixed_scenes_never_move(seed):
    fixed = dict.fromkeys(scenes(5), Split.TRAIN)
    splits = Splitter(0.1, seed).split(scenes(7), fixed)
    assert splits == fixed | {"scene-5": Split.TEST, "scene-6": Split.TEST}
