from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbuild import Light
from ccbuild.composites.builder import Builder, Mixture
from ccbuild.composites.edits import Edit
from ccbuild.composites.edits.light import Relighting
from ccbuild.curation.work import Photo
from ccbuild.datasets.layout import Split
from ccbuild.lights.references import Reference
from ccbuild.masks.foregrounds import Foreground
from ccbuild.options.datasets import PairRules

REAL = np.full((8, 8, 3), 150, np.uint8)
VASE = Foreground.of_mask("vase", np.full((8, 8), 255, np.uint8))


class Exposures(Edit):
    def __init__(self, stops):
        standard = Light.standard()
        self.changes = [
            Relighting.under(standard, "default", Reference.of_light(str(s), standard.exposed(s)))
            for s in stops
        ]

    def draw(self, *_):
        return self.changes

    def describe(self):
        return ""


def builder(count, weights=None, seed=0, min_change=3, **edits):
    weights = weights or dict.fromkeys(edits, 1)
    rules = PairRules(seed=seed, min_change=min_change)
    mixture = Mixture({name: Exposures(stops) for name, stops in edits.items()}, {False: weights}, rules)
    return Builder(mixture, Photo("a.jpg", "a"), Split.TRAIN, count)


def references(chosen):
    return [float(candidate.pair.reference) for candidate in chosen]


def test_useless_changes_are_skipped_with_their_reason_and_others_drawn():
    built = builder(2, light=[0.02, 3, -1, 0.4, -2])
    chosen = built.choose(REAL, VASE)
    assert [candidate.pair.brightness for candidate in chosen] == pytest.approx([-1, 0.4], abs=0.05)
    assert [(drop.name, drop.reason) for drop in built.skipped] == [
        ("vase under 0.02", "imperceptible"),
        ("vase under 3", "clipped"),
    ]


def test_min_change_sets_the_least_difference():
    assert references(builder(3, min_change=15, light=[0.4, -1, -0.5]).choose(REAL, VASE)) == [-1]


@given(st.integers(0, 10**6), st.floats(0.05, 20), st.integers(1, 10))
def test_edits_share_the_pairs_by_weight(seed, weight, count):
    stops = np.linspace(-2, -0.5, 10)
    chosen = builder(count, {"a": weight, "b": 1}, seed, a=stops, b=stops).choose(REAL, VASE)
    assert len(chosen) == count
    assert abs(Counter(c.pair.edit for c in chosen)["a"] - count * weight / (weight + 1)) < 1


def test_one_edit_fills_in_for_another_that_has_too_few_changes():
    chosen = builder(4, a=[-1], b=[-2, -1.5, -0.7, -0.5]).choose(REAL, VASE)
    assert references(chosen) == [-1, -2, -1.5, -0.7]


def test_a_rejected_pair_is_replaced_in_its_place():
    built = builder(3, light=[-1, -2, -1.5, -0.7, -0.5])
    chosen = built.choose(REAL, VASE)
    rejected = [chosen[1].pair.identity, ("a.jpg", "vase", "light", "-0.7")]
    assert references(built.replace_rejected(chosen, REAL, VASE, rejected)) == [-1, -0.5, -1.5]
