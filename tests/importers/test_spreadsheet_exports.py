"""Sample tables with total rows, missing scores, intervals and decimal commas."""

import pandas as pd
import pytest

from crucible import api

LABELLED = "problem,answer,correct,tokens\na,1,1,10\na,2,0,20\nb,3,1,30\nb,3,1,40\n"


@pytest.fixture
def read_curve(tmp_path):
    def read_text(text):
        (tmp_path / "s.csv").write_text(text)
        return api.curve(tmp_path / "s.csv")

    return read_text


def get_accuracy(curve, strategy="majority", n=1):
    return curve.points.set_index(["strategy", "n"]).loc[(strategy, n), "accuracy"]


@pytest.mark.parametrize(
    "summary", ["Total,,3,100", "Grand Total:,,,100\nAverage,,0.75,25", ",Total,3,100", ",,3,100", "Yhteensä,,3,100"]
)
def test_total_rows_are_omitted(read_curve, summary):
    curve = read_curve(LABELLED + summary)
    pd.testing.assert_frame_equal(curve.points, read_curve(LABELLED).points)
    assert "total rows" in curve.remarks[0] and "line 6" in curve.remarks[0]


def test_subtotals_are_omitted(read_curve):
    curve = read_curve(LABELLED.replace("b,3", "a Total,,1,30\nb,3", 1) + "b Total,,2,70")
    pd.testing.assert_frame_equal(curve.points, read_curve(LABELLED).points)


def test_total_row_that_sums_the_answers_is_rejected(read_curve):
    with pytest.raises(api.CrucibleError, match="line 6: 'TOTAL' looks like a total row"):
        read_curve(LABELLED + "TOTAL,9,3,100")


def test_no_break_space_does_not_split_a_problem(read_curve):
    assert read_curve("problem,answer,gold\nq 1,1,1\nq\u00a01,1,1").points["problems"].max() == 1


def test_problem_may_be_named_like_a_total(read_curve):
    assert read_curve(LABELLED + "sum,4,1,10\nsum,,0,10").points["problems"].max() == 3
    assert read_curve("problem,answer,gold\nmax,1,1\nmin,1,1\nsum,1,1").points["problems"].max() == 3


@pytest.mark.parametrize("missing", ["", "nan", "N/A", '"[0.9, null]"'])
def test_sample_without_a_score_abstains_only_in_scored_strategies(read_curve, missing):
    curve = read_curve(f"problem,answer,gold,score\na,1,1,{missing}\na,1,1,0.2\na,2,1,0.3")
    assert (get_accuracy(curve, "majority", 3), get_accuracy(curve, "best_of_n", 3)) == (1, 0)
    assert "1 samples have no score" in curve.remarks[-1]


@pytest.mark.parametrize(
    ("rows", "pool_size"),
    [
        (['a,"(0, 1)","[0, 1]"', 'b,"[2, 5]","[2, 5]"'], 1),
        (['a,7,"[7, 8]"', "b,3,3"], 1),
        (['a,"x \\in [0, 2]","[0, 1]"', 'b,"\\left[2, 5\\right]","[2, 5]"'], 1),
        (['a,"[0, 1]","[1, 2]"', 'b,3,"[3, 3]"', 'c,4,"[4, 5]"'], 2),
        (["a,\"(0, 1]\",\"['(0, 1]', '2']\""], 2),
    ],
)
def test_intervals_and_pools_are_distinguished_by_all_rows(read_curve, rows, pool_size):
    curve = read_curve("\n".join(["problem,gold,answer", *rows]))
    assert curve.points["n"].max() == pool_size and get_accuracy(curve) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "text",
    [
        "problem;answer;gold;score\na;7/2;3,5;0,9\na;3;3,5;0,2",
        "problem;answer;gold\na;7/2;3,5\na;5,3;3,5",
        "problem;answer;gold\na;1/8;0,125\na;3;0,125",
        "problem;response;gold\na;The answer is 2.5.;2,5\na;The answer is 2.;2,5",
        "problem;answer;gold\na;1250.5;1.250,5\na;1250;1.250,5",
        "problem;answer;gold\na;1250,5;1 250,5\na;1250;1 250,5",
        "problem;answer;gold;score\na;1.250,50;1250,5;0,9\na;1.250,6;1250,5;0,2",
        "problem;answer;gold\na;2,5;2.5\na;2,6;2.5",
        "problem;answer;gold;score\na;2,50;2,5;0,9\na;2,6;2,5;0,2",
        "problem;answer;gold;score\na;2.375;2,375;0,9\na;2375;2,375;0,2",
    ],
)
def test_decimal_commas_are_converted_given_evidence(read_curve, text):
    curve = read_curve(text)
    assert get_accuracy(curve) == 0.5 and "decimal comma" in curve.remarks[0]


def test_lists_and_thousands_keep_their_commas(read_curve):
    assert get_accuracy(read_curve("problem;answer;gold\na;5, 3;3,5\nb;1250;1,250")) == 1


@pytest.mark.parametrize(
    "text",
    [
        "problem;answer;gold;score\na;19/8;2,375;0,5",
        "problem;answer;gold\na;3.5;3,5\nb;0.5;0.5",
        "problem;answer;gold\na;1;1.250,5\nb;1;2.500",
    ],
)
def test_ambiguous_comma_is_rejected(read_curve, text):
    with pytest.raises(api.CrucibleError, match="line 2: gold .* may have a decimal comma"):
        read_curve(text)
