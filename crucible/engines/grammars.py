"""Token masks for a JSON Schema. Only the `local` engine uses them; vLLM and the servers have their own."""

from collections.abc import Sequence
from functools import lru_cache

import llguidance
import llguidance.hf
import numpy as np

from crucible.core import CrucibleError
from crucible.engines.prompts import PromptRenderer


@lru_cache(maxsize=2)
def _build_tokenizer(renderer: PromptRenderer) -> llguidance.LLTokenizer:
    return llguidance.hf.from_tokenizer(renderer.tokenizer, eos_token=sorted(renderer.end_tokens))


class Grammar:
    def __init__(self, schema: str, renderer: PromptRenderer) -> None:
        # With flexible whitespace, a small model gets stuck generating whitespace between values.
        grammar = llguidance.LLMatcher.grammar_from_json_schema(
            schema, overrides={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        )
        self._matcher = llguidance.LLMatcher(_build_tokenizer(renderer), grammar, log_level=0)
        self._consumed_count = 0
        self._allowed_tokens: list[int] = []

    def get_allowed_tokens(self, tokens: Sequence[int]) -> list[int]:
        """Return the tokens that may follow `tokens`, which must extend the `tokens` of the previous call."""
        if len(tokens) > self._consumed_count or not self._allowed_tokens:
            self._matcher.consume_tokens(list(tokens[self._consumed_count :]))
            mask = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)
            if self._matcher.is_error():
                raise CrucibleError(f"The request's schema cannot be enforced: {self._matcher.get_error()[:300]}")
            self._consumed_count, self._allowed_tokens = len(tokens), np.flatnonzero(mask).tolist()
        return self._allowed_tokens
