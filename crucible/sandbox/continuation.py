"""Join a code prompt and the response that continues it. No code is run."""

import ast
import re
import textwrap
import warnings
from collections.abc import Collection, Iterator

from crucible.sandbox.blocks import extract_code_blocks
from crucible.sandbox.symbols import DEFINITION_NODES, IMPORT_NODES, PARSE_ERRORS, try_parse_source

_FENCE = re.compile(r"^[ \t]*(?:`{3,}|~{3,}).*", re.MULTILINE)
_INDENTED_STATEMENT = re.compile(r"(?:[ \t]*\n)*+[ \t]{2,}+(?!def |class |import |from |@|#)|\n*\t")


def get_prompt_definitions(prompt: str) -> str:
    """Return the imports, definitions and assignments of `prompt`, or "" if it is not Python."""
    tree = try_parse_source(prompt) or try_parse_source(f"{prompt.rstrip()}\n{_get_body_indent(prompt)}pass")
    node_types = (*IMPORT_NODES, *DEFINITION_NODES, ast.Assign, ast.AnnAssign, ast.TypeAlias)
    return ast.unparse(ast.Module([node for node in tree.body if isinstance(node, node_types)], [])) if tree else ""


def join_continuation(prompt: str, response: str, required_names: Collection[str], *, truncated: bool) -> str | None:
    """Return `prompt` completed by `response`.

    Return None if `response` defines one of `required_names` itself, if it is prose, or if it is `truncated` and the
    completed definition may be cut off.
    """
    names = "|".join(map(re.escape, required_names)) or "(?!)"
    defines_name = re.search(rf"(?m)^(?:[ \t]*(?:async def|def|class) +(?:{names})\b|(?:{names}) *=[^=])", response)
    leading_text, *fenced_text = _FENCE.split(response, maxsplit=1)
    starts_in_body = bool(_INDENTED_STATEMENT.match(leading_text))
    if defines_name and not starts_in_body:
        return None
    leading = [(leading_text, truncated and not fenced_text)]
    fenced = [
        (block, False) for block in reversed(extract_code_blocks(response, truncated=truncated, fenced_only=True))
    ]
    fenced.sort(key=lambda candidate: not re.search(r"\b(?:return|yield)\b", candidate[0]))
    for body, is_cut_off in leading + fenced if starts_in_body else fenced + leading:
        for source in _generate_joins(prompt, body):
            if program := _trim_program(source, len(prompt.rstrip()), is_cut_off):
                return program
    return prompt + leading_text if starts_in_body and not truncated and get_prompt_definitions(prompt) else None


def _get_body_indent(prompt: str) -> str:
    """Return the indentation of the statement that would follow `prompt`."""
    last_line = prompt.rstrip().rpartition("\n")[2]
    indent = last_line.removesuffix(last_line.lstrip())
    return indent + "    " * last_line.partition("#")[0].rstrip().endswith(":")


def _generate_joins(prompt: str, body: str) -> Iterator[str]:
    """Yield the plain concatenation, and then the repairs for whitespace that a chat model or a tool removed.

    If `body` repeats the header of the prompt's last method, it first replaces that method.
    """
    head, indent = prompt.rstrip(), _get_body_indent(prompt)
    headers = re.findall(r"(?m)^([ \t]+)(def \w+\()", prompt)
    if headers and body.lstrip().startswith(headers[-1][1]):
        yield f"{head}\n{indent}pass\n{textwrap.indent(textwrap.dedent(body), headers[-1][0])}"
    yield prompt + body
    yield f"{head}\n{body}"
    yield f"{head}\n{textwrap.indent(textwrap.dedent(body), indent)}"
    yield f"{head}\n{indent}{body.lstrip()}"


def _trim_program(source: str, prompt_length: int, is_cut_off: bool) -> str | None:
    """Return the valid top-level statements at the start of `source`, if one spans the end of the prompt."""
    boundaries = [match.start() for match in re.finditer(r"\n(?=[^\s#])", source) if match.start() >= prompt_length]
    end = len(source)
    if is_cut_off:
        end = boundaries.pop() if boundaries else 0
    while end and (line := _find_error_line(source[:end])):
        error_offset = len("\n".join(source.split("\n")[: line - 1]))
        end = max((boundary for boundary in boundaries if boundary <= error_offset and boundary < end), default=0)
    tree = try_parse_source(source[:end])
    prompt_lines = source[:prompt_length].split("\n")
    prompt_end = (len(prompt_lines), len(prompt_lines[-1].encode(errors="replace")))
    is_continued = tree and any(
        node.lineno <= prompt_end[0] and (node.end_lineno or 0, node.end_col_offset or 0) > prompt_end
        for node in tree.body
    )
    return source[:end] if is_continued else None


def _find_error_line(source: str) -> int | None:
    """Return the line of the first error. `compile`, unlike `ast.parse`, rejects a `return` outside a function."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "program", "exec", dont_inherit=True)
    except PARSE_ERRORS as error:
        return getattr(error, "lineno", None) or 1
    return None
