import numpy as np
import pytest
from click.testing import CliRunner

from ccbuild.errors import InputError
from ccbuild.samples.folders import write_sample_photos
from tools import fit_proposal_weights as fitting
from tools.fit_proposal_weights import NAMES, Example


def made_up(count, seed=0, candidates=20):
    """Candidates that are right with a log odds of 2 * whole - 30 * straddling."""
    rng = np.random.default_rng(seed)
    weights = np.array([{"whole": 2, "straddling": -30}.get(name, 0) for name in NAMES])
    traits = rng.normal(size=(count, candidates, len(NAMES))) * np.where(weights < 0, 0.1, 1)
    right = traits @ weights + rng.logistic(size=(count, candidates)) > 0
    return weights, [Example(*each) for each in zip(traits, np.where(right, 0.9, 0.3), strict=True)]


def test_the_fit_recovers_the_weights_in_the_traits_own_units():
    weights, examples = made_up(200)
    assert fitting.fit(examples) == pytest.approx(weights, rel=0.1, abs=0.15)
    assert fitting.cross_validate(examples) > 190


def test_cross_validation_gives_no_credit_for_fitting_noise():
    rng = np.random.default_rng(0)
    examples = [Example(rng.normal(size=(3, len(NAMES))), np.eye(3)[0]) for _ in range(6)]
    weights = fitting.fit(examples)
    assert fitting.cross_validate(examples) <= 3
    assert sum(each.is_ranked_right(weights) for each in examples) >= 5


def test_a_photo_with_no_candidate_or_only_a_floor_counts_as_wrong():
    for candidates in (0, 1):
        example = Example(np.full((candidates, len(NAMES)), 9.0), np.ones(candidates))
        assert not example.is_ranked_right(np.ones(len(NAMES)))


def test_too_little_to_fit_is_refused():
    _, examples = made_up(5)
    with pytest.raises(InputError, match="at least 5"):
        fitting.comparison(examples[:4])
    with pytest.raises(InputError, match="both right and wrong"):
        fitting.comparison([Example(each.traits, 0 * each.ious) for each in examples])


def test_a_second_run_reads_the_traits_from_the_cache(tmp_path, monkeypatch):
    photos, masks = write_sample_photos(tmp_path, 5, size=(160, 120))
    _, unmeasured = made_up(5)
    monkeypatch.setattr(fitting, "measure", lambda *_: unmeasured.pop())
    arguments = [str(photos), str(masks), "--cache", str(tmp_path / "traits")]
    first, second = (CliRunner().invoke(fitting.main, arguments, catch_exceptions=False) for _ in range(2))
    assert "Photos, of 5," in first.output
    assert second.output == first.output
