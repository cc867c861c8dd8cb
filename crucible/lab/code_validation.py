"""Static checks that keep an experiment's code short and readable. The sandbox, not these checks, contains it."""

import ast
import unicodedata
import warnings
from collections.abc import Iterator
from functools import lru_cache

MAX_CODE_LINES, MAX_CODE_LENGTH = 150, 8000
ALLOWED_MODULES = (
    *("bisect", "cmath", "collections", "decimal", "fractions", "functools", "heapq", "itertools", "json", "math"),
    *("random", "re", "statistics", "string", "struct", "typing"),
)
_FORBIDDEN_BUILTINS = {
    *("breakpoint", "compile", "delattr", "eval", "exec", "getattr", "globals", "locals", "open", "setattr", "vars"),
}
_INVISIBLE_CATEGORIES = ("C", "Zl", "Zp")


@lru_cache(maxsize=8)  # The static page renders the same experiment in many branches.
def find_code_violations(code: str) -> tuple[str, ...]:
    """Return one message for each rule that `code` violates. Learners and repair prompts both get these messages."""
    if len(code) > MAX_CODE_LENGTH or len(code.splitlines()) > MAX_CODE_LINES:
        return (f"it is longer than {MAX_CODE_LINES} lines or {MAX_CODE_LENGTH} characters",)
    # The code that is displayed must be the code that runs.
    characters = set(code) - {"\n", "\t"}
    if invisible := [char for char in characters if unicodedata.category(char).startswith(_INVISIBLE_CATEGORIES)]:
        return (f"it holds the invisible character {min(invisible)!a}",)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, RecursionError, MemoryError) as error:
        return (f"it is not valid Python: {error}",)
    return tuple(dict.fromkeys(violation for node in ast.walk(tree) for violation in _find_node_violations(node)))


def _find_node_violations(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = [alias.name for alias in node.names]
        modules = names if isinstance(node, ast.Import) else ["." * node.level + (node.module or "")]
        yield from (f"it imports {module}" for module in modules if module.partition(".")[0] not in ALLOWED_MODULES)
        yield from (f"it imports {name}" for name in names if name.startswith("_"))
    elif isinstance(node, ast.Name):
        if node.id in _FORBIDDEN_BUILTINS or (node.id.startswith("__") and node.id != "__name__"):
            yield f"it uses {node.id}"
    elif isinstance(node, ast.Attribute) and node.attr.startswith("_"):
        yield f"it uses .{node.attr}"
