"""Decoding of one chat turn: optional reasoning, followed by free text, one of several options, or JSON."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_softmax

from crucible.core import ChatRequest, CrucibleError, FinishReason, GenerateRequest, Job, Trace
from crucible.core.reasoning import END_THINK_TAG, THINK_TAG, SplitOutput
from crucible.engines.decoding import SequenceState
from crucible.engines.prompts import Prompt, PromptRenderer
from crucible.engines.scores import require_finite

if TYPE_CHECKING:
    from crucible.engines.grammars import Grammar

_MAX_MARKER_TOKENS = len(END_THINK_TAG) + 4
"""Enough for a reasoning marker and the whitespace before it, even at one byte per token."""


def create_sequence(job: Job, prompt: Prompt, renderer: PromptRenderer) -> SequenceState | None:
    """Create the decoding state of `job`, or return None for a job that generates no tokens."""
    request = job.request
    if not isinstance(request, GenerateRequest):
        return None
    starts_in_reasoning = renderer.opens_reasoning(job)
    if isinstance(request, ChatRequest):
        state_type = ChatSequenceState if request.schema is None else JsonSequenceState
        return state_type(request, prompt, renderer, starts_in_reasoning)
    return SequenceState(request, job.trace, prompt, renderer, starts_in_reasoning)


def parse_schema(request: ChatRequest) -> dict[str, Any]:
    if request.options:
        raise CrucibleError(f"A chat request may set options or schema, not both; got options={request.options}.")
    with suppress(ValueError):
        if isinstance(schema := json.loads(request.schema or ""), dict):
            return schema
    raise CrucibleError(f"A chat request's schema must be a JSON object; got {request.schema!r:.100}.")


class ChatSequenceState(SequenceState):
    """A turn of free text, or one of `request.options`."""

    request: ChatRequest

    def __init__(
        self, request: ChatRequest, prompt: Prompt, renderer: PromptRenderer, starts_in_reasoning: bool
    ) -> None:
        super().__init__(request, Trace(), prompt, renderer, starts_in_reasoning)
        self._available_tokens = renderer.context_length - len(prompt.tokens)
        self._is_reasoning, self._text_start = starts_in_reasoning, 0
        self._options_by_tokens = self._encode_options("")
        if not (renderer.supports_reasoning or starts_in_reasoning):
            self.max_tokens = min(
                self.max_tokens, max(map(len, self._options_by_tokens), default=request.text_tokens or self.max_tokens)
            )
        elif self._options_by_tokens:
            # The model also chooses whether to reason first.
            self._options_by_tokens[renderer.encode(THINK_TAG)] = THINK_TAG

    @property
    def allowed_tokens(self) -> Sequence[int] | None:
        if self._is_reasoning or not self._options_by_tokens:
            return None
        text_tokens = tuple(self.tokens[self._text_start :])
        return sorted(
            {
                option_tokens[len(text_tokens)]
                for option_tokens in self._options_by_tokens
                if option_tokens[: len(text_tokens)] == text_tokens
            }
        )

    @property
    def next_chunk_limits(self) -> tuple[int, str | None]:
        remaining_tokens = self.max_tokens - len(self.tokens)
        return (
            (remaining_tokens, END_THINK_TAG)
            if self._is_reasoning
            else (min(remaining_tokens, self._remaining_text_tokens), None)
        )

    def append_token(self, token: int, logprob: float | None) -> None:
        super().append_token(token, logprob)
        if self._is_reasoning:
            if END_THINK_TAG in self._decode_raw(self.tokens[-_MAX_MARKER_TOKENS:]):
                self._is_reasoning, self._text_start = False, len(self.tokens)
                self._options_by_tokens = self._encode_options("\n\n")
        elif not self._text_start and len(self.tokens) <= _MAX_MARKER_TOKENS:
            self._is_reasoning = self._decode_raw(self.tokens).lstrip().startswith(THINK_TAG)

    def append_tokens(self, tokens: Sequence[int], logprobs: Sequence[float | None]) -> None:
        for token, logprob in zip(tokens, logprobs, strict=True):
            self.append_token(token, logprob)
            if self._get_finish_reason() or self._needs_new_request:
                return

    def _decode_output(self, tokens: list[int]) -> SplitOutput:
        reasoning, text = self._split_output(self._decode_raw(tokens))
        option = self._options_by_tokens.get(tuple(self.tokens[self._text_start :])) if not self._is_reasoning else None
        return SplitOutput(reasoning, option or text)

    @property
    def _needs_new_request(self) -> bool:
        """Whether a constraint starts here, so that an external backend's further tokens must be discarded."""
        return bool(self.allowed_tokens)

    @property
    def _remaining_text_tokens(self) -> int:
        return (self.request.text_tokens or self.max_tokens) - len(self.tokens) + self._text_start

    def _get_finish_reason(self) -> FinishReason | None:
        finish_reason = super()._get_finish_reason()
        if finish_reason == "cap" and len(self.tokens) >= self._available_tokens:
            return "full"
        return finish_reason or ("cap" if not self._is_reasoning and self._remaining_text_tokens < 1 else None)

    def _encode_options(self, prefix: str) -> dict[tuple[int, ...], str]:
        encode, end_token = self._renderer.encode, self._renderer.tokenizer.eos_token_id
        return {(*encode(prefix), *encode(option), end_token): option for option in self.request.options}

    def _decode_raw(self, tokens: Sequence[int]) -> str:
        """Decode with the special tokens, because some tokenisers count the reasoning markers as special."""
        return self._renderer.tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False)


