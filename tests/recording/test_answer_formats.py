"""Options, answer types and golds, from a problems file or a benchmark to the grader."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import build_scripted_reply

from crucible.core import AnswerFormat, CrucibleError
from crucible.datasets import load_problems
from crucible.datasets.benchmarks import is_benchmark_local, load_benchmark
from crucible.datasets.parsers import parse_aqua, parse_mmlu_stem
from crucible.datasets.problem_files import BOXED_ANSWER_INSTRUCTION, load_problem_file
from crucible.grading.formats import validate_gold
from crucible.settings import ProblemSettings


def load_rows(directory, rows, *arguments, **options):
    (directory / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return load_problem_file(directory / "p.jsonl", *arguments, **options)


@pytest.mark.parametrize("ask_for_box", [False, True])
def test_question_text_does_not_depend_on_any_gold(tmp_path, ask_for_box):
    rows = [{"question": "Sum?", "answer": "3 + 4\n#### 7"}, {"question": "Is 7 prime?", "answer": "yes"}]
    suffix = f"\n{BOXED_ANSWER_INSTRUCTION}" * ask_for_box
    problems = load_rows(tmp_path, rows, ask_for_box=ask_for_box)
    assert [(problem.question, problem.gold) for problem in problems] == [
        (f"Sum?{suffix}", "7"),
        (f"Is 7 prime?{suffix}", "yes"),
    ]
    assert load_rows(tmp_path, rows[:1], ask_for_box=ask_for_box) == problems[:1]


@pytest.mark.parametrize("gold", ["n/a", "N/A", "#N/A", "NA", "NaN", "null", "TBD", "?", "--", "#REF!"])
def test_missing_value_is_not_a_gold(tmp_path, gold):
    with pytest.raises(CrucibleError, match="line 1: the answer .* marks a missing value"):
        load_rows(tmp_path, [{"question": "Q?", "answer": gold}])


@pytest.mark.parametrize("gold", ["None", "Na", "no", "unknown", r"\text{NaN}"])
def test_word_that_can_be_an_answer_is_graded(project, gold):
    project.write_rows([f"p0,What is 0 + 1?,{gold}\n"])
    project.reply = lambda job: replace(build_scripted_reply(job), text=rf"\boxed{{{gold}}}", finish_reason="end")
    project.record_study()
    assert project.read_curve()[0]["majority", 4]["accuracy"] == 1


@pytest.mark.parametrize(
    "choices", [["red", "blue"], '["red", "blue"]', "['A) red', 'B) blue']", {"A": "red", "B": "blue"}]
)
def test_options_are_shown_as_lettered_lines(tmp_path, choices):
    (problem,) = load_rows(tmp_path, [{"question": "Sky?", "choices": choices, "answer": "B"}])
    assert (problem.question, problem.answer_format.choices) == ("Sky?\nA. red\nB. blue", ("red", "blue"))


def test_option_indexes_become_letters_and_a_rows_type_overrides_the_studys(tmp_path):
    rows = [{"question": f"Q{n}", "choices": ["x", "y"], "answer": n, "answer_type": "choice"} for n in (0, 1)]
    problems = load_rows(tmp_path, [*rows, {"question": "Q", "answer": 1}], AnswerFormat("text"))
    assert [(problem.gold, problem.answer_format.answer_type) for problem in problems] == [
        ("A", "choice"),
        ("B", "choice"),
        ("1", "text"),
    ]


@pytest.mark.parametrize(
    ("cells", "expected_message"),
    [
        ({"choices": "red or blue"}, "must be a list"),
        ({"choices": ["red"]}, "2 to 10 options"),
        ({"choices": ["red", None]}, "option in choices is empty"),
        ({"choices": ["red", "blue"], "answer": "C"}, "letters from A to B"),
        ({"answer_type": "essay"}, "math, choice or text"),
    ],
)
def test_invalid_format_names_its_row(tmp_path, cells, expected_message):
    with pytest.raises(CrucibleError, match=f"line 1: .*{expected_message}"):
        load_rows(tmp_path, [{"question": "Q?", "answer": "A"} | cells])


@pytest.mark.parametrize(
    ("study", "expected_message"),
    [({"answer_pattern": "("}, "regular expression"), ({"answer_type": "essay"}, "math, choice or text")],
)
def test_invalid_study_format_is_rejected_before_recording(project, study, expected_message):
    project.write_params(**study)
    result = project.run_command("record", "toy")
    assert result.code == 2 and expected_message in result.err and not Path("cassettes").exists()


def test_options_text_votes_with_its_letter(project):
    project.write_rows(['p0,What is 0 + 1 ?,B,"[""zero"", ""one""]"\n'], "id,question,answer,choices\n")
    texts = ["The answer is (B).", "The answer is one.", "The answer is A.", "Answer: B"]
    project.reply = lambda job: replace(build_scripted_reply(job), text=texts[job.request.index], finish_reason="end")
    project.record_study()
    points, _ = project.read_curve()
    assert (points["majority", 1]["accuracy"], points["majority", 4]["accuracy"]) == (0.75, 1)


def test_file_is_used_in_full_by_default(tmp_path):
    load_rows(tmp_path, [{"question": f"Q{n}", "answer": n} for n in range(10)])
    counts = [len(load_problems(ProblemSettings(file="p.jsonl", **fields), tmp_path)) for fields in ({}, {"count": 9})]
    assert counts == [10, 9] and len(load_problems(ProblemSettings(file="p.jsonl", split="test"), tmp_path)) == 8


def test_choice_benchmarks_show_their_options():
    (aqua,) = parse_aqua(b'{"question": "Q?", "options": ["A)1", "B)2"], "rationale": "R", "correct": "B"}')
    (mmlu,) = parse_mmlu_stem(b'{"question": "Q?", "type": "physics", "choices": ["1", "2"], "answer": 1}')
    for problem in (aqua, mmlu):
        assert (problem.question, problem.gold) == ("Q?\nA. 1\nB. 2", "B")
        assert problem.answer_format == AnswerFormat("choice", ("1", "2"))


@pytest.mark.parametrize(("name", "count"), [("aqua", 254), ("mmlu_stem", 3018)])
def test_pinned_choice_benchmark_loads(name, count):
    if not is_benchmark_local(name):
        pytest.skip(f"CRUCIBLE_DATA={os.environ.get('CRUCIBLE_DATA')} does not hold {name}")
    problems = load_benchmark(name)
    for problem in problems:
        validate_gold(problem.gold, problem.answer_format)
    assert len({problem.id for problem in problems}) == count
