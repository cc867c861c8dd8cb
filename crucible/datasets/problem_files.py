"""Read and validate a user's problems file."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from crucible.core import AnswerFormat, CrucibleError, Problem, compute_digest
from crucible.core.answer_formats import DEFAULT_ANSWER_FORMAT, parse_answer_type
from crucible.core.limits import MAX_QUESTION_LENGTH, validate_text
from crucible.datasets.answers import parse_choices_cell, render_question, validate_answer
from crucible.datasets.code import build_assert_problem, build_stdio_problem
from crucible.datasets.proofs import PROOF_COLUMNS, is_proof_row, read_proof_problems
from crucible.grading.formats import resolve_option_indexes
from crucible.tabular.rows import Row, read_rows
from crucible.tabular.values import parse_required_gold, parse_required_text, parse_tests

BOXED_ANSWER_INSTRUCTION = r"Put your final answer in \boxed{}."
_GOLD_COLUMNS = ("answer", "gold", "tests")


def load_problem_file(
    path: Path,
    answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT,
    *,
    ask_for_box: bool = False,
    ignore_columns: Collection[str] = (),
) -> list[Problem]:
    """Load a file of problems with answers, with tests, or with reference proofs.

    A question depends only on its own row and on these arguments, and never on a gold answer.

    Args:
        path: A file in any format that `crucible.tabular` reads.
        answer_format: The study's `answer_type` and `answer_pattern`. A row's own `answer_type` takes precedence.
        ask_for_box: Whether to append `BOXED_ANSWER_INSTRUCTION` to each question that has an answer.
        ignore_columns: Those of `choices` and `answer_type` that are not to be read.

    Returns:
        The problems, in file order.

    Raises:
        CrucibleError: If a row is invalid or repeats an id or a question. The message gives the row's location.
    """
    rows = read_rows(path, ("id", "question", "choices", "answer_type", *_GOLD_COLUMNS, *PROOF_COLUMNS), {})
    columns = rows[0].values.keys()
    if is_proof_row(rows[0]) and not ("question" in columns and columns & set(_GOLD_COLUMNS)):
        return read_proof_problems(rows)
    problems: list[Problem] = []
    first_locations: dict[tuple[str, str], str] = {}
    for row in rows:
        problem = _read_problem(row, _read_format(row, answer_format, ignore_columns))
        for column, value in (("id", problem.id), ("question", problem.question)):
            if (location := first_locations.setdefault((column, value), row.location)) != row.location:
                raise row.build_error(f"it has the same {column} as {location}; each {column} must be unique.")
        if problems and problem.grader != problems[0].grader:
            raise row.build_error("a file must contain problems with answers or problems with tests, and not both.")
        problems.append(problem)
    if problems[0].grader == "code":
        return problems
    golds = _resolve_golds(path, rows, problems)
    suffix = f"\n{BOXED_ANSWER_INSTRUCTION}" if ask_for_box else ""
    return [
        replace(problem, question=problem.question + suffix, gold=gold)
        for problem, gold in zip(problems, golds, strict=True)
    ]


def _resolve_golds(path: Path, rows: Sequence[Row], problems: Sequence[Problem]) -> Sequence[str]:
    """Return the validated gold of each of `problems`, with option indexes converted to letters."""
    formats = [problem.answer_format for problem in problems]
    options = [row_format.choices if row_format.answer_type in (None, "choice") else () for row_format in formats]
    try:
        golds = resolve_option_indexes([problem.gold for problem in problems], options)
    except CrucibleError as error:
        raise CrucibleError(f"{path}: {error}") from None
    for row, row_format, gold in zip(rows, formats, golds, strict=True):
        with row.locate_errors():
            validate_answer(gold, row_format)
    return golds


def _read_format(row: Row, study_format: AnswerFormat, ignore_columns: Collection[str]) -> AnswerFormat:
    cells = {
        column: row.values[column]
        for column in ("choices", "answer_type")
        if column not in ignore_columns and not row.is_blank(column) and row.values[column] not in ([], "[]")
    }
    with row.locate_errors():
        choices = parse_choices_cell(cells["choices"]) if "choices" in cells else ()
        answer_type = parse_answer_type(str(cells["answer_type"])) if "answer_type" in cells else None
    return AnswerFormat(answer_type or study_format.answer_type, choices, study_format.pattern)


def _read_problem(row: Row, answer_format: AnswerFormat) -> Problem:
    row.require_column("question")
    row.require_column(*_GOLD_COLUMNS)
    question = row.parse_column("question", parse_required_text)
    question = render_question(question, answer_format.choices).replace("\r\n", "\n")
    problem_id = row.parse_column("id", parse_required_text) if "id" in row.values else compute_digest(question, 8)
    gold_column = next((column for column in ("tests", "gold", "answer") if not row.is_blank(column)), None)
    if gold_column is None:
        raise row.build_error("it has no answer or tests; expected a value in the column answer, gold or tests.")
    with row.locate_errors():
        validate_text("question", question, MAX_QUESTION_LENGTH)
    if gold_column == "tests":
        return _read_code_problem(row, problem_id, question)
    if answer_format.choices and isinstance(row.values[gold_column], list):
        gold = row.parse_column(gold_column, lambda letters: ", ".join(map(parse_required_text, letters)))
    else:
        gold = row.parse_column(gold_column, parse_required_gold)
    return Problem(problem_id, question, gold, answer_format=answer_format)


def _read_code_problem(row: Row, problem_id: str, question: str) -> Problem:
    with row.locate_errors():
        if problem := build_stdio_problem(problem_id, question, row.values["tests"]):
            return problem
    tests = "\n".join(row.parse_column("tests", parse_tests))
    with row.locate_errors():
        return build_assert_problem(problem_id, question, tests)
