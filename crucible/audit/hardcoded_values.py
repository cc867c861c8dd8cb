"""Find results that were typed into the paper, the README or a notebook, instead of being computed."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

from crucible.audit.project_files import list_prose_files
from crucible.report.paper import FINDING_PATTERN

_NUMBER_WORDS = (
    "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|"
    "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred"
)
_UNIT = r"(?:%|per ?cent|(?:percentage )?points?\b|times\b|×)"
_RESULT = re.compile(rf"(?:\d[\d.,]*\s*|\b(?:{_NUMBER_WORDS})\s+){_UNIT}|\b0\.\d+", re.I)
_ANY_NUMBER = re.compile(rf"{_RESULT.pattern}|\d[\d.,]*", re.I)
_NAME_WITH_DIGITS = (
    r"(?:\b[A-Za-z]{2,}[_@]?\d|\b[A-Z]{2,}-\d)[\w.-]*|\b(?:Python|Apache|version) \d[\d.]*|\(20\d\d\)"
    r"|\b\d[\d.]*[MB](?=\s+(?:model|judge))|https?://[^\s)\"]+"
)
"""Names that contain digits, such as SmolLM2-360M, MATH-500, pass@1 or the 1.7B judge."""
_TYPST_SYNTAX = r"[\d.]+(?:fr|em|pt|cm|mm)\b|\bwords: \d+"
_MARKDOWN_SYNTAX = r"\]\([^)\s]*\)|^ *\d+\. "
_FENCED_CODE = r"^```.*?^```"


def find_hardcoded_values(root: Path) -> Iterator[str]:
    """Yield an error for each number in prose that is not part of a name, and each result in code or a notebook."""
    for path in [*list_prose_files(root), *root.glob("README.md")]:
        for line_number, literal in _find_prose_numbers(path):
            yield f"{path.relative_to(root).as_posix()}:{line_number} has a typed number: {literal}"
    for path in sorted(root.glob("notebooks/*.ipynb")):
        constants: set[str] = set()
        for cell_number, cell in enumerate(json.loads(path.read_bytes())["cells"], 1):
            source, is_code = "".join(cell["source"]), cell["cell_type"] == "code"
            for literal in _find_hardcoded_literals(source, constants) if is_code else _RESULT.findall(source):
                yield f"notebooks/{path.name}, cell {cell_number}, has a typed result: {literal}"


def _find_prose_numbers(path: Path) -> Iterator[tuple[int, str]]:
    """Yield (line number, literal) pairs. In fenced code, only a number that is written as a result counts."""
    syntax = _TYPST_SYNTAX if path.suffix == ".typ" else f"{FINDING_PATTERN.pattern}|{_MARKDOWN_SYNTAX}"
    text = _mask_matches(f"{syntax}|{_NAME_WITH_DIGITS}", path.read_text(encoding="utf-8"))
    matches = [*_RESULT.finditer(text), *_ANY_NUMBER.finditer(_mask_matches(_FENCED_CODE, text))]
    for offset, literal in sorted({match.start(): match[0] for match in matches}.items()):
        yield text.count("\n", 0, offset) + 1, literal.rstrip(".,")


def _mask_matches(pattern: str, text: str) -> str:
    """Replace each match of `pattern` with spaces, preserving offsets and line numbers."""
    return re.sub(pattern, lambda match: re.sub(r"[^\n]", " ", match[0]), text, flags=re.S | re.M)


def _find_hardcoded_literals(source: str, constants: set[str]) -> Iterator[str]:
    """Yield the constants that `source` passes to the paper, and the results inside its string literals.

    `constants` holds the names of the variables that are bound to a constant, and is updated in place.
    """
    try:
        tree = ast.parse(re.sub(r"(?m)^[%!].*", "", source))
    except SyntaxError:
        yield from _RESULT.findall(source)
        return
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
            (constants.add if _is_constant(statement.value, constants) else constants.discard)(target.id)
    format_spec_nodes = {
        child for node in ast.walk(tree) if (spec := getattr(node, "format_spec", None)) for child in ast.walk(spec)
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in ("numbers", "table"):
            arguments = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
            yield from (ast.unparse(value) for value in arguments if _is_constant(value, constants))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in format_spec_nodes:
            yield from (
                literal
                for literal in _RESULT.findall(re.sub(r"\{[^{}]*\}", "", node.value))
                if literal != node.value or "%" in literal
            )


def _is_constant(node: ast.expr, constants: set[str]) -> bool:
    """Return whether `node` has a digit or a name in `constants`, and otherwise reads only formatting functions."""
    names = {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}
    has_number = bool(names & constants or re.search(r"\d", ast.unparse(node)))
    return has_number and names <= {*constants, "wording", "pd", "np", "round", "str", "float", "int", "dict"}
