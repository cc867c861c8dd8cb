"""Analyze assert-based tests: the names that they require from a solution, and the asserts that must run."""

import ast
import builtins
import re
import sys
from dataclasses import dataclass
from functools import lru_cache

from crucible.core import CrucibleError
from crucible.sandbox.imports import get_helper_module, get_module_name
from crucible.sandbox.symbols import (
    DEFINITION_NODES,
    IMPORT_NODES,
    PARSE_ERRORS,
    find_bound_globals,
    find_read_globals,
    get_attribute_owners,
    parse_source,
)

MAX_TESTS_CHARACTERS = 1_000_000
_SHARED_STATE_NAMES = {
    *("redirect_stderr", "stderr", "stdin", "patch", "environ", "catch_warnings", "logging", "SystemExit", "getsource"),
    *("tempfile", "write_text", "read_text", "threading", "gather", "create_task", "shares_memory", "may_share_memory"),
}
"""Tests that use one of these may expect to share a process or a file system with the solution."""
_CLASS_FACTORY = re.compile(r"\b(?:namedtuple|NamedTuple|make_dataclass|\w*Enum)$")
_NUMPY_ASSERTION = re.compile(r"assert_(?:allclose|(?:array_)?(?:almost_)?equal|approx_equal|array_less)")


class UnsupportedTestsError(CrucibleError):
    """The tests may be valid, but the sandbox cannot run them. `crucible grade` prints the message as `detail`."""


@dataclass(frozen=True)
class Suite:
    statements: tuple[tuple[int, str], ...]
    """The line number and source of each top-level statement, with its asserts rewritten by `_AssertRewriter`."""
    assert_lines: tuple[int, ...]
    """The line number of each assert."""
    required_assert_groups: tuple[frozenset[int], ...]
    """Sets of indexes into `assert_lines`. At least one assert of each set must pass."""
    required_names: tuple[str, ...]
    """The names that the solution must define."""
    modules: tuple[tuple[str, str], ...]
    """The alias and name of each module that the tests use and do not import. A solution must not supply them."""
    helpers: tuple[tuple[str, str], ...]
    """The name and module of each required name, such as `dataclass`, that is imported if the solution omits it."""
    classes: tuple[str, ...]
    """The top-level classes. The solution may use one by name once the tests have passed it an instance."""
    record_classes: tuple[str, ...]
    """The classes that cannot hold a reference solution or expected value. The solution may use them at any time."""
    shared_state: str | None
    """A name by which the tests may expect to share state with the solution, other than through its objects."""


@lru_cache(maxsize=256)
def parse_suite(tests: str) -> Suite:
    """Validate and analyze assert-based tests. No code is run.

    Args:
        tests: Python source with at least one assert.

    Returns:
        The instrumented statements, and their requirements on a solution.

    Raises:
        UnsupportedTestsError: If `tests` imports a package that the sandbox lacks.
        CrucibleError: If `tests` is too long or invalid, has no assert, or never calls a function that has one.
    """
    if len(tests) > MAX_TESTS_CHARACTERS:
        raise CrucibleError(f"The tests have {len(tests):,} characters; the limit is {MAX_TESTS_CHARACTERS:,}.")
    try:
        tree = parse_source(tests)
        _validate_imports(tree)
        _validate_asserts(tree)
        return _build_suite(tree)
    except PARSE_ERRORS as error:
        raise CrucibleError(f"The tests are not valid Python: {error}.") from None


