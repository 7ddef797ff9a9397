import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ccbuild
from ccbuild.errors import InputError
from ccbuild.evaluation.ranking import fit
from ccbuild_cli.main import main


@pytest.fixture
def votes(tmp_path):
    def save(text):
        (tmp_path / "votes.csv").write_text(text, encoding="utf-8")
        return tmp_path / "votes.csv"

    return save


def test_two_methods_have_the_odds_of_their_votes(votes):
    best, worst = ccbuild.rank(votes("winner,loser,count\nb,a,10\na,b,40\n")).ranks
    assert (best.method, best.score, worst.score) == ("a", pytest.approx(2), pytest.approx(0.5))
    half_the_log_odds_error = np.sqrt(1 / 40 + 1 / 10) / 2
    assert best.interval == pytest.approx(2 * np.exp(np.array([-1.96, 1.96]) * half_the_log_odds_error), 1e-4)


@given(arrays(float, (5, 5), elements=st.integers(1, 10**6)))
def test_the_fit_expects_as_many_wins_as_each_method_had(wins):
    np.fill_diagonal(wins, 0)
    scores = np.exp(fit(wins)[0])
    expected = ((wins + wins.T) * scores[:, None] / (scores[:, None] + scores)).sum(1)
    np.testing.assert_allclose(expected, wins.sum(1), rtol=1e-6)


def test_intervals_cover_the_truth_95_times_in_100():
    random, truth = np.random.default_rng(0), np.array([-0.6, -0.1, 0.2, 0.5])
    covered = []
    for _ in range(300):
        upper = np.triu(random.binomial(60, 1 / (1 + np.exp(truth - truth[:, None]))), 1)
        logs, errors = fit(upper + np.tril(60 - upper.T, -1))
        covered += list(abs(logs - truth) < 1.96 * errors)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_a_spreadsheets_file_reads_as_a_plain_one(votes):
    plain = ccbuild.rank(votes("winner,loser\nOurs,DIH\nOurs,DIH\nDIH,Ours\n"))
    assert (
        ccbuild.rank(votes("\ufeffStudy 1\n\nLoser;WINNER;Count\nDIH;Ours;2,0\n;;\nours ; dih;1\n")) == plain
    )


def test_an_unbeaten_method_gets_a_finite_score_and_a_note(votes):
    result = CliRunner().invoke(main, ["rank", str(votes("winner,loser,count\na,b,4\n"))])
    assert result.stdout.splitlines()[1].split()[:2] == ["a", "3.000"]  # the root of 4.5 to 0.5
    assert "went one way" in result.stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,b\nb,a\nc,d\n", r"do not connect all methods.*a, b \| c, d"),
        ("a,b,1\nb,c,0\n", "do not connect all methods"),
        ("", "no votes"),
        ("a,A\n", "line 2.*both winner and loser"),
        ("a,\n", "needs both"),
        ("a,b,\n", "count is empty"),
        ("a,b,-1\n", "from 0"),
        ("a,b,1.200\n", "ambiguous"),
    ],
)
def test_unusable_votes_are_explained(rows, message, votes):
    with pytest.raises(InputError, match=message):
        ccbuild.rank(votes(f"winner,loser,count\n{rows}"))
