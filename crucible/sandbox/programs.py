"""Extract the program from a response. No code is run."""

import ast
import re
from collections.abc import Collection, Iterable, Sequence

from crucible.sandbox.blocks import extract_code_blocks, find_unfenced_script
from crucible.sandbox.symbols import (
    DEFINITION_NODES,
    IMPORT_NODES,
    PARSE_ERRORS,
    find_bound_globals,
    find_dependencies,
    find_modified_globals,
    find_read_globals,
    is_stdlib_star_import,
    parse_source,
    try_parse_source,
)

_EXAMPLE_MARKER_NAMES = {"input", "unittest", "doctest"}


def extract_program(response: str, required_names: Collection[str], *, truncated: bool = False) -> str | None:
    """Return the block that defines one of `required_names`, or None if `response` has no code.

    Its dependencies in the other blocks are prepended, and its usage examples are removed.
    """
    response = response.replace("\r\n", "\n").removeprefix("\N{BYTE ORDER MARK}")
    blocks = _find_candidate_blocks(response, truncated)
    if not any(blocks):
        return None
    main_block = blocks.pop(_select_main_block(blocks, required_names))
    try:
        main_statements = parse_source(main_block).body
        other_statements = _remove_examples(_parse_statements(blocks), required_names)
        definitions = _find_missing_definitions(main_statements, other_statements, required_names)
        statements = _remove_examples([*definitions, *main_statements], required_names)
        return main_block if statements == main_statements else ast.unparse(ast.Module(statements, []))
    except PARSE_ERRORS:
        return main_block


def extract_script(response: str, *, truncated: bool = False) -> str | None:
    """Return the last block that reads input and prints, with its dependencies in the other blocks prepended."""
    if not truncated and not try_parse_source(response):
        unfenced_script = find_unfenced_script(response)
        if unfenced_script and try_parse_source(unfenced_script):
            return unfenced_script
    blocks = _find_candidate_blocks(response, truncated)
    if not any(blocks):
        return None

    def rank_block(index: int) -> tuple[int, ...]:
        block = blocks[index]
        is_quotation = any(block in earlier_block for earlier_block in blocks[:index])
        writes_output = bool(re.search(r"\b(?:print|stdout)\b", block))
        return not is_quotation, reads_input(block), writes_output, bool(try_parse_source(block)), index

    main_block = blocks.pop(max(range(len(blocks)), key=rank_block))
    try:
        main_statements = parse_source(main_block).body
        definitions = _find_missing_definitions(main_statements, _parse_statements(blocks), ())
        return ast.unparse(ast.Module([*definitions, *main_statements], [])) if definitions else main_block
    except PARSE_ERRORS:
        return main_block


def reads_input(script: str) -> bool:
    return bool(re.search(r"\b(?:input *\(|stdin\b|fileinput\b|(?:open|read) *\(0)", script))


def _find_candidate_blocks(response: str, truncated: bool) -> list[str]:
    """Return `response` as one block if it is complete and valid Python, and otherwise its code blocks."""
    if not truncated and try_parse_source(response):
        return [response.strip()]
    return extract_code_blocks(response, truncated=truncated)


def _parse_statements(blocks: Iterable[str]) -> list[ast.stmt]:
    """Return the top-level statements of those `blocks` that are valid Python."""
    return [node for block in blocks if (tree := try_parse_source(block)) for node in tree.body]


def _select_main_block(blocks: Sequence[str], required_names: Collection[str]) -> int:
    """Return the index of the last block that defines a required name, and is not a quotation or a fragment."""
    names = "|".join(required_names) or "(?!)"

    def rank_block(block: str) -> tuple[bool, ...]:
        defines_name = bool(re.search(rf"^(?:async def|def|class) +(?:{names})\b", block, re.M))
        binds_name = defines_name or bool(re.search(rf"^(?:{names}) *=[^=]", block, re.M))
        return binds_name, defines_name, bool(try_parse_source(block)), bool(re.search(r"\b(return|yield)\b", block))

    best_index, best_rank = 0, rank_block(blocks[0])
    for index, block in enumerate(blocks[1:], start=1):
        binds_name, *_ = rank = rank_block(block)
        if binds_name and rank >= best_rank and block not in blocks[best_index]:
            best_index, best_rank = index, rank
    return best_index


def _find_missing_definitions(
    main_statements: Sequence[ast.stmt], other_statements: Sequence[ast.stmt], required_names: Collection[str]
) -> list[ast.stmt]:
    """Return the `other_statements` that define names which are required or read, and unbound in `main_statements`."""
    bound_names = find_bound_globals(ast.Module(list(main_statements), []))
    candidates = [
        node
        for node in other_statements
        if isinstance(node, (*DEFINITION_NODES, *IMPORT_NODES, ast.Assign, ast.AnnAssign))
        and not find_modified_globals(node) & bound_names
    ]
    missing_names = set(required_names).union(*map(find_read_globals, main_statements)) - bound_names
    return [*filter(is_stdlib_star_import, candidates), *find_dependencies(candidates, missing_names)]


def _remove_examples(statements: Sequence[ast.stmt], required_names: Collection[str]) -> list[ast.stmt]:
    """Drop top-level statements that use the tested function, so that an incorrect example cannot fail it."""
    definitions = [node for node in statements if isinstance(node, DEFINITION_NODES)]
    tested_names = {node.name for node in definitions} & set(required_names)
    dependencies = find_dependencies(definitions, required_names)
    essential_names = set(required_names).union(*map(find_read_globals, dependencies)) - tested_names
    example_names, remaining = tested_names | _EXAMPLE_MARKER_NAMES, []
    for node in statements:
        is_example = bool(find_read_globals(node) & example_names) and not _sets_attribute(node, tested_names)
        if is_example and not find_bound_globals(node) & essential_names:
            example_names |= find_bound_globals(node)
            if not isinstance(node, DEFINITION_NODES):
                continue
        remaining.append(node)
    return remaining


def _sets_attribute(node: ast.stmt, owners: set[str]) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else []
    return any(isinstance(target, ast.Attribute) and find_read_globals(target.value) & owners for target in targets)
