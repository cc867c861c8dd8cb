"""Split a chat response into blocks of Python code."""

import re
import textwrap
from collections.abc import Iterator
from itertools import takewhile

from crucible.sandbox.symbols import PARSE_ERRORS, parse_source

_FENCE = re.compile(r"`{3,}|~{3,}")
_FENCE_INFO = re.compile(r"[ \t]*(?P<language>(?!def |import )[\w+-]*)[ \t]*(?P<code>(?:def|class|import|from) .*)?")
_CODE_START = re.compile(r"^[ \t]*(?:def \w+ *\(|class \w+ *[:(]|import [\w., ]+$|from [\w.]+ import |@\w)", re.M)
_SCRIPT_START = re.compile(r"^(?:(?:import|from|def|class|for|while) |print\(|\*?\w+(?:, *\*?\w+)* *= *\S)", re.M)
_PYTHON_LANGUAGE_TAGS = {"", "python", "python3", "py"}


def extract_code_blocks(response: str, *, truncated: bool, fenced_only: bool = False) -> list[str]:
    """Return the Python blocks in `response`. Unfenced code comes first, so that a fenced block wins a tie.

    If `truncated`, the last section is omitted, because the token limit may have cut it off.
    """
    *closed_sections, last_section = _split_at_fences(response)
    sections = closed_sections if truncated else [*closed_sections, last_section]
    unfenced = [_find_unfenced_code(text) for language, text in sections if language is None and not fenced_only]
    fenced = [textwrap.dedent(text) for language, text in sections if language in _PYTHON_LANGUAGE_TAGS]
    return [_strip_trailing_prose(text.strip()) for text in [*unfenced, *fenced] if text.strip()]


def find_unfenced_script(response: str) -> str:
    """Return `response` from its first line that can start a script, or "" if it has no such line or has a fence."""
    start = None if _FENCE.search(response) else _SCRIPT_START.search(response)
    return _strip_trailing_prose(response[start.start() :].strip()) if start else ""


def _split_at_fences(response: str) -> Iterator[tuple[str | None, str]]:
    """Yield the language tag and the text of each section. The tag is None outside a fence."""
    language: str | None = None
    lines: list[str] = []
    fence_column = 0
    for line in response.split("\n"):
        before, *after = _FENCE.split(line)
        if language is None and len(after) in (1, 2):
            info = _FENCE_INFO.match(after[0])
            assert info
            if len(after) == 1:
                yield None, "\n".join([*lines, before])
                language, lines, fence_column = info["language"].lower(), [info["code"] or ""], len(before)
            elif info["code"]:
                yield "", info["code"]
        elif language is not None and len(after) == 1 and _is_closing_fence(before, after[0], fence_column):
            yield language, "\n".join([*lines, before])
            language, lines = None, []
        else:
            lines.append(line)
    yield language, "\n".join(lines)


def _is_closing_fence(before: str, after: str, opening_column: int) -> bool:
    """`before` and `after` surround the fence on its line. A fence that is indented further is inside a docstring."""
    return not after.strip() if before.strip() else len(before) < opening_column + 4


def _find_unfenced_code(text: str) -> str:
    """Return the lines from the first definition or import in `text` up to the first line with less indentation."""
    start = _CODE_START.search(text)
    if start is None:
        return ""
    indent = start[0][: -len(start[0].lstrip())]
    lines = takewhile(lambda line: line.startswith(indent) or not line.strip(), text[start.start() :].split("\n"))
    return textwrap.dedent("\n".join(lines))


def _strip_trailing_prose(code: str) -> str:
    """Remove prose or a console session that follows complete statements. Keep a syntax error inside a definition."""
    try:
        parse_source(code)
    except PARSE_ERRORS as error:
        lines, index = code.split("\n"), (getattr(error, "lineno", None) or 1) - 1
        if 0 < index < len(lines) and lines[index][:1].strip() and not _CODE_START.match(lines[index]):
            return "\n".join(lines[:index]).rstrip()
    return code
