"""Parse the final text and finish reason of a chat message or transcript, as APIs and their logs store them."""

from typing import Any

from crucible.core import replace_surrogates
from crucible.tabular.values import parse_list, parse_optional_bool, parse_text

TRUNCATING_REASONS = frozenset({"length", "max_tokens", "max_output_tokens", "model_length"})
"""The finish reasons, in lower case, of a response that hit a token limit."""


def get_final_text(message: Any) -> Any:
    """Return the text of a `message` object, without its reasoning fields and blocks. Other values are unchanged."""
    if not isinstance(message, dict) or not message.keys() & {"content", "role"}:
        return message
    content = message.get("content")
    if not isinstance(content, list):
        return content or ""
    blocks = (block for block in content if isinstance(block, dict))
    return "".join(block.get("text") or "" for block in blocks if block.get("type", "text") in ("text", "output_text"))


def is_transcript(cell: Any) -> bool:
    """Return whether `cell` is one conversation, as a list or a list literal. Assistant-only lists are pools."""
    if isinstance(cell, str) and "role" not in cell:
        return False
    messages = parse_list(cell) or []
    roles = [message.get("role") for message in messages if isinstance(message, dict)]
    if len(roles) < len(messages):
        return False
    return roles == ["assistant"] or any(role in ("system", "developer", "user", "tool") for role in roles)


def parse_response(cell: Any) -> str:
    """Parse a response cell.

    Args:
        cell: Text, a number, a chat message, or a transcript, of which the last assistant message is used.

    Returns:
        The final text, with lone surrogates replaced.

    Raises:
        ValueError: `cell` is of another type.
    """
    if is_transcript(cell):
        replies = [message for message in parse_list(cell) or () if message.get("role") == "assistant"]
        cell = replies[-1] if replies else ""
    return replace_surrogates(cell if type(cell) is str else parse_text(get_final_text(cell)))


def is_truncating_reason(cell: Any) -> bool:
    """Return whether `cell` is one of `TRUNCATING_REASONS`, in any letter case."""
    return isinstance(cell, str) and cell.strip().lower() in TRUNCATING_REASONS


def parse_truncated(cell: Any) -> bool:
    """Parse an optional boolean or a finish reason, since `--column` may map either to `truncated`."""
    return is_truncating_reason(cell) or (cell != "stop" and parse_optional_bool(cell))
