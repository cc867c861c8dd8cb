"""Responses with reasoning or omitted imports, continuations of a prompt, and programs for stdin/stdout tests."""

import pytest

from crucible.core import CrucibleError
from crucible.datasets.code import build_stdio_problem
from crucible.sandbox import CodeChecker, Isolation
from crucible.sandbox.checker import canonicalize_program
from crucible.sandbox.imports import find_omitted_imports
from crucible.sandbox.stdio import parse_stdio_tests

PROMPT = 'import math\n\ndef root(x):\n    """Return the square root."""\n'
TESTS = "assert root(9) == 3"
STDIO_CELL = [{"input": "2 3\n", "output": "5\n"}, {"input": "7 1", "output": "8"}]
STDIO_TESTS = parse_stdio_tests(STDIO_CELL)
SUM_SCRIPT = "a, b = map(int, input().split())\nprint(a + b)"


def get_status(checker, tests, response, **options):
    return checker.check_response(tests, response, **options).verdict.status


def test_code_in_reasoning_is_never_the_program(checker):
    right, wrong = "def root(x): return x**0.5", "def root(x): return x"
    assert get_status(checker, TESTS, f"<think>```python\n{wrong}\n```\n</think>\n{right}<|eot_id|>") == "right"
    assert get_status(checker, TESTS, f"```python\n{right}\n```\n</think>{wrong}") == "wrong"
    assert get_status(checker, TESTS, f"<think>\n```python\n{right}\n```\n") == "no_answer"
    assert canonicalize_program(TESTS, f"<think>{wrong}</think> {right}") == canonicalize_program(TESTS, right)


def test_only_undefined_conventional_names_are_imported():
    source = "def f(x: List):\n    count = bisect(x, inf)\n    return np.sum(heapq.merge(count, pow, typo))"
    assert find_omitted_imports(source) == [
        "from typing import List",
        "from bisect import bisect",
        "import heapq as heapq",
        "from math import inf",
        "import numpy as np",
    ]


@pytest.mark.parametrize(
    "response",
    [
        "    return math.sqrt(x)",
        "y = math.sqrt(x)\n    return y",
        "<think>Use sqrt.</think>\n\n    y = math.sqrt(x)\n    return y<|im_end|>",
        "    return helper(x)\n\ndef helper(x):\n    return math.sqrt(x)\n\nassert root(4) == 3\ndef unfinished(",
        "    return math.sqrt(x)\n```\nThis calls `sqrt`.",
        "The body:\n```python\ny = math.sqrt(x)\nreturn y\n```\nExample:\n```python\nprint(root(4))\n```",
        "```python\ndef root(x):\n    return math.sqrt(x)\n```",
    ],
)
def test_response_continues_or_rewrites_the_prompt(checker, response):
    assert get_status(checker, TESTS, response, prompt=PROMPT) == "right"
    assert get_status(checker, TESTS, response.replace("math.sqrt", "abs"), prompt=PROMPT) == "wrong"


@pytest.mark.parametrize(
    ("prompt", "response", "truncated", "expected"),
    [
        ("def root(x):\n    return ", "x**0.5", False, "right"),
        ("Write root(x), please.", "def root(x): return x**0.5", False, "right"),
        (PROMPT, "    return x**", False, "wrong"),
        ("def root(x): return x**0.5\n", "def other(): pass", False, "wrong"),
        (PROMPT, "I cannot do that.", False, "no_answer"),
        (PROMPT, "    return x**0.5", True, "no_answer"),
        (PROMPT, "    return x**0.5\n\ndef cube(x,", True, "right"),
    ],
)
def test_status_of_a_continuation(checker, prompt, response, truncated, expected):
    assert get_status(checker, TESTS, response, prompt=prompt, truncated=truncated) == expected


