"""Parsers for the files of the mathematics and multiple-choice benchmarks."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from crucible.core import AnswerFormat, Problem
from crucible.core.answer_formats import OPTION_LETTERS
from crucible.datasets.answers import render_question
from crucible.grading.formats import parse_choices

MATH_FORMAT = AnswerFormat("math")


def parse_json_lines(content: bytes, parse_row: Callable[[int, dict[str, Any]], Problem]) -> list[Problem]:
    """Return `parse_row(index, row)` for each row of the JSON Lines `content`. `index` starts at 0."""
    return [parse_row(index, json.loads(line)) for index, line in enumerate(content.splitlines())]


def parse_svamp(content: bytes) -> list[Problem]:
    def parse_row(row: dict[str, Any]) -> Problem:
        body, query = row["Body"].strip(), row["Question"].strip()
        # A body with no final punctuation is the first clause of the question's sentence.
        question = f"{body} {query}" if body.endswith((".", "?", "!")) else f"{body}, {query[0].lower()}{query[1:]}"
        gold, equation = f"{row['Answer']:.15g}", re.sub(r"\.0\b", "", row["Equation"])
        return _build_math_problem(row["ID"], question, gold, f"{equation} = {gold}, so the answer is {gold}.")

    return list(map(parse_row, json.loads(content)))


def parse_math500(content: bytes) -> list[Problem]:
    def parse_row(index: int, row: dict[str, Any]) -> Problem:
        problem_id = "-".join(Path(row["unique_id"]).with_suffix("").parts[1:])
        return _build_math_problem(problem_id, row["problem"], row["answer"], row["solution"])

    return parse_json_lines(content, parse_row)


def parse_gsm8k(content: bytes) -> list[Problem]:
    def parse_row(index: int, row: dict[str, Any]) -> Problem:
        gold = row["answer"].rpartition("####")[2].strip().replace(",", "")
        return _build_math_problem(f"gsm8k-{index}", row["question"], gold, row["answer"])

    return parse_json_lines(content, parse_row)


def parse_aime(id_prefix: str, content: bytes) -> list[Problem]:
    def parse_row(index: int, row: dict[str, Any]) -> Problem:
        return _build_math_problem(f"{id_prefix}-{index}", row["problem"], str(int(row["answer"])))

    return parse_json_lines(content, parse_row)


def parse_aqua(content: bytes) -> list[Problem]:
    def parse_row(index: int, row: dict[str, Any]) -> Problem:
        # The options are parsed twice, because one row repeats each letter, as in "A)A)59".
        options = parse_choices(row["options"])
        return _build_choice_problem(f"aqua-{index}", row["question"], options, row["correct"], row["rationale"])

    return parse_json_lines(content, parse_row)


def parse_mmlu_stem(content: bytes) -> list[Problem]:
    def parse_row(index: int, row: dict[str, Any]) -> Problem:
        gold = OPTION_LETTERS[row["answer"]]
        return _build_choice_problem(f"{row['type']}-{index}", row["question"], row["choices"], gold)

    return parse_json_lines(content, parse_row)


def _build_math_problem(problem_id: str, question: str, gold: str, worked_solution: str | None = None) -> Problem:
    return Problem(problem_id, question, gold, worked_solution=worked_solution, answer_format=MATH_FORMAT)


def _build_choice_problem(
    problem_id: str, question: str, options: Sequence[str], gold: str, worked_solution: str | None = None
) -> Problem:
    choices = parse_choices(options)
    question, answer_format = render_question(question.strip(), choices), AnswerFormat("choice", choices)
    return Problem(problem_id, question, gold, worked_solution=worked_solution, answer_format=answer_format)
