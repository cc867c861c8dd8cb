"""The canonical form by which programs are grouped in a vote. No code is run."""

import ast
from collections.abc import Collection

from crucible.core import compute_digest
from crucible.sandbox.symbols import (
    DEFINITION_NODES,
    PARSE_ERRORS,
    find_bound_globals,
    find_dependencies,
    find_read_globals,
    is_stdlib_star_import,
    parse_source,
)


def compute_canonical_form(program: str, required_names: Collection[str] | None) -> str | None:
    """Return a digest that ignores layout, comments, annotations, the names of local variables and unused code.

    `required_names` is None for a script, in which every statement is used. Return None if `program` is invalid or
    has no used statement.
    """
    try:
        statements = parse_source(program).body
        if required_names is not None:
            statements = [*filter(is_stdlib_star_import, statements), *find_dependencies(statements, required_names)]
        normalized = [
            _DefinitionNormalizer(node).visit(node) if isinstance(node, DEFINITION_NODES) else node
            for node in statements
        ]
        # The output of `ast.dump`, unlike that of `ast.unparse`, depends on the Python version.
        sources = [ast.unparse(ast.fix_missing_locations(node)) for node in normalized]
        return compute_digest(sources, 16) if sources else None
    except PARSE_ERRORS:
        return None


class _DefinitionNormalizer(ast.NodeTransformer):
    """Numbers local variables in order of appearance, and removes annotations and docstrings."""

    def __init__(self, definition: ast.AST) -> None:
        self._global_names = find_read_globals(definition) | find_bound_globals(definition)
        self._normalized_names: dict[str, str] = {}

    def _normalize_name(self, name: str) -> str:
        if name in self._global_names:
            return name
        return self._normalized_names.setdefault(name, f"${len(self._normalized_names)}")

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._normalize_name(node.id), node.ctx)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(self._normalize_name(node.arg))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return self.generic_visit(ast.Assign([node.target], node.value)) if node.value else None

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)
