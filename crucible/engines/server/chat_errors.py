"""Classify a chat endpoint's HTTP errors. Providers share no error codes, so their wordings are matched too."""

import re

from crucible.engines.server.client import NonRetryableError

_CONTENT_POLICY = re.compile(
    r"""content[ _](?:filter|policy|management[ ]policy) | ResponsibleAIPolicyViolation  # Azure, Anthropic, OpenRouter
      | violating[ ]our[ ]usage[ ]polic | safety[ ](?:system|reasons) | (?:bio|cyber)_policy  # OpenAI
      | PROHIBITED_CONTENT | response[ ]was[ ]blocked  # Gemini
      | data_?inspection_?failed | Content[ ]Exists[ ]Risk  # Alibaba, DeepSeek
    """,
    re.IGNORECASE | re.VERBOSE,
)
# HTTP 403 is also the status of a revoked key, so only wordings that blame the input count: xAI's and OpenRouter's.
_FORBIDDEN_CONTENT = re.compile(r"content violates usage guidelines|input was flagged", re.IGNORECASE)
_CONTEXT_ERROR = re.compile(
    r"""context[ _](?:length|size|window|limit) | maximum[ ](?:prompt|model)[ ]length
      | (?:prompt|input)[ ]is[ ]too[ ]long  # Anthropic, Bedrock
      | input[ ]token[ ]count.{0,40}exceeds  # Gemini
      | tokens[ ]\+[ ]\W?max_new_tokens  # Together, Text Generation Inference
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CONTEXT_LENGTH = re.compile(
    r"""(?: context[ ](?:length|size|window)[ ](?:is[ ](?:only[ ])?|of[ ]|\()
          | max_new_tokens\W?[ ]must[ ]be[ ]<=[ ]
          | context[ ]limit:[ ]\d+[ ]\+[ ]\d+[ ]>[ ]
        ) (\d+(?:,\d{3})*)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_content_refusal(error: NonRetryableError) -> bool:
    """Whether the endpoint rejected this prompt's content, and would accept another."""
    if error.status_code == 403:
        return bool(_FORBIDDEN_CONTENT.search(error.body))
    return error.status_code in (400, 422, 451) and bool(_CONTENT_POLICY.search(error.body))


def is_context_error(error: NonRetryableError) -> bool:
    """Whether the prompt, alone or with `max_tokens`, exceeds the context."""
    return bool(_CONTEXT_ERROR.search(error.body))


def parse_context_length(error: NonRetryableError) -> int | None:
    match = _CONTEXT_LENGTH.search(error.body)
    return int(match[1].replace(",", "")) if match else None
