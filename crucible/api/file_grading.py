"""Grade the rows of a file: answers against their golds, and code against its tests."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from crucible.core import AnswerFormat, Verdict
from crucible.core.answer_formats import compile_answer_pattern, parse_answer_type
from crucible.grading import Grader
from crucible.grading.formats import parse_choices, resolve_option_indexes
from crucible.importers.messages import is_truncating_reason, parse_response, parse_truncated
from crucible.sandbox import CodeChecker, Isolation
from crucible.sandbox.stdio import parse_stdio_tests
from crucible.sandbox.suite import UnsupportedTestsError, parse_suite
from crucible.tabular.rows import Row, read_rows
from crucible.tabular.values import parse_list, parse_required_gold, parse_tests, parse_text

COLUMNS = (
    *("gold", "tests", "response", "prompt", "truncated", "finish_reason"),
    *("choices", "answer_type", "answer_pattern"),
)


def grade_file(
    path: Path,
    renames: Mapping[str, str],
    *,
    bare: bool = False,
    answer_type: str | None = None,
    answer_pattern: str | None = None,
    isolation: Isolation | None = None,
) -> list[dict[str, Any]]:
    """Grade each row of a file.

    Args:
        path: A file whose rows have `response`, and `gold` or `tests`.
        renames: For each renamed member of `COLUMNS`, its name or nested path in the file.
        bare: Whether the responses are bare answers, which need no extraction.
        answer_type: `math`, `choice` or `text`, for the rows that state none.
        answer_pattern: A regular expression that extracts the answer, for the rows that state none.
        isolation: How to run code. None forbids running it.

    Returns:
        Each row with `answer`, `correct` and `status` added, and `detail` too if it has tests.

    Raises:
        CrucibleError: If a row is invalid, or has tests while `isolation` is None.
    """
    file_format = _build_answer_format(answer_type, answer_pattern)
    rows = read_rows(path, COLUMNS, renames)
    tests_by_index: dict[int, str] = {}
    for index, row in enumerate(rows):
        row.require_column("gold", "tests")
        row.require_column("response")
        if _has_tests(row):
            if isolation is None:
                raise row.build_error("it has tests. Grading it runs its code, which needs --allow-code.")
            tests_by_index[index] = _read_tests(row)
    answer_rows = [row for index, row in enumerate(rows) if index not in tests_by_index]
    answer_results = iter(_grade_answers(answer_rows, file_format, bare))
    checker = CodeChecker(isolation) if isolation and tests_by_index else None
    graded_rows = []
    for index, row in enumerate(rows):
        tests = tests_by_index.get(index)
        result = _grade_code(row, tests, checker) if checker and tests else next(answer_results)
        # Only NaN differs from itself, and JSON cannot hold it.
        original = {name: None if value != value else value for name, value in row.original.items()}
        # `result` may overwrite a renamed input column, so that input is also kept under our name.
        graded_rows.append(original | {name: row.values[name] for name in renames} | result)
    return graded_rows


def _has_tests(row: Row) -> bool:
    """Return whether to grade the row as code. Next to tests, `gold` is a reference solution, not an answer."""
    if row.is_blank("gold"):
        return "gold" not in row.values or not row.is_blank("tests")
    cell = row.values.get("tests")
    with row.locate_errors():
        return "assert" in str(cell) or ("input" in str(cell) and parse_stdio_tests(cell) is not None)


def _read_tests(row: Row) -> str:
    """Return the row's tests. Invalid tests raise here, before any code runs."""
    with row.locate_errors():
        stdio_tests = parse_stdio_tests(row.values.get("tests"))
    tests = stdio_tests or "\n".join(row.parse_column("tests", parse_tests))
    with row.locate_errors(), suppress(UnsupportedTestsError):
        if not stdio_tests:
            parse_suite(tests)
    return tests


def _is_truncated(row: Row) -> bool:
    return row.parse_column("truncated", parse_truncated) or row.parse_column("finish_reason", is_truncating_reason)


def _format_verdict(verdict: Verdict) -> dict[str, Any]:
    return {"answer": verdict.answer, "correct": verdict.correct, "status": verdict.status}


def _grade_code(row: Row, tests: str, checker: CodeChecker) -> dict[str, Any]:
    response, truncated = row.parse_column("response", parse_response), _is_truncated(row)
    prompt = row.values.get("prompt")
    with row.locate_errors():
        try:
            # A prompt that is a list of chat messages is not code to continue.
            code_prompt = prompt if type(prompt) is str else ""
            result = checker.check_response(tests, response, truncated=truncated, prompt=code_prompt)
        except UnsupportedTestsError as error:
            return _format_verdict(Verdict(None, "unsupported")) | {"detail": str(error)}
    return _format_verdict(result.verdict) | {"detail": result.detail}


def _grade_answers(rows: Sequence[Row], file_format: AnswerFormat, bare: bool) -> list[dict[str, Any]]:
    formats = [_read_answer_format(row, file_format) for row in rows]
    golds = [row.parse_column("gold", parse_required_gold) for row in rows]
    options = [row_format.choices if row_format.answer_type in (None, "choice") else () for row_format in formats]
    results = []
    with Grader() as grader:
        for row, gold, row_format in zip(rows, resolve_option_indexes(golds, options), formats, strict=True):
            response, truncated = row.parse_column("response", parse_response), _is_truncated(row)
            with row.locate_errors():
                verdict = grader.grade(gold, response, truncated=truncated, bare=bare, answer_format=row_format)
            results.append(_format_verdict(verdict))
    return results


def _build_answer_format(answer_type: str | None, pattern: str | None, choices: tuple[str, ...] = ()) -> AnswerFormat:
    return AnswerFormat(
        answer_type=parse_answer_type(answer_type) if answer_type else None,
        choices=choices,
        pattern=compile_answer_pattern(pattern).pattern if pattern else None,
    )


def _read_answer_format(row: Row, file_format: AnswerFormat) -> AnswerFormat:
    answer_type = (
        file_format.answer_type if row.is_blank("answer_type") else row.parse_column("answer_type", parse_text)
    )
    pattern = file_format.pattern if row.is_blank("answer_pattern") else row.parse_column("answer_pattern", parse_text)
    options = None if row.is_blank("choices") else row.parse_column("choices", _parse_choices_cell)
    with row.locate_errors():
        return _build_answer_format(answer_type, pattern, parse_choices(options) if options else ())


def _parse_choices_cell(cell: Any) -> Any:
    value = cell
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        value = next(iter(parse_list(f"[{cell}]") or ()), None)
    if (options := value if isinstance(value, dict) else parse_list(value)) is None:
        raise ValueError(f"must be a list of options, or a mapping from letter to option; got {cell!r:.60}.")
    return options
