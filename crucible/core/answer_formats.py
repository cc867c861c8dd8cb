"""Parse the `answer_type` and `answer_pattern` settings. This needs no grader, so every layer can validate them."""

import re
from typing import get_args

from crucible.core import AnswerFormat, AnswerType, CrucibleError

DEFAULT_ANSWER_FORMAT = AnswerFormat()
"""No type, choices or pattern, so the type is inferred from the gold."""
OPTION_LETTERS = "ABCDEFGHIJ"

_ANSWER_TYPES_BY_NAME: dict[str, AnswerType] = {
    **{answer_type: answer_type for answer_type in get_args(AnswerType)},
    **dict.fromkeys(("maths", "mathematics"), "math"),
    **dict.fromkeys(("multiple choice", "multiple_choice", "multiple-choice"), "choice"),
}


def format_answer_types() -> str:
    """Return the names of all answer types for a message, as in "math, choice or text"."""
    *names, last_name = get_args(AnswerType)
    return f"{', '.join(names)} or {last_name}"


def parse_answer_type(name: str) -> AnswerType:
    """Parse an `answer_type` setting.

    Args:
        name: An answer type, or an alias such as "multiple choice". Case and surrounding whitespace are ignored.

    Returns:
        The answer type.

    Raises:
        CrucibleError: If `name` is unknown.
    """
    if (answer_type := _ANSWER_TYPES_BY_NAME.get(name.strip().lower())) is None:
        raise CrucibleError(f"answer_type must be {format_answer_types()}; got {name!r}.")
    return answer_type


def compile_answer_pattern(pattern: str) -> re.Pattern[str]:
    """Compile an `answer_pattern` setting.

    Args:
        pattern: A regular expression. Its capturing group is the answer, or the entire match if it has no group.

    Returns:
        The pattern, compiled with `re.MULTILINE`.

    Raises:
        CrucibleError: If `pattern` is invalid or has more than one capturing group.
    """
    try:
        compiled = re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise CrucibleError(f"answer_pattern {pattern!r} is not a valid regular expression: {error}.") from None
    if compiled.groups > 1:
        raise CrucibleError(f"answer_pattern must have at most one capturing group; {pattern!r} has {compiled.groups}.")
    return compiled
