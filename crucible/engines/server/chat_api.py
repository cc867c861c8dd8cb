"""An OpenAI-compatible chat endpoint. It applies its own template, so it only generates or judges complete answers."""

import json
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from crucible.core import (
    Capability,
    ChatRequest,
    CrucibleError,
    FinishReason,
    GenerateRequest,
    Generation,
    Job,
    JudgeRequest,
    JudgeScore,
    ModelReply,
    OutputReference,
    Request,
    Segment,
    compute_digest,
)
from crucible.core.reasoning import has_lone_closing_marker, has_reasoning_marker, split_reasoning
from crucible.engines.chat_decoding import parse_schema
from crucible.engines.exchanges import Exchange
from crucible.engines.prompts import PLACEHOLDERS, split_judged_text
from crucible.engines.request_kinds import require_request_kind
from crucible.engines.scores import build_overflow_reply, compute_probability
from crucible.engines.server.chat_errors import is_content_refusal, is_context_error, parse_context_length
from crucible.engines.server.chat_replies import count_tokens, has_hidden_reasoning, is_refusal, read_message
from crucible.engines.server.client import NonRetryableError, ServerClient

MAX_TOP_LOGPROBS = 20
"""The maximum `top_logprobs` that such endpoints accept."""
MAX_UNLISTED_ODDS = 1e-3
"""An unlisted label is no likelier than the last listed token. That bound is used only if its odds are this low."""
REASONING_PROBE_TOKENS = 1024
"""Enough for a reasoning model to finish its reasoning about `_PROBE_MESSAGE`."""

_PROBE_MESSAGE = {"role": "user", "content": "Say yes."}
_FINISH_REASONS: dict[str, FinishReason] = {"stop": "end", "eos": "end", "length": "cap"}