@pytest.mark.parametrize("response", ["return x**0.5", "```python\ndef root(self, x):\n    return x**0.5\n```"])
def test_response_completes_a_method(checker, response):
    prompt = "class Solution:\n    def root(self, x: Optional[int]):\n        "
    assert get_status(checker, "assert Solution().root(9) == 3", response, prompt=prompt) == "right"


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (SUM_SCRIPT, "right"),
        (f"Add them:\n\n{SUM_SCRIPT}\n\nThat is all.", "right"),
        (f"```python\n{SUM_SCRIPT}\n```\nFor the input\n```\n2\n```\nit runs\n```python\nprint(5)\n```", "right"),
        (
            "def main(): print(sum(map(int, sys.stdin.buffer.read().split())))\nif __name__ == '__main__': main()",
            "right",
        ),
        ("print(np.array(open('/dev/stdin').read().split(), int).sum(), end=' \\r\\n\\n')\nexit()", "right"),
        ("print(5)", "wrong"),
        (f"{SUM_SCRIPT}\nprint(0)", "wrong"),
        (f"{SUM_SCRIPT}\nraise SystemExit(1)", "wrong"),
        ("import os\nos._exit(0)", "wrong"),
        ("while True: print('x' * 999)", "wrong"),
        (f"import scipy\n{SUM_SCRIPT}", "unsupported"),
        ("I cannot do that.", "no_answer"),
    ],
)
def test_status_of_a_program_for_stdio_tests(checker, response, expected):
    assert get_status(checker, STDIO_TESTS, response) == expected


@pytest.mark.parametrize(
    ("prompt", "response"),
    [
        ("a, b = map(int, input().split())\n", "print(a + b)"),
        ("a, b = map(int, input().split())\n", SUM_SCRIPT),
        ("def add(a, b): return a + b\n", "```python\nprint(add(*map(int, input().split())))\n```"),
        ("def main():\n    a, b = map(int, input().split())\n", "    print(a + b)\nmain()"),
    ],
)
def test_script_continues_or_rewrites_a_prompt(checker, prompt, response):
    assert get_status(checker, STDIO_TESTS, response, prompt=prompt) == "right"


@pytest.mark.parametrize("isolation", Isolation)
def test_infinite_loop_times_out(checker, isolation):
    assert get_status(CodeChecker(isolation, time_limit=0.5), STDIO_TESTS, "while True: pass") == "timeout"


def test_stdio_cell_formats_are_equivalent():
    columns = {"inputs": ["2 3\n", "7 1"], "outputs": ["5\n", "8"]}
    assert {parse_stdio_tests(cell) for cell in (repr(STDIO_CELL), columns, STDIO_TESTS)} == {STDIO_TESTS}
    assert all(parse_stdio_tests(cell) is None for cell in (TESTS, [TESTS], repr([TESTS]), None))


@pytest.mark.parametrize(
    "cell",
    [
        [{"input": "1"}],
        [STDIO_CELL[0], TESTS],
        [{"input": [1], "output": "1"}],
        {"inputs": ["1"], "outputs": []},
        {"inputs": ["1"], "outputs": ["1"], "fn_name": "f"},
    ],
)
def test_malformed_stdio_cell_is_rejected(cell):
    with pytest.raises(CrucibleError, match="tests"):
        parse_stdio_tests(cell)


@pytest.mark.parametrize("cell", [STDIO_CELL, STDIO_CELL[1:]])
def test_stdio_problem_keeps_an_expected_output_hidden(checker, cell):
    problem = build_stdio_problem("sum", "Add two numbers.", cell)
    assert "8" not in problem.question + problem.code_spec.visible_test
    assert [get_status(checker, tests, "print(5)") for tests in (problem.code_spec.visible_test, problem.gold)] == [
        "right",
        "wrong",
    ]
    forms = [
        canonicalize_program(problem.code_spec.visible_test, code).form
        for code in (SUM_SCRIPT, f"{SUM_SCRIPT}  # Add.", "print(5)")
    ]
    assert forms[0] == forms[1] != forms[2]
