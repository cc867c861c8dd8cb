"""`crucible curve` and `crucible grade` on users' sample files."""

import json
from pathlib import Path

import pandas as pd
import pytest

CSV = """problem,answer,gold,score,tokens,verifier_tokens
a,1/2,0.5,0.2,10,5
a,0.50,0.5,0.3,20,5
a,3,0.5,0.9,30,5
a,,0.5,1.0,40,5
b,7,8,0.1,10,5
b,8,8,0.8,10,5
b,7,8,0.1,10,5
b,9,8,0.1,10,5
"""


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def parse_points(result):
    assert result.code == 0, result.err
    return {(row["strategy"], row["n"]): row for row in json.loads(result.out)}


def test_curve_matches_analytic_values(crucible):
    Path("s.csv").write_text(CSV)
    points = parse_points(crucible("curve", "s.csv", "--json"))
    accuracies_at_four = {strategy: row["accuracy"] for (strategy, n), row in points.items() if n == 4}
    assert accuracies_at_four == {"majority": 0.5, "adaptive": 0.5, "best_of_n": 0.5, "weighted": 0.5, "oracle": 1.0}
    assert points["majority", 1]["accuracy"] == 3 / 8
    assert points["oracle", 2]["accuracy"] == pytest.approx((5 / 6 + 3 / 6) / 2, abs=1e-6)
    best_of_two, majority_of_two = points["best_of_n", 2], points["majority", 2]
    assert [best_of_two[name] for name in ("policy_tokens", "verifier_tokens", "flops")] == [35, 10, None]
    assert [majority_of_two[name] for name in ("verifier_tokens", "verifier", "problems")] == [0, None, 2]
    assert [key[0] for key, row in points.items() if row["privileged"]] == ["oracle"] * 3


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("problem,answer", " Problem ,ANSWER"),
        CSV.replace("b,7", ",,,,,\n\nb,7"),
        CSV.replace("\n", ",\n"),
        CSV.replace(",", "\t"),
        "sep=;\n" + CSV.replace(",", ";").replace(".", ",").replace("0,5", "0.5"),
        'My run, of "today"\n\n' + CSV,
        CSV.replace("b,7", CSV.split()[0] + "\nb,7", 1),
    ],
)
def test_csv_dialects_give_the_same_curve(crucible, content):
    Path("s.csv").write_text(CSV)
    expected_output = crucible("curve", "s.csv", "--json").out
    Path("s.csv").write_bytes(content.encode())
    assert crucible("curve", "s.csv", "--json").out == expected_output


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((CSV + "Total: 8 rows\n").encode(), "line 10: got 1 cells, but the header has 6"),
        (CSV.replace(",40,", ",1.040,").encode(), "no thousands separator"),
        (CSV.encode("utf-16"), "not UTF-8"),
        (CSV.replace("0.9", "high").encode(), "line 4: score must be a plain number"),
        (CSV.replace("b,9,8", "b,9,").encode(), "line 9: gold is empty"),
        (CSV.replace("b,9,8", "b,9,9").encode(), "line 9: problem b has the gold"),
        (CSV.replace("40", "-40").encode(), "tokens must not be negative; got -40"),
        (CSV.replace("gold", "truth").encode(), "no column gold or correct"),
        (b"problem,answer,correct\na,1,\n", "line 2: gold is empty"),
        (b"", "no rows"),
        (("problem,answer,correct\n" + "a,1,1\n" * 1001).encode(), "limit is 1000"),
    ],
)
def test_invalid_file_exits_2_with_its_cause(crucible, content, message):
    Path("s.csv").write_bytes(content)
    result = crucible("curve", "s.csv", "--json")
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_stored_labels_are_used_unless_regraded_and_columns_can_be_renamed(crucible):
    write_lines("s.jsonl", [{"id": 1, "response": r"\boxed{\$78}", "gold": 78, "correct": "FALSE"}])
    arguments = ("curve", "s.jsonl", "--json", "--column", "problem=id")
    assert parse_points(crucible(*arguments))["majority", 1]["accuracy"] == 0
    regraded = crucible(*arguments, "--regrade")
    assert parse_points(regraded)["majority", 1]["accuracy"] == 1
    assert "changed 1 stored labels" in regraded.err


@pytest.mark.parametrize("tokens", [[None, None], [0, 0], [5, None]])
def test_unknown_cost_is_null(crucible, tokens):
    write_lines(
        "s.jsonl", [{"problem": 1, "answer": 1, "correct": True, "score": 1, "tokens": count} for count in tokens]
    )
    row = parse_points(crucible("curve", "s.jsonl", "--json", "--out", "out"))["best_of_n", 2]
    assert (row["policy_tokens"], row["verifier_tokens"]) == (None, None)


def test_curve_stops_at_the_smallest_pool_size(crucible):
    Path("s.csv").write_text(CSV.removesuffix("b,9,8,0.1,10,5\n"))
    result = crucible("curve", "s.csv", "--json")
    assert {n for _, n in parse_points(result)} == {1, 2, 3}
    assert "stops at 3" in result.err


def test_out_writes_tables_and_figures_with_escaped_text(crucible):
    name = "=$x_$[red].jsonl"
    write_lines(
        name, [{"problem": problem, "seed": "@s", "answer": 1, "correct": True, "score": 1} for problem in "aabb"]
    )
    result = crucible("curve", name, "--out", "out")
    assert result.code == 0 and name in result.out
    assert {path.name for path in Path("out").iterdir()} >= {"curve.svg", "seeds.png", "differences.csv"}
    assert pd.read_csv("out/seeds.csv").loc[0, ["source", "seed"]].tolist() == ["'" + name, "'@s"]


def test_grade_preserves_columns_and_reports_each_status(crucible):
    rows = [
        {"gold": 0.5, "response": r"\boxed{1/2}", "id": [1]},
        {"gold": "3", "response": "So 4.", "correct": True},
        {"gold": "12", "response": "7 + 5 = 12, and next we multiply by", "truncated": True},
    ]
    write_lines("rows.jsonl", rows)
    result = crucible("grade", "rows.jsonl")
    graded = [json.loads(line) for line in result.out.splitlines()]
    assert result.code == 0
    assert graded[0] == rows[0] | {"answer": "1/2", "correct": True, "status": "right"}
    assert [(row["correct"], row["status"]) for row in graded[1:]] == [(False, "wrong"), (False, "no_answer")]
    assert json.loads(crucible("grade", "rows.jsonl", "--json").out) == graded


def test_grade_accepts_bare_answers_and_names_a_malformed_line(crucible):
    write_lines("rows.jsonl", [{"gold": "ellipse", "response": "Ellipse"}])
    assert json.loads(crucible("grade", "rows.jsonl", "--bare").out)["correct"]
    Path("rows.jsonl").write_text('{"gold": 1, "response": "1"}\n{"gold": 1,\n')
    result = crucible("grade", "rows.jsonl")
    assert (result.code, result.out) == (2, "") and "line 2" in result.err


def test_reference_column_named_answer_is_preserved_and_not_graded_as_a_sample(crucible):
    write_lines("s.jsonl", [{"problem": 1, "response": "It is 7.", "answer": 42, "gold": 42}])
    assert parse_points(crucible("curve", "s.jsonl", "--json"))["majority", 1]["accuracy"] == 0
    write_lines("s.jsonl", [{"response": "It is 7.", "answer": 42, "loss": float("nan")}])
    (row,) = json.loads(crucible("grade", "s.jsonl", "--json", "--column", "gold=answer").out)
    assert (row["gold"], row["answer"], row["loss"]) == (42, "7", None)
