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
    def save(text, name="votes.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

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
        logs, covariance = fit(upper + np.tril(60 - upper.T, -1))
        covered += list(abs(logs - truth) < 1.96 * np.sqrt(covariance.diagonal()))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("unit", ["rater", "picture"])
def test_intervals_follow_the_raters_or_pictures_that_disagree(unit, votes):
    """Thirty units always choose a, and twenty b: that is 50 votes' worth of knowledge, and not 1000."""
    other = {"rater": "picture", "picture": "rater"}[unit]
    rows = [f"{n},{m},{'a,b' if n < 30 else 'b,a'}\n" for n in range(50) for m in range(20)]
    files = [votes(f"{unit},{other},winner,loser\n" + "".join(rows[n::2]), f"{n}.csv") for n in (0, 1)]
    ranking = ccbuild.rank(files)
    assert ranking.ranks[0].score == pytest.approx(np.sqrt(30 / 20))
    width = np.ptp(np.log(ranking.ranks[0].interval))
    assert width == pytest.approx(2.01 * np.sqrt(1 / 30 + 1 / 20), rel=0.07)
    assert f"50 {unit}s" in ranking.conventions
    assert ccbuild.rank([files[0].parent, files[1]]) == ranking


def test_a_raters_name_may_be_typed_in_any_way(votes):
    ranking = ccbuild.rank(votes("Participant ID,winner,loser\nZo\u00eb,a,b\nZOE\u0308 ,b,a\nBo,a,b\n"))
    assert "resampling 2 raters" in ranking.conventions


def test_files_that_name_no_rater_are_one_each(votes):
    files = [votes("winner,loser\n" + f"{outcome}\n" * 20, f"{outcome}.csv") for outcome in ("a,b", "b,a")]
    ranking = ccbuild.rank(files)
    assert "resampling 2 raters" in ranking.conventions
    assert ranking.ranks[0].score == pytest.approx(1)


@pytest.mark.parametrize("column", ["n", "Total", "N votes", "vote_count", "frequency", "#", "times"])
def test_a_tally_is_found_under_its_usual_names(column, votes):
    assert ccbuild.rank(votes(f"winner,loser,{column}\na,b,40\nb,a,10\n")).ranks[0].score == pytest.approx(2)


def test_no_column_of_numbers_is_passed_over_in_silence(votes):
    path = votes("winner,loser,Anzahl\na,b,40\nb,a,10\n")
    with pytest.raises(InputError, match=r"'anzahl' may hold tallies.*--count"):
        ccbuild.rank(path)
    assert [ccbuild.rank(path, count=name).ranks[0].wins for name in ("Anzahl", "none")] == [40, 1]

    for header, rows in (("n,total", ["4,5"] * 4), ("n", "1234")):  # two tallies; the rows' numbers
        with pytest.raises(InputError, match="may hold tallies"):
            ccbuild.rank(votes(f"winner,loser,{header}\n" + "".join(f"a,b,{row}\n" for row in rows)))

    ranking = ccbuild.rank(votes("winner,loser,age,seconds\na,b,40,2\na,b,31,2\nb,a,31,3\n"))
    assert (ranking.ranks[0].wins, len(ranking.notes)) == (2, 1)
    assert "'age' was not read" in ranking.notes[0]
    assert ccbuild.rank(votes("winner,loser,wins,total\na,b,4,5\nb,a,1,5\n")).ranks[0].wins == 4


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
        ("a,b,3\nb,a\n", "line 3.*count is empty"),
        ("a,blind-0123456789abcdef0123456789,1\n", "line 2.*damaged"),
    ],
)
def test_unusable_votes_are_explained(rows, message, votes):
    with pytest.raises(InputError, match=message):
        ccbuild.rank(votes(f"winner,loser,count\n{rows}"))
