"""Parse a problem's options, validate its gold, and render its question."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crucible.core import AnswerFormat, CrucibleError
from crucible.core.answer_formats import OPTION_LETTERS
from crucible.grading.formats import parse_choices, resolve_format, validate_gold
from crucible.tabular.values import parse_list, parse_required_text

# Some patterns are case-sensitive, because another casing is a valid answer: Na is sodium, and Nan and Null are names.
_MISSING_VALUE = re.compile(
    r"""(?i: \#?n/a\.? | n\.a\.? | <na> | not\ (?:available|applicable) | tb[ad] | todo
           | \#(?:value|ref|div/0|num|null|spill)! | \#name\? )
      | NA | na | NaN | nan | NAN | NULL | null | \?+ | [-–—]+""",
    re.VERBOSE,
)


def parse_choices_cell(cell: Any) -> tuple[str, ...]:
    """Parse a `choices` cell: a list or a mapping, or either one serialized as text."""
    options = cell if isinstance(cell, dict) else parse_list(cell)
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            options = json.loads(cell)
    if options is None:
        raise CrucibleError(f'choices must be a list such as ["red", "green"]; got {str(cell)[:60]!r}.')
    choices = parse_choices(options)
    values = options.get("text", options.values()) if isinstance(options, dict) else options
    try:
        for value in values:
            parse_required_text(value)
    except ValueError as error:
        raise CrucibleError(f"an option in choices {error}") from None
    return choices


def render_question(question: str, choices: Sequence[str]) -> str:
    """Append one line `A. text` for each option."""
    return "\n".join([question, *(f"{OPTION_LETTERS[index]}. {text}" for index, text in enumerate(choices))])


def validate_answer(gold: str, answer_format: AnswerFormat) -> None:
    """Raise if `gold` marks a missing value, or cannot be graded in `answer_format`."""
    if _MISSING_VALUE.fullmatch(gold) and gold not in answer_format.choices:
        raise CrucibleError(
            f"the answer {gold!r} marks a missing value. Fill it in or remove the row. "
            f"If it is the real answer, write \\text{{{gold}}}."
        )
    validate_gold(gold, resolve_format(answer_format, gold))
