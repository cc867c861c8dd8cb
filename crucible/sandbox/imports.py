"""Find the imports that a program omits, which benchmarks and online judges provide. No code is run."""

import ast
import builtins
import importlib
import sys
from functools import cache

from crucible.sandbox.symbols import (
    PARSE_ERRORS,
    find_bound_globals,
    find_read_globals,
    get_attribute_owners,
    parse_source,
)

MODULE_ALIASES = {"np": "numpy", "numpy": "numpy"}
_SOURCE_MODULES = (
    *("collections", "typing", "itertools", "functools", "math", "heapq", "bisect", "dataclasses", "enum", "abc"),
    *("fractions", "copy", "string", "operator", "datetime", "statistics", "decimal"),
)
"""Modules whose public names may be used unqualified. The first that has a name provides it."""


@cache
def _index_public_names() -> dict[str, str]:
    modules_by_name = {"stdin": "sys", "stdout": "sys", "maxsize": "sys", "setrecursionlimit": "sys"}
    for module_name in _SOURCE_MODULES:
        module = importlib.import_module(module_name)
        for name in getattr(module, "__all__", dir(module)):
            modules_by_name.setdefault(name, module_name)
    return modules_by_name


def get_module_name(name: str) -> str | None:
    """Return the module that the undefined `name` denotes in `name.attribute`, or None."""
    return name if name in sys.stdlib_module_names else MODULE_ALIASES.get(name)


def get_helper_module(name: str) -> str | None:
    """Return the module of `name` if it declares classes or containers, and so cannot be the algorithm under test."""
    module = _index_public_names().get(name)
    return module if module in ("collections", "typing", "dataclasses", "enum", "abc") else None


def find_omitted_imports(*sources: str) -> list[str]:
    """Return an import statement for each conventional name that `sources` read and do not define."""
    try:
        tree = ast.Module([node for source in sources for node in parse_source(source).body], [])
        undefined_names = find_read_globals(tree) - find_bound_globals(tree) - set(vars(builtins))
    except PARSE_ERRORS:
        return []
    owners, statements = get_attribute_owners(tree), []
    for name in sorted(name for name in undefined_names if not name.startswith("_")):
        if name in owners and (module := get_module_name(name)):
            statements.append(f"import {module} as {name}")
        elif module := _index_public_names().get(name):
            statements.append(f"from {module} import {name}")
    return statements