class ChatApi:
    """Builds the requests to `/chat/completions` and parses the responses. A one-token probe finds its capabilities."""

    def __init__(self, client: ServerClient, model_name: str) -> None:
        self._client, self._model_name = client, model_name
        self._probe_lock = threading.Lock()
        self._opens_reasoning_by_system_prompt: dict[str, bool] = {}
        probe = {"messages": [_PROBE_MESSAGE], "max_tokens": 1}
        try:
            response = self._post_completion(
                probe | {"logprobs": True, "top_logprobs": MAX_TOP_LOGPROBS}, _require_choice
            )
        except NonRetryableError:
            response = self._post_completion(probe, _require_choice)
        self._reported_model = response.get("model")
        self.provenance = {"answers_as": client.redact_secret(str(self._reported_model))}
        self.unsupported_capabilities: dict[Capability, str] = {}
        if not (response.get("usage") or {}).get("prompt_tokens"):
            self.unsupported_capabilities["count"] = "its endpoint does not count tokens, so no call could be charged"
        if not any(token.get("top_logprobs") for token in _get_token_logprobs(response["choices"][0])):
            self.unsupported_capabilities["judge"] = (
                "its endpoint returns no log-probabilities, which a judge's score needs"
            )

    def start_exchange(self, job: Job) -> Exchange:
        require_request_kind(job.request, GenerateRequest, ChatRequest, JudgeRequest)
        if isinstance(job.request, GenerateRequest) and (job.request.stop or job.trace.parts):
            raise CrucibleError("A chat endpoint cannot continue a partial answer. Use api: vllm or api: llama.cpp.")
        return (yield job)

    def send_request(self, job: Job) -> ModelReply:
        request, messages = job.request, _build_messages(job)
        try:
            if isinstance(request, JudgeRequest):
                body = {"messages": messages, "max_tokens": 1, "temperature": 1, "top_p": 1, "seed": 0}
                body |= {"logprobs": True, "top_logprobs": MAX_TOP_LOGPROBS}
                return self._post_completion(
                    body, lambda response: self._parse_judge_score(request, messages, response)
                )
            assert isinstance(request, GenerateRequest)
            return self._generate_sample(request, messages)
        except NonRetryableError as error:
            if is_content_refusal(error):
                return _build_refusal(request, messages, {})
            # As on every engine, a sample's prompt that exceeds the context is an error.
            if is_context_error(error) and isinstance(request, JudgeRequest | ChatRequest):
                return build_overflow_reply(job)
            raise

    def _generate_sample(self, request: GenerateRequest, messages: Any) -> ModelReply:
        """An endpoint cannot limit the text separately from the reasoning, so `text_tokens` is not sent."""
        body = {"messages": messages, "max_tokens": request.max_tokens, "seed": request.seed}
        body |= {"temperature": request.temperature, "top_p": request.top_p or 1}
        body |= {"presence_penalty": 0, "frequency_penalty": 0}
        body |= {} if "judge" in self.unsupported_capabilities else {"logprobs": True, "top_logprobs": 1}
        if isinstance(request, ChatRequest) and request.schema is not None:
            body |= {"response_format": _build_response_format("reply", parse_schema(request))}
        elif isinstance(request, ChatRequest) and request.options:
            body |= {"response_format": _build_options_format(request.options)}
        return self._post_within_context(body, lambda response: self._parse_generation(request, messages, response))

    def _post_within_context(self, body: dict[str, Any], parse_response: Callable[[Any], ModelReply]) -> ModelReply:
        """Lower `max_tokens` if the endpoint rejects its sum with the prompt. A prompt that is too long raises."""
        try:
            return self._post_completion(body, parse_response)
        except NonRetryableError as error:
            if not is_context_error(error):
                raise
            rejection = error
        # Errors do not reliably distinguish the two cases or state the prompt's length. A one-token request does both.
        probe = self._post_completion(body | {"max_tokens": 1}, _require_choice)
        if is_refusal(probe["choices"][0]):
            return parse_response(probe)
        prompt_tokens, _ = count_tokens(probe)
        available_tokens = (parse_context_length(rejection) or 0) - prompt_tokens
        # Some servers require the sum to be strictly less than the context length.
        for max_tokens in (available_tokens, available_tokens - 1):
            try:
                if prompt_tokens and 0 < max_tokens < body["max_tokens"]:
                    return self._post_completion(body | {"max_tokens": max_tokens}, parse_response)
            except NonRetryableError as error:
                if not is_context_error(error):
                    raise
        raise CrucibleError(
            f"The prompt fits the context of {self._model_name!r}, but max_tokens={body['max_tokens']} is rejected. "
            f"Lower max_tokens. {rejection}"
        )

    def _post_completion[T](self, body: dict[str, Any], parse_response: Callable[[Any], T]) -> T:
        """Every completion request goes through this method, probes included."""
        common_fields = {"model": self._model_name, "n": 1, "stream": False}
        return self._client.send_request("/chat/completions", common_fields | body, parse_response)

    def _build_prompt_segments(self, messages: Any, response: Any) -> tuple[Segment, ...]:
        if response.get("model") != self._reported_model:
            raise CrucibleError(
                f"{self._client.base_url} now responds with another model; expected {self._model_name!r}."
            )
        if (prompt_tokens := count_tokens(response)[0]) < 1:
            raise ValueError(f"{prompt_tokens=}; expected at least 1")
        return (Segment(compute_digest(messages, 12), prompt_tokens),)

    def _parse_generation(self, request: GenerateRequest, messages: Any, response: Any) -> ModelReply:
        (choice,), (_, completion_tokens) = response["choices"], count_tokens(response)
        if is_refusal(choice):
            return _build_refusal(request, messages, response)
        if choice["finish_reason"] not in _FINISH_REASONS:
            raise ValueError(
                f"finish_reason={choice['finish_reason']} for {messages[-1]['content'][:80]!r}; "
                f"expected one of {', '.join(_FINISH_REASONS)}"
            )
        if completion_tokens < 1:
            raise ValueError(f"{completion_tokens=}; expected at least 1")
        finish_reason = _FINISH_REASONS[choice["finish_reason"]]
        prompt = self._build_prompt_segments(messages, response)
        reasoning, content = read_message(choice["message"])
        is_blank = not (content or reasoning or has_hidden_reasoning(response))
        if is_blank and finish_reason == "end" and completion_tokens > 1 and not isinstance(request, ChatRequest):
            raise ValueError(f"{completion_tokens=}, but the message has no text")
        # A string in a JSON reply may contain a reasoning marker.
        if isinstance(request, ChatRequest) and request.schema is not None and content.lstrip().startswith(("{", "[")):
            inline_reasoning, text = None, content
        else:
            is_ambiguous = finish_reason == "cap" and bool(content) and not (reasoning or has_reasoning_marker(content))
            inline_reasoning, text = split_reasoning(content, is_open=is_ambiguous and self._opens_reasoning(messages))
        if isinstance(request, ChatRequest):
            text = _match_option(text, request.options) or text
            finish_reason = (
                "full" if finish_reason == "cap" and completion_tokens < request.max_tokens else finish_reason
            )
        logprobs = [token["logprob"] for token in _get_token_logprobs(choice)]
        return Generation(
            text=self._client.redact_secret(text),
            finish_reason=finish_reason,
            mean_logprob=round(fmean(logprobs), 4) if logprobs else None,
            prompt=prompt,
            output=Segment(request.key[:12], completion_tokens),
            reasoning=self._client.redact_secret("\n\n".join(filter(None, (reasoning, inline_reasoning)))) or None,
        )

    def _opens_reasoning(self, messages: Any) -> bool:
        """Whether the endpoint returns inline reasoning that its template opens, given this system prompt.

        A truncated reply with no marker does not show that, so a short question is asked once.
        """
        system_messages = [message for message in messages if message["role"] == "system"]
        with self._probe_lock:
            if (key := compute_digest(system_messages)) not in self._opens_reasoning_by_system_prompt:
                body = {"messages": [*system_messages, _PROBE_MESSAGE], "max_tokens": REASONING_PROBE_TOKENS, "seed": 0}
                content = ""
                with suppress(NonRetryableError):
                    _, content = self._post_completion(
                        body, lambda response: read_message(response["choices"][0]["message"])
                    )
                self._opens_reasoning_by_system_prompt[key] = has_lone_closing_marker(content)
            return self._opens_reasoning_by_system_prompt[key]

    def _parse_judge_score(self, request: JudgeRequest, messages: Any, response: Any) -> ModelReply:
        if is_refusal(response["choices"][0]):
            return _build_refusal(request, messages, response)
        top_logprobs = _get_token_logprobs(response["choices"][0])[0]["top_logprobs"]
        logprobs = {option["token"]: float(option["logprob"]) for option in reversed(top_logprobs)}
        label_logprobs = [logprobs.get(label, min(logprobs.values())) for label in (request.yes, request.no)]
        if (
            not {request.yes, request.no} <= logprobs.keys()
            and math.exp(min(label_logprobs) - max(label_logprobs)) > MAX_UNLISTED_ODDS
        ):
            raise CrucibleError(
                f"The top_logprobs of {request.model} do not determine the odds of yes={request.yes!r} and "
                f"no={request.no!r}. Reword the judge's prompt, or use api: vllm or api: llama.cpp."
            )
        return JudgeScore(
            compute_probability(label_logprobs[0] - label_logprobs[1]), self._build_prompt_segments(messages, response)
        )


