"""Tests that specify a program's standard input and its expected standard output."""

import ast
import json
from collections.abc import Iterable
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from crucible.core import CrucibleError
from crucible.sandbox.symbols import PARSE_ERRORS

MAX_STDIO_CHARACTERS = 2**24
_SERIALIZED_PREFIX = '[{"input": '
_FORMAT = 'a list of {"input": text, "output": text}'


class StdioTest(NamedTuple):
    input: str
    output: str | None
    """None accepts any output."""


def serialize_stdio_tests(tests: Iterable[StdioTest]) -> str:
    """Return the JSON string that `CodeChecker.check_response` takes and `Problem.gold` holds."""
    return json.dumps([test._asdict() for test in tests])


@lru_cache(maxsize=16)
def deserialize_stdio_tests(tests: str) -> tuple[StdioTest, ...]:
    """Invert `serialize_stdio_tests`. The result is empty if `tests` holds asserts."""
    if not tests.startswith(_SERIALIZED_PREFIX):
        return ()
    try:
        return tuple(StdioTest(**test) for test in json.loads(tests))
    except ValueError, TypeError:
        raise CrucibleError(f"tests of standard input and output must be {_FORMAT}; got {tests[:80]!r}.") from None


def parse_stdio_tests(cell: object) -> str | None:
    """Validate and serialize the stdin/stdout tests in a file's `tests` cell.

    Args:
        cell: A list of `{"input", "output"}`, one such object, or `{"inputs": [...], "outputs": [...]}`, either as a
            value or as its JSON or Python text.

    Returns:
        The serialized tests, or None if `cell` holds another kind of tests.

    Raises:
        CrucibleError: If a test is malformed, or the result exceeds `MAX_STDIO_CHARACTERS`.
    """
    value = _parse_literal(cell) if isinstance(cell, str) else cell
    if isinstance(value, dict):
        value = _pair_inputs_and_outputs(value) if "inputs" in value else [value]
    if not isinstance(value, list) or not any(isinstance(test, dict) for test in value):
        return None
    tests = serialize_stdio_tests(_parse_test(test, number) for number, test in enumerate(value, start=1))
    if len(tests) > MAX_STDIO_CHARACTERS:
        raise CrucibleError(f"tests has {len(tests):,} characters; the limit is {MAX_STDIO_CHARACTERS:,}.")
    return tests


def _parse_literal(text: str) -> object:
    if not text.lstrip().startswith(("[", "{")):
        return None
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        pass
    try:
        return ast.literal_eval(text.strip())
    except (*PARSE_ERRORS, TypeError):
        return None


def _pair_inputs_and_outputs(tests: dict[str, Any]) -> list[dict[str, Any]]:
    inputs, outputs = tests["inputs"], tests.get("outputs")
    if function_name := tests.get("fn_name"):
        raise CrucibleError(f"tests has fn_name {function_name!r}: write a function's tests as asserts.")
    if not (isinstance(inputs, list) and isinstance(outputs, list) and len(inputs) == len(outputs) > 0):
        raise CrucibleError(
            "tests must have inputs and outputs as non-empty lists of equal length; "
            f"got inputs={inputs!r:.60} and outputs={outputs!r:.60}."
        )
    return [{"input": text, "output": output} for text, output in zip(inputs, outputs, strict=True)]


def _parse_test(test: object, number: int) -> StdioTest:
    if not isinstance(test, dict) or not all(type(test.get(key)) in (str, int) for key in ("input", "output")):
        raise CrucibleError(f"tests must be {_FORMAT}; test {number} is {repr(test)[:80]}.")
    if (test_type := test.get("testtype", "stdin")) != "stdin":
        raise CrucibleError(
            f"test {number} has testtype {test_type!r}; expected 'stdin'. Write a function's tests as asserts."
        )
    return StdioTest(str(test["input"]).replace("\r\n", "\n"), str(test["output"]))


def find_output_difference(expected: str, actual: str) -> str | None:
    """Describe the first line that differs. Trailing whitespace, of a line or of the output, is ignored."""
    expected_lines, actual_lines = (
        [line.rstrip() for line in text.rstrip().split("\n")] for text in (expected, actual)
    )
    for number, (expected_line, actual_line) in enumerate(zip_longest(expected_lines, actual_lines), start=1):
        if expected_line != actual_line:
            return f"line {number} of the output is {actual_line!r:.80}, expected {expected_line!r:.80}"
    return None
