"""Input limits that the grader, the sandbox and the problem loaders share. Lengths are in characters."""

import math

from crucible.core import CrucibleError

MAX_RESPONSE_LENGTH = 1_000_000
MAX_QUESTION_LENGTH = 100_000
MAX_GOLD_LENGTH = 10_000


def validate_time_limit(time_limit: float) -> None:
    """Raise `CrucibleError` unless `time_limit`, in seconds, is positive and finite."""
    if not 0 < time_limit < math.inf:
        raise CrucibleError(f"The time limit must be a positive, finite number of seconds; got {time_limit}.")


def validate_text(name: str, text: str, max_length: int) -> None:
    """Check the type and length of a text input.

    Args:
        name: The input's name in the error message.
        text: The value to check.
        max_length: The maximum length in characters.

    Raises:
        CrucibleError: If `text` is not a string, or is longer than `max_length`.
    """
    if not isinstance(text, str):
        raise CrucibleError(f"The {name} must be text, not {type(text).__name__}.")
    if len(text) > max_length:
        raise CrucibleError(f"The {name} has {len(text):,} characters; the limit is {max_length:,}.")
