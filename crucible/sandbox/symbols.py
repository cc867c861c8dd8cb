"""Static analysis of the global names that Python source binds and reads. No code is run."""

import ast
import symtable
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence

DEFINITION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORT_NODES = (ast.Import, ast.ImportFrom)
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def parse_source(source: str) -> ast.Module:
    """Like `ast.parse`, without warnings. It may raise any of `PARSE_ERRORS`."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def try_parse_source(source: str) -> ast.Module | None:
    try:
        return parse_source(source)
    except PARSE_ERRORS:
        return None


def _iter_global_symbols(node: ast.AST) -> Iterator[symtable.Symbol]:
    with warnings.catch_warnings(action="ignore"):
        scopes = [symtable.symtable(ast.unparse(node), "", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
        yield from (symbol for symbol in scope.get_symbols() if scope is scopes[0] or symbol.is_global())


def find_read_globals(node: ast.AST) -> set[str]:
    return {symbol.get_name() for symbol in _iter_global_symbols(node) if symbol.is_referenced()}


def find_bound_globals(node: ast.AST) -> set[str]:
    return {symbol.get_name() for symbol in _iter_global_symbols(node) if symbol.is_assigned() or symbol.is_imported()}


def find_modified_globals(node: ast.AST) -> set[str]:
    """Return the names that the top-level statement `node` binds, subscripts or accesses an attribute of."""
    if isinstance(node, DEFINITION_NODES):
        return {node.name}
    owners = (child.value for child in ast.walk(node) if isinstance(child, ast.Attribute | ast.Subscript))
    return find_bound_globals(node) | {owner.id for owner in owners if isinstance(owner, ast.Name)}


def find_dependencies(statements: Sequence[ast.stmt], names: Collection[str]) -> list[ast.stmt]:
    """Return the `statements` on which the values of `names` depend, transitively, in their original order."""
    modified_names = {node: find_modified_globals(node) for node in statements}
    used_names, dependencies = set(names), set[ast.stmt]()
    while added := [node for node in statements if node not in dependencies and modified_names[node] & used_names]:
        dependencies.update(added)
        used_names.update(*map(find_read_globals, added))
    return [node for node in statements if node in dependencies]


def is_stdlib_star_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.names[0].name == "*" and node.module in sys.stdlib_module_names


def get_attribute_owners(tree: ast.AST) -> set[str]:
    """Return each `name` that occurs as `name.attribute`."""
    owners = (node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return {owner.id for owner in owners if isinstance(owner, ast.Name)}