class JsonSequenceState(ChatSequenceState):
    """A turn that follows a JSON Schema. The model reasons first only if its template opens the reasoning."""

    def __init__(
        self, request: ChatRequest, prompt: Prompt, renderer: PromptRenderer, starts_in_reasoning: bool
    ) -> None:
        self._schema = parse_schema(request)
        super().__init__(request, prompt, renderer, starts_in_reasoning)

    @property
    def schema(self) -> dict[str, Any] | None:
        return None if self._is_reasoning else self._schema

    @property
    def allowed_tokens(self) -> Sequence[int] | None:
        return None if self._is_reasoning else self._grammar.get_allowed_tokens(self.tokens[self._text_start :])

    def sample_allowed_token(self, logits: np.ndarray) -> None:
        from crucible.engines.cpu.sampling import sample_from_nucleus

        assert self.allowed_tokens
        require_finite(logits)
        request, index = self.request, int(logits.argmax())
        if request.temperature:
            index = sample_from_nucleus(logits, request.temperature, request.top_p or 1.0, self.rng.random())
        self.append_token(self.allowed_tokens[index], float(log_softmax(logits)[index]))

    def append_tokens(self, tokens: Sequence[int], logprobs: Sequence[float | None]) -> None:
        was_constrained = not self._is_reasoning
        super().append_tokens(tokens, logprobs)
        # In a further request, the server would start a second JSON document.
        if was_constrained and not self._get_finish_reason():
            raise CrucibleError(
                f"The engine of {self.request.model} stopped inside a JSON reply; expected an end token or max_tokens."
            )

    def _decode_output(self, tokens: list[int]) -> SplitOutput:
        """Split by token index, because a string in the JSON may contain a reasoning marker."""
        if self._is_reasoning:
            return super()._decode_output(tokens)
        reasoning = self._split_output(self._decode_raw(tokens[: self._text_start])).reasoning
        return SplitOutput(reasoning, self._decode_raw(tokens[self._text_start :]).lstrip())

    @property
    def _needs_new_request(self) -> bool:
        return len(self.tokens) == self._text_start

    @cached_property
    def _grammar(self) -> Grammar:
        from crucible.engines.grammars import Grammar

        return Grammar(json.dumps(self._schema), self._renderer)
