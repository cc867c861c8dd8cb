"""`crucible grade` on rows with tests, and with answer formats."""

import csv
import json
import shutil
from pathlib import Path

import pytest

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
TESTS = ["assert f(2) == 4", "assert f(3) == 6"]
ROWS = [
    {"tests": TESTS, "response": "Sure:\n```python\ndef f(x):\n    return 2 * x\n```"},
    {"tests": "\n".join(TESTS), "gold": "4", "response": "def f(x): return 4"},
    {"tests": TESTS, "response": "```python\ndef f(x):\n    return 2 * x", "truncated": True},
    {"gold": "4", "response": "It is 4."},
]


def write_rows(rows):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "rows.jsonl"


def get_statuses(result):
    assert result.code == 0, result.err
    return [json.loads(line)["status"] for line in result.out.splitlines()]


@needs_bubblewrap
def test_code_and_math_rows_grade_equally_from_jsonl_and_csv(crucible):
    with Path("rows.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["gold", "tests", "response", "truncated"])
        writer.writeheader()
        writer.writerows(ROWS)
    for name in (write_rows(ROWS), "rows.csv"):
        assert get_statuses(crucible("grade", name, "--allow-code")) == ["right", "wrong", "no_answer", "right"]


def test_code_needs_allow_code_and_runs_unsandboxed_only_with_no_sandbox(crucible, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    name = write_rows([{"tests": "assert x == 1", "response": f"open('{tmp_path}/ran', 'w')\nx = 1"}])
    for options, expected_message in [
        ([], "--allow-code"),
        (["--no-sandbox"], "--allow-code"),
        (["--allow-code"], "bubblewrap"),
    ]:
        result = crucible("grade", name, *options)
        assert (result.code, result.out) == (2, "") and expected_message in result.err
    assert not Path("ran").exists()
    assert get_statuses(crucible("grade", name, "--allow-code", "--no-sandbox")) == ["right"] and Path("ran").exists()


@pytest.mark.parametrize(
    ("tests", "expected_message"),
    [([], "no assert"), ("", "tests is empty"), ([1], "list of texts"), ("assert (", "not valid")],
)
def test_invalid_tests_are_reported_before_any_code_runs(crucible, tests, expected_message):
    result = crucible("grade", write_rows([ROWS[0], {"tests": tests, "response": "x = 1"}]), "--allow-code")
    assert result.code == 2 and "line 2" in result.err and expected_message in result.err


@needs_bubblewrap
def test_prompts_and_stdio_tests_are_graded_and_unsupported_rows_are_counted(crucible):
    rows = [
        {"tests": TESTS, "prompt": "def f(x):\n", "response": "    return 2 * x"},
        {"tests": TESTS, "prompt": [{"role": "user", "content": "Write f."}], "response": "f = lambda x: 2 * x"},
        {"tests": [{"input": "a", "output": "A"}], "gold": "print(input().upper())", "response": "print('A')"},
        {"tests": TESTS, "response": "def f(x): return 2 * x", "finish_reason": "length"},
        {"tests": TESTS, "response": "import torch\ndef f(x): return 2 * x"},
        {"tests": "import pandas\nassert f(2) == 4", "response": "def f(x): return 2 * x"},
    ]
    result = crucible("grade", write_rows(rows), "--allow-code")
    assert get_statuses(result) == ["right", "right", "right", "no_answer", "unsupported", "unsupported"]
    assert "2 of 6 rows have the status unsupported" in result.err


def test_answer_format_columns_override_the_options_for_the_file(crucible):
    rows = [
        {"gold": "B", "choices": ["Oslo", "Rome"], "answer_type": "choice", "response": "PICK Rome"},
        {"gold": "B", "choices": '{"A": "Oslo", "B": "Rome"}', "answer_type": "choice", "response": "PICK Oslo"},
        {"gold": "ab", "response": "PICK ba"},
        {"gold": "ab", "answer_type": "math", "response": "PICK ba"},
        {"gold": "ab", "answer_pattern": r"<(\w+)>", "response": "<ab> PICK ba"},
    ]
    result = crucible("grade", write_rows(rows), "--answer-type", "text", "--answer-pattern", r"PICK (\w+)")
    assert get_statuses(result) == ["right", "wrong", "wrong", "right", "right"]


def test_gold_that_is_an_option_index_is_resolved_over_the_file(crucible):
    rows = [{"gold": index, "choices": ["Oslo", "Rome"], "response": "The answer is B."} for index in (0, 1)]
    assert get_statuses(crucible("grade", write_rows(rows))) == ["wrong", "right"]


@pytest.mark.parametrize(("column", "value"), [("choices", "Oslo"), ("answer_type", "essay"), ("answer_pattern", "(")])
def test_invalid_answer_format_names_its_row_and_column(crucible, column, value):
    result = crucible("grade", write_rows([{"gold": "A", "response": "A", column: value}]))
    assert result.code == 2 and "line 1" in result.err and column in result.err