def _build_refusal(request: Request, messages: Any, response: Any) -> ModelReply:
    """Any partial text is dropped. The tokens that `reply` reports are charged."""
    prompt_tokens, generated_tokens = count_tokens(response)
    prompt = (Segment(compute_digest(messages, 12), prompt_tokens),) if prompt_tokens else ()
    if isinstance(request, JudgeRequest):
        return JudgeScore(None, prompt)
    return Generation("", "refused", None, prompt, Segment(request.key[:12], generated_tokens))


def _require_choice(response: Any) -> Any:
    if "message" not in response["choices"][0] and not is_refusal(response["choices"][0]):
        raise ValueError("the first choice has no message")
    return response


def _build_options_format(options: Sequence[str]) -> dict[str, Any]:
    properties = {"reply": {"type": "string", "enum": list(options)}}
    schema = {"type": "object", "properties": properties, "required": ["reply"], "additionalProperties": False}
    return _build_response_format("choice", schema)


def _build_response_format(model_name: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": model_name, "strict": True, "schema": schema}}


def _match_option(text: str, options: Sequence[str]) -> str | None:
    """Return the option in `text`: JSON as the schema requires, or plain text from an endpoint that ignores it."""
    with suppress(ValueError, KeyError, TypeError):
        text = json.loads(text)["reply"]
    return next((option for option in options if option == str(text).strip()), None)


def _get_token_logprobs(choice: Any) -> list[Any]:
    return (choice.get("logprobs") or {}).get("content") or []


def _build_messages(job: Job) -> list[dict[str, str]]:
    if isinstance(job.request, ChatRequest):
        return [
            {
                "role": role,
                "content": "".join(part.text if isinstance(part, OutputReference) else str(part) for part in parts),
            }
            for role, parts in job.messages
        ]
    assert job.template
    steps, trailing_whitespace = (
        split_judged_text(job.request, job.trace) if isinstance(job.request, JudgeRequest) else ((), "")
    )
    substitutions = {"{question}": job.question, "{solution}": "".join(steps) + trailing_whitespace}
    user_content = "".join(substitutions.get(part, part) for part in PLACEHOLDERS.split(job.template.user))
    turns = {"system": job.template.system, "user": user_content}
    return [{"role": role, "content": content} for role, content in turns.items() if content is not None]
