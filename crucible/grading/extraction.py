"""The extraction steps that all answer types share. None of them reads the gold."""

from typing import NamedTuple

from crucible.core.answer_formats import compile_answer_pattern
from crucible.core.reasoning import split_reasoning
from crucible.grading.invented_questions import remove_invented_questions
from crucible.grading.markers import find_json_answer, normalise_markers

MAX_BARE_FIELD_WORDS = 4
"""A longer JSON field is treated as a sentence that contains the answer."""


class AnswerText(NamedTuple):
    """The text to search for an answer, with the flags that `AnswerHandler.extract_answer` takes."""

    text: str
    truncated: bool
    bare: bool


def select_answer_text(response: str, pattern: str | None, *, truncated: bool, bare: bool) -> AnswerText:
    """Remove reasoning and invented questions, and narrow `response` to its `pattern` match or JSON answer field."""
    text = split_reasoning(response).text
    if pattern is not None:
        matches = compile_answer_pattern(pattern).finditer(text)
        # A match that reaches the end of a truncated response may be incomplete.
        groups = [match[match.re.groups] for match in matches if not truncated or match.end() < len(text)]
        text, truncated, bare = (groups[-1] if groups else None) or "", False, True
    text = remove_invented_questions(normalise_markers(text))
    if (field := find_json_answer(text)) is not None:
        return AnswerText(field, truncated=False, bare=len(field.split()) <= MAX_BARE_FIELD_WORDS)
    return AnswerText(text, truncated, bare)
