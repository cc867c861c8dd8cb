"""Code problems. The question shows one visible test, and the verdict comes from the hidden tests."""

import ast
import builtins
import gzip
import json

from crucible.core import CodeSpec, CrucibleError, Problem
from crucible.sandbox.stdio import deserialize_stdio_tests, parse_stdio_tests, serialize_stdio_tests
from crucible.sandbox.suite import parse_suite
from crucible.sandbox.symbols import IMPORT_NODES, find_read_globals, parse_source


def build_stdio_problem(problem_id: str, question: str, tests_cell: object) -> Problem | None:
    """Return the problem for a `tests_cell` of stdin/stdout tests, or None if it holds another kind of tests.

    The question shows the first test. If that is the only test, it shows only the input, and any output passes it.
    """
    if (gold := parse_stdio_tests(tests_cell)) is None:
        return None
    visible_test, *hidden_tests = deserialize_stdio_tests(gold)
    question += "\nWrite a Python program that reads standard input and writes standard output."
    question += f"\nExample input:\n{visible_test.input.rstrip()}"
    if hidden_tests:
        question += f"\nExpected output:\n{(visible_test.output or '').rstrip()}"
    else:
        visible_test = visible_test._replace(output=None)
    return Problem(problem_id, question, gold, CodeSpec(serialize_stdio_tests([visible_test]), ""), grader="code")


def build_assert_problem(problem_id: str, question: str, tests: str) -> Problem:
    """Return the problem for the asserts in `tests`.

    The question shows the first assert if another stays hidden, and otherwise only the names that `tests` requires.
    """
    required_names, body = parse_suite(tests).required_names, parse_source(tests).body
    if not required_names:
        raise CrucibleError("the tests use no name that a solution would define; expected a test like `assert f(1)`.")
    imports = [node for node in body if isinstance(node, IMPORT_NODES)]
    first, *others = (node for node in body if not isinstance(node, IMPORT_NODES))
    visible_test = "\n".join(f"assert {name} is not None" for name in required_names)
    if isinstance(first, ast.Assert) and any(isinstance(node, ast.Assert) for node in others):
        first_test = ast.unparse(ast.Module([*imports, first], []))
        uses_all_names = parse_suite(first_test).required_names == required_names
        visible_test = first_test if uses_all_names else f"{first_test}\n{visible_test}"
    question += f"\nYour code should pass this test:\n{visible_test}"
    return Problem(problem_id, question, tests, CodeSpec(visible_test, ""), grader="code")


def parse_mbpp(content: bytes) -> list[Problem]:
    problems = []
    for row in json.loads(content):
        first, *others = row["test_list"]
        visible_test, hidden_tests = ("\n".join([*row["test_imports"], *tests]) for tests in ([first], others))
        question = f"{row['prompt'].strip()}\nYour code should pass this test:\n{first}"
        code_spec = CodeSpec(visible_test, row["code"])
        problems.append(Problem(f"mbpp-{row['task_id']}", question, hidden_tests, code_spec, grader="code"))
    return problems


def parse_humaneval(content: bytes) -> list[Problem]:
    return [_build_humaneval_problem(json.loads(line)) for line in gzip.decompress(content).splitlines()]


def _build_humaneval_problem(row: dict[str, str]) -> Problem:
    function_name, tests = row["entry_point"], parse_source(row["test"])
    # The tests get their own copy of the prompt's helpers, so that a solution cannot redefine them.
    helpers = [node for node in parse_source(row["prompt"]).body if getattr(node, "name", None) != function_name]
    preamble = ast.unparse(ast.Module(helpers, []))
    visible_test = _pop_first_assert(tests, function_name) or f"assert callable({function_name})"
    question = (
        f"Write this function in full.\n```python\n{row['prompt'].strip()}\n```\n"
        f"It should pass this test:\n{visible_test}"
    )
    hidden_tests = f"{preamble}\n{ast.unparse(tests)}\ncheck({function_name})"
    code_spec = CodeSpec(visible_test, row["prompt"] + row["canonical_solution"], preamble)
    return Problem(row["task_id"].lower().replace("/", "-"), question, hidden_tests, code_spec, grader="code")


def _pop_first_assert(tests: ast.Module, function_name: str) -> str | None:
    """Remove the first self-contained assert from `tests`, and return it with `candidate` renamed to `function_name`.

    Return None if there is no such assert, or if no other assert on `candidate` would remain.
    """
    (check,) = (node for node in tests.body if isinstance(node, ast.FunctionDef) and node.name == "check")
    asserts = (node for node in ast.walk(check) if isinstance(node, ast.Assert))
    if sum("candidate" in find_read_globals(node) for node in asserts) < 2:
        return None
    for node in check.body:
        if isinstance(node, ast.Assert) and find_read_globals(node.test) - set(vars(builtins)) == {"candidate"}:
            check.body.remove(node)
            for child in ast.walk(node):
                if isinstance(child, ast.Name) and child.id == "candidate":
                    child.id = function_name
            return f"assert {ast.unparse(node.test)}"
    return None
