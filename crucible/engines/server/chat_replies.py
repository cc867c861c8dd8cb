"""Read the fields of a chat completion whose form differs between providers."""

from typing import Any

from crucible.core import replace_surrogates


def is_refusal(choice: Any) -> bool:
    """Whether the endpoint filtered this choice, or the model's message is marked as a refusal."""
    # Gemini appends the category: "content_filter: PROHIBITED_CONTENT".
    if str(choice.get("finish_reason")).lower().startswith(("content_filter", "refusal", "sensitive", "safety")):
        return True
    message = choice.get("message") or {}
    return bool(message.get("refusal")) or any(part["type"] == "refusal" for part in _get_parts(message.get("content")))


def read_message(message: Any) -> tuple[str, str]:
    """Return the reasoning in the dedicated fields of `message`, and its content."""
    content = message.get("content")
    blocks = [
        _join_text(part.get("thinking") or part.get("reasoning") or part.get("text"))
        for part in _get_parts(content)
        if part["type"] in ("thinking", "reasoning")
    ]
    reasoning = message.get("reasoning_content") or message.get("reasoning") or "\n\n".join(filter(None, blocks))
    return replace_surrogates(str(reasoning)), replace_surrogates(_join_text(content))


def count_tokens(response: Any) -> tuple[int, int]:
    """Return the prompt's tokens and the generated tokens, each 0 if it is not reported.

    Gemini and xAI count reasoning in `total_tokens` and not in `completion_tokens`.
    """
    prompt_tokens, total_tokens = _get_usage(response, "prompt_tokens"), _get_usage(response, "total_tokens")
    return prompt_tokens, max(_get_usage(response, "completion_tokens"), total_tokens - prompt_tokens)


def has_hidden_reasoning(response: Any) -> bool:
    """Whether the usage counts reasoning tokens, whose text an endpoint may withhold."""
    details = response["usage"].get("completion_tokens_details") or {}
    return bool(details.get("reasoning_tokens")) or count_tokens(response)[1] > _get_usage(
        response, "completion_tokens"
    )


def _get_usage(response: Any, name: str) -> int:
    return max(int((response.get("usage") or {}).get(name) or 0), 0)


def _get_parts(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _join_text(content: Any) -> str:
    return "".join(part["text"] for part in _get_parts(content) if part["type"] == "text")
