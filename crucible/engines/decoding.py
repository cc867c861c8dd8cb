"""The state of one sequence during generation: its random number generator, its tokens and its finish reason."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from crucible.core import FinishReason, GenerateRequest, Generation, Trace
from crucible.core.reasoning import THINK_TAG, SplitOutput, has_reasoning_marker, split_reasoning
from crucible.engines.prompts import Prompt, PromptRenderer, build_next_segment
from crucible.engines.scores import require_finite


class SequenceState:
    """One sequence of a `GenerateRequest`. Every engine but a chat endpoint builds its replies through this class."""

    def __init__(
        self,
        request: GenerateRequest,
        trace: Trace,
        prompt: Prompt,
        renderer: PromptRenderer,
        starts_in_reasoning: bool,
    ) -> None:
        self.request, self._prompt, self._renderer, self._starts_in_reasoning = (
            request,
            prompt,
            renderer,
            starts_in_reasoning,
        )
        self._is_step = request.stop is not None or bool(trace.parts)
        self._is_continuation = bool(trace.parts) and not request.closed_turn
        self.max_tokens = min(request.max_tokens, renderer.context_length - len(prompt.tokens))
        self.rng = random.Random(request.seed)
        self.tokens: list[int] = []
        self._logprobs: list[float | None] = []

    @property
    def allowed_tokens(self) -> Sequence[int] | None:
        """The tokens that may come next, or None if generation is unconstrained."""
        return None

    @property
    def schema(self) -> dict[str, Any] | None:
        """The JSON Schema that an external backend must enforce on the next chunk, instead of `allowed_tokens`."""
        return None

    @property
    def next_chunk_limits(self) -> tuple[int, str | None]:
        """The `max_tokens` and the stop string of the next request to an external backend."""
        return self.max_tokens - len(self.tokens), self.request.stop

    def sample_allowed_token(self, logits: np.ndarray) -> None:
        """Sample and append one of `allowed_tokens`, given their `logits` in the same order."""
        assert self.allowed_tokens
        require_finite(logits)
        temperature, index = self.request.temperature, int(logits.argmax())
        if temperature:
            (index,) = self.rng.choices(range(len(logits)), softmax(logits.astype(float) / temperature))
        self.append_token(self.allowed_tokens[index], float(log_softmax(logits)[index]))

    def append_token(self, token: int, logprob: float | None) -> None:
        self.tokens.append(token)
        self._logprobs.append(logprob)

    def append_tokens(self, tokens: Sequence[int], logprobs: Sequence[float | None]) -> None:
        """Append the output of an external backend, and drop any tokens after the sequence's end."""
        for token, logprob in zip(tokens, logprobs, strict=True):
            self.append_token(token, logprob)
            if token in self._renderer.end_tokens:
                break
        while self._has_separator(self.tokens[:-1]):
            del self.tokens[-1], self._logprobs[-1]

    def build_reply(self) -> Generation | None:
        """Return the reply, or None while the sequence is unfinished."""
        finish_reason = self._get_finish_reason()
        if finish_reason is None:
            return None
        reported_logprobs = [value for value in self._logprobs if value is not None]
        reasoning, text = self._decode_output(self.tokens[:-1] if finish_reason == "end" else self.tokens)
        return Generation(
            text=text,
            finish_reason=finish_reason,
            mean_logprob=round(sum(reported_logprobs) / len(reported_logprobs), 4) if reported_logprobs else None,
            prompt=self._prompt.segments,
            output=build_next_segment(self._prompt.segments, self.tokens),
            token_ids=tuple(self.tokens) if finish_reason == "stop" else None,
            reasoning=reasoning,
        )

    def _decode_output(self, tokens: list[int]) -> SplitOutput:
        """A step is not split, because verifiers score its reasoning. Graders split the joined text of the steps."""
        text = self._decode_text(tokens)
        if not self._is_step:
            return self._split_output(text)
        # Without the prompt's marker, a trace that never closes its reasoning would be parsed as final text.
        return SplitOutput(
            None, THINK_TAG + text.lstrip() if self._starts_in_reasoning and not self._is_continuation else text
        )

    def _split_output(self, output: str) -> SplitOutput:
        """An output without reasoning stays verbatim: the tokeniser has already identified its special tokens."""
        if self._starts_in_reasoning or has_reasoning_marker(output):
            return split_reasoning(output, is_open=self._starts_in_reasoning)
        return SplitOutput(None, output)

    def _get_finish_reason(self) -> FinishReason | None:
        if self.tokens[-1] in self._renderer.end_tokens:
            return "end"
        if len(self.tokens) >= self.max_tokens:
            return "cap"
        return "stop" if self._has_separator(self.tokens) else None

    def _has_separator(self, tokens: list[int]) -> bool:
        # A separator before the first word would produce an empty step.
        return self.request.stop is not None and self.request.stop in self._renderer.decode(tokens).lstrip()

    def _decode_text(self, tokens: list[int]) -> str:
        # Some tokenisers drop a leading space, so a later step is decoded together with the previous one.
        previous_tokens = list(self._prompt.spans[-1]) if self._is_continuation else []
        return self._renderer.decode(previous_tokens + tokens)[len(self._renderer.decode(previous_tokens)) :]
