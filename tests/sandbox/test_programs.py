"""Program extraction and canonical forms."""

import pytest

from crucible.sandbox.canonical_forms import compute_canonical_form
from crucible.sandbox.programs import extract_program

PROGRAM = "def f(x):\n    return g(x)"
FENCE_IN_STRING = f'{PROGRAM}\n"""\n```python\nf(1)\n```\n"""'


def format_response(*blocks, language="python"):
    return "Here it is.\n\n" + "\n\nAnd then:\n".join(f"```{language}\n{block}\n```" for block in blocks)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (PROGRAM, PROGRAM),
        (format_response(PROGRAM), PROGRAM),
        (format_response(PROGRAM, language=""), PROGRAM),
        (format_response(PROGRAM, language="Python3").replace("\n", "\r\n"), PROGRAM),
        (f"```python\n{PROGRAM}", PROGRAM),
        (f"1. Write it:\n   ```py\n   {PROGRAM.replace(chr(10), chr(10) + '   ')}\n   ```", PROGRAM),
        (format_response(PROGRAM, "from mine import f\nprint(f(1))", "[1, 2]"), PROGRAM),
        (format_response("def f(x): return 0", PROGRAM), PROGRAM),
        (
            format_response("import math\nimport numpy", PROGRAM, "def g(x): return math.e\nprint(1)"),
            f"import math\n\ndef g(x):\n    return math.e\n\n{PROGRAM}",
        ),
        (f"Here it is:\n\n{PROGRAM}\n\nThis one's right.", PROGRAM),
        ("Here it is:\n\n    def f(x):\n        return g(x)\n\nThat is all.", PROGRAM),
        (f"{PROGRAM}\n\nUse it so:\n```python\nf(1)\n```", PROGRAM),
        (f"{PROGRAM}\n```\nDone.", PROGRAM),
        (f"\ufeff```python {PROGRAM}```", PROGRAM),
        ("The function ```f``` is:\n" + format_response(PROGRAM), PROGRAM),
        (format_response(PROGRAM, "def f(x):", "f = f(3)", "def f(x):\n    ..."), PROGRAM),
        (format_response("pip install x", language="bash") + format_response(PROGRAM), PROGRAM),
        (FENCE_IN_STRING, FENCE_IN_STRING),
    ],
)
def test_program_is_extracted(response, expected):
    assert extract_program(response, ["f"]) == expected


def test_prose_and_truncated_code_yield_no_program():
    assert extract_program("I don't know how to.", ["f"]) is None
    assert extract_program(" ", ["f"]) is None
    assert extract_program(f"```python\n{PROGRAM}", ["f"], truncated=True) is None
    assert extract_program(PROGRAM, ["f"], truncated=True) is None


def test_truncated_example_after_the_program_is_ignored():
    response = format_response(PROGRAM) + "\nFor example:\n```python\nprint(f("
    assert extract_program(response, ["f"], truncated=True) == PROGRAM


def test_definitions_come_from_other_blocks_and_a_docstring_may_contain_a_fence():
    main = 'def f(x):\n    """\n    ```\n    f(1)\n    ```\n    """\n    return K * sqrt(x)'
    program = extract_program(format_response("from math import *\nK: int = 2\nL = 3", main), ["f"])
    assert program.startswith("from math import *\nK: int = 2\n\ndef f")
    assert program.endswith("sqrt(x)")


def test_long_run_of_fence_characters_yields_no_program():
    assert extract_program("x y " + "~" * 100_000, ["f"]) is None


@pytest.mark.parametrize(
    "program",
    [
        'def f(x: int, y) -> int:\n  """Doc."""\n  z = (x-y)  # Why.\n  return z\nq = f(1, 2)',
        "def f(a, b):\n    c: int = a - b\n    return c\na = [1]",
    ],
)
def test_equivalent_programs_have_the_same_form(program):
    expected = compute_canonical_form("def f(a, b):\n    c = a - b\n    return c", ["f"])
    assert compute_canonical_form(program, ["f"]) == expected


@pytest.mark.parametrize(
    ("program", "replacement"),
    [
        ("def f(a, b):\n    c = a - b\n    return c", ("a - b", "b - a")),
        ("def f(a): return min(a)", ("min", "max")),
        ("K = 1\ndef f(): return K", ("1", "2")),
        ("A = 1\nK = A * 2\ndef f(): return K", ("1", "2")),
        ("K = [0]\nK[0] = 1\ndef f(): return K", ("1", "2")),
    ],
)
def test_different_programs_have_different_forms(program, replacement):
    assert compute_canonical_form(program, ["f"]) != compute_canonical_form(program.replace(*replacement), ["f"])


def test_invalid_program_has_no_form():
    assert compute_canonical_form("def f(:", ["f"]) is None