def _validate_imports(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if not isinstance(node, IMPORT_NODES):
            continue
        modules = [node.module or "."] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        for module in modules:
            if module.partition(".")[0] not in (*sys.stdlib_module_names, "numpy"):
                raise UnsupportedTestsError(
                    f"The tests import {module}, and the sandbox has only the standard library and NumPy. "
                    "They can use the solution's names with no import."
                )


def _validate_asserts(tree: ast.Module) -> None:
    if not _find_asserts(tree):
        raise CrucibleError("The tests contain no assert; expected at least one, or they could not fail.")
    used_names = {getattr(node, field, None) for node in ast.walk(tree) for field in ("id", "attr")}
    for node in (node for node in ast.walk(tree) if isinstance(node, DEFINITION_NODES)):
        if node.name not in used_names and not node.name.startswith("__") and _find_asserts(node):
            raise CrucibleError(f"The tests define {node.name} and never call it, so its asserts would not run.")


def _build_suite(tree: ast.Module) -> Suite:
    free_names = {name for name in find_read_globals(tree) - find_bound_globals(tree) if not name.startswith("__")}
    modules = {name: module for name in free_names & get_attribute_owners(tree) if (module := get_module_name(name))}
    free_names -= modules.keys()
    classes = {node.name: _is_record_class(node) for node in tree.body if isinstance(node, ast.ClassDef)}
    classes |= {name: True for node in tree.body if _calls_class_factory(node) for name in find_bound_globals(node)}
    # A solution may not replace a built-in, unless that is the only free name in the tests.
    required_names = free_names - set(vars(builtins)) or (free_names if len(free_names) == 1 else set())
    helpers = {name: module for name in required_names if (module := get_helper_module(name))}
    assert_indexes = {node: index for index, node in enumerate(_find_asserts(tree))}
    # The arguments are evaluated in order, and `_AssertRewriter` modifies `tree`, so it comes after every other use.
    return Suite(
        required_names=tuple(sorted(required_names)),
        modules=tuple(sorted(modules.items())),
        helpers=tuple(sorted(helpers.items())) if required_names - helpers.keys() else (),
        classes=tuple(classes),
        record_classes=tuple(name for name, is_record in classes.items() if is_record),
        shared_state=_find_shared_state(tree),
        required_assert_groups=_group_required_asserts(tree, assert_indexes),
        assert_lines=tuple(node.lineno for node in assert_indexes),
        statements=tuple((node.lineno, ast.unparse(_AssertRewriter(assert_indexes).visit(node))) for node in tree.body),
    )


def _group_required_asserts(tree: ast.Module, assert_indexes: dict[ast.stmt, int]) -> tuple[frozenset[int], ...]:
    """Return a group for each assert outside a branch, and a group for the asserts of each top-level statement."""
    branches = (node for node in ast.walk(tree) if isinstance(node, ast.If | ast.Match | ast.ExceptHandler))
    conditional = {node for branch in branches for node in _find_asserts(branch)}
    groups = [[node] for node in assert_indexes if node not in conditional] + list(map(_find_asserts, tree.body))
    index_groups = (frozenset(assert_indexes[node] for node in group if _can_pass(node)) for group in groups)
    return tuple(filter(None, index_groups))


def _find_asserts(tree: ast.AST) -> list[ast.stmt]:
    """Return the `assert` statements and the calls of `numpy.testing`'s assertion functions."""
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
    return [node for node in statements if isinstance(node, ast.Assert) or _is_numpy_assertion(node)]


def _is_numpy_assertion(node: ast.stmt) -> bool:
    function = node.value.func if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
    return bool(_NUMPY_ASSERTION.fullmatch(getattr(function, "attr", None) or getattr(function, "id", "")))


def _can_pass(node: ast.stmt) -> bool:
    """Return False for an assert such as `assert False`, which marks a line that must not be reached."""
    return not (isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant)) or bool(node.test.value)


def _calls_class_factory(node: ast.stmt) -> bool:
    is_call = isinstance(node, ast.Assign) and isinstance(node.value, ast.Call)
    return is_call and bool(_CLASS_FACTORY.search(ast.unparse(node).partition("(")[0]))


def _is_record_class(node: ast.ClassDef) -> bool:
    """Whether `node` has only special methods, and class variables only if it is an enum."""
    is_enum = any(ast.unparse(base).endswith(("Enum", "Flag")) for base in node.bases)
    methods = [member.name for member in node.body if isinstance(member, DEFINITION_NODES)]
    variables = [ast.unparse(member) for member in node.body if isinstance(member, ast.Assign) and not is_enum]
    return all(name.startswith("__") and name != "__call__" for name in [*methods, *variables])


def _find_shared_state(tree: ast.Module) -> str | None:
    names = {getattr(node, field, None) for node in ast.walk(tree) for field in ("attr", "module")}
    names |= {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    read_names = find_read_globals(tree)
    used = _SHARED_STATE_NAMES.intersection(names | read_names) | ({"open"} & read_names)
    return min(used, default=None)


class _AssertRewriter(ast.NodeTransformer):
    """Replaces each assert by a call to the test runner, which exits on a failure so that no handler can catch it."""

    def __init__(self, assert_indexes: dict[ast.stmt, int]) -> None:
        self._assert_indexes = assert_indexes

    def _create_call(self, function: str, node: ast.stmt, *arguments: ast.expr) -> ast.Call:
        position = [ast.Constant(self._assert_indexes[node]), ast.Constant(node.lineno)]
        return ast.Call(ast.Name(function, ast.Load()), [*position, *arguments], [])

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Expr(self._create_call("__asserted__", node, node.test))

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if node not in self._assert_indexes:
            return node
        return ast.With([ast.withitem(self._create_call("__asserting__", node))], [node], lineno=node.lineno)
