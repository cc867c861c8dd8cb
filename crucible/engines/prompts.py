"""Render a job as token ids, split into the segments that the meter charges and the KV cache shares."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any

from crucible.core import (
    ChatRequest,
    CrucibleError,
    GenerateRequest,
    Job,
    JudgeRequest,
    Message,
    OutputReference,
    RewardRequest,
    Segment,
    Template,
    Trace,
    compute_digest,
)
from crucible.core.reasoning import END_THINK_TAG, THINK_TAG, is_marker_token, opens_reasoning
from crucible.engines.request_kinds import require_request_kind
from crucible.settings import Model
from crucible.verifiers.families import FAMILIES, SPAN_BOUNDARY, TokenSpan

PLACEHOLDERS = re.compile(r"(\{question\}|\{solution\})")
# Some chat templates insert today's date, which would change the prompt without changing the request key.
_FIXED_DATE = "{% macro strftime_now(format) %}01 Jan 2025{% endmacro %}{{ '' }}"
_UNSUPPORTED_REASONING = re.compile(r"\[THINK\]|<\|channel|reasoning_content|enable_thinking")
_REFERENCE_PLACEHOLDER = "\ue000"


def build_next_segment(previous_segments: Sequence[Segment], tokens: Sequence[int]) -> Segment:
    return Segment(
        compute_digest([previous_segments[-1].prefix_hash if previous_segments else "", tokens], 12), len(tokens)
    )


@dataclass(frozen=True)
class Prompt:
    """A tokenised prompt. Each span becomes one segment."""

    spans: tuple[TokenSpan, ...]

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        segments: list[Segment] = []
        for span in self.spans:
            segments.append(build_next_segment(segments, span))
        return tuple(segments)

    @property
    def tokens(self) -> list[int]:
        return [token for span in self.spans for token in span]

    @property
    def step_end_indices(self) -> list[int]:
        """In a reward model's prompt, the index of each step's last token."""
        return [end - 1 for end in accumulate(map(len, self.spans))][1:]


class PromptRenderer:
    """A model's tokeniser and chat template. It implements the encoder protocol of the reward model families."""

    def __init__(
        self, tokenizer: Any, context_length: int, end_tokens: frozenset[int], model: Model | None = None
    ) -> None:
        self.tokenizer, self.context_length, self.end_tokens, self._model = tokenizer, context_length, end_tokens, model
        self.bos = tokenizer.bos_token or ""
        self._cached_template_spans = lru_cache(maxsize=256)(self._tokenise_template)
        self._cached_conversation_spans = lru_cache(maxsize=16)(self._tokenise_conversation)
        self._cached_opens_reasoning = lru_cache(maxsize=256)(self._detect_open_reasoning)
        special_tokens = {
            index: token.content for index, token in tokenizer.added_tokens_decoder.items() if token.special
        }
        self._control_tokens = list(special_tokens.values())
        self._marker_ids = {index for index, token in special_tokens.items() if is_marker_token(token)}
        self._skipped_ids = special_tokens.keys() - self._marker_ids

    def render(self, job: Job) -> Prompt:
        request, trace = job.request, job.trace
        require_request_kind(request, GenerateRequest, ChatRequest, JudgeRequest, RewardRequest)
        if isinstance(request, ChatRequest):
            return Prompt(self._cached_conversation_spans(job.messages))
        if isinstance(request, RewardRequest):
            return Prompt(self._tokenise_reward_prompt(job.question, trace.get_steps(request.separator)))
        if isinstance(request, JudgeRequest):
            return Prompt(self._cached_template_spans(job.template, job.question, *split_judged_text(request, trace)))
        assert isinstance(request, GenerateRequest)
        if request.closed_turn:
            return Prompt(self._cached_template_spans(job.template, job.question, (trace.text,), closed_turn=True))
        steps = (part.token_ids for part in trace.parts if part.token_ids)
        return Prompt((*self._cached_template_spans(job.template, job.question), *steps))

    def fits_context(self, job: Job, prompt: Prompt) -> bool:
        """Whether `prompt` fits the context. A verifier's prompt or a chat may overflow it; a sample's raises."""
        length = sum(map(len, prompt.spans))
        if isinstance(job.request, ChatRequest):
            return length < self.context_length
        if isinstance(job.request, GenerateRequest) and length >= self.context_length:
            raise CrucibleError(
                f"The prompt has {length} tokens; expected fewer than {job.request.model}'s context length of "
                f"{self.context_length} (question: {job.question[:60]!r})."
            )
        return length <= self.context_length

    @cached_property
    def supports_reasoning(self) -> bool:
        template = self.tokenizer.get_chat_template() if self.tokenizer.chat_template else ""
        if END_THINK_TAG not in template and _UNSUPPORTED_REASONING.search(template):
            raise CrucibleError(
                f"This model's reasoning marker is not {THINK_TAG}, so a harness could not hide the reasoning "
                "from the other roles. Serve it with api: chat, on a server that separates the reasoning."
            )
        return THINK_TAG in template or END_THINK_TAG in template

    def opens_reasoning(self, job: Job) -> bool:
        """Whether the reply starts inside reasoning. A chat template may decide that from the messages."""
        if job.template is None:
            return self._cached_opens_reasoning(_get_turns(job.messages), "")
        turns = (("system", job.template.system), ("user", job.template.user))
        return self._cached_opens_reasoning(
            tuple(turn for turn in turns if turn[1] is not None), job.template.opening or ""
        )

    def _detect_open_reasoning(self, turns: Sequence[tuple[str, str]], opening: str) -> bool:
        return opens_reasoning(self.render_chat(turns, add_generation_prompt=True), opening)

    def encode_judge_labels(self, request: JudgeRequest) -> list[int]:
        """Return the token ids of `request.yes` and `request.no`."""
        encoded = [self.encode(label) for label in (request.yes, request.no)]
        if [len(ids) for ids in encoded] != [1, 1] or encoded[0] == encoded[1]:
            raise CrucibleError(
                f"yes={request.yes!r} and no={request.no!r} must be two different single tokens for {request.model}; "
                f"got the token ids {encoded[0]} and {encoded[1]}."
            )
        return [ids[0] for ids in encoded]

    def decode(self, tokens: Sequence[int]) -> str:
        """Decode `tokens` without the special ones, except those that mark reasoning."""
        if self._marker_ids.isdisjoint(tokens):
            return self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        kept_tokens = [token for token in tokens if token not in self._skipped_ids]
        return self.tokenizer.decode(kept_tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False)

    def encode(self, text: str) -> TokenSpan:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def render_chat(self, turns: Sequence[tuple[str, str]], *, add_generation_prompt: bool = False) -> str:
        if not self.tokenizer.chat_template:
            return "".join(content + "\n\n" for _, content in turns)
        return self.tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns],
            tokenize=False,
            add_generation_prompt=add_generation_prompt,
            chat_template=_FIXED_DATE + self.tokenizer.get_chat_template(),
        )

    def encode_spans(self, text: str) -> tuple[TokenSpan, ...]:
        return tuple(self._tokenise_chunks(text.split(SPAN_BOUNDARY), add_special_tokens=False)[:-1])

    def _tokenise_chunks(self, chunks: Sequence[str], add_special_tokens: bool) -> list[TokenSpan]:
        """Tokenise `chunks` as one text, with one span per chunk. A token across a boundary goes to the later span."""
        encoded = self.tokenizer("".join(chunks), add_special_tokens=add_special_tokens, return_offsets_mapping=True)
        ids, token_ends = encoded["input_ids"], [end for _, end in encoded["offset_mapping"]]
        boundaries = [0, *(bisect_right(token_ends, end) for end in accumulate(map(len, chunks[:-1]))), len(ids)]
        return [tuple(ids[start:end]) for start, end in pairwise(boundaries)]

    def _tokenise_reward_prompt(self, question: str, steps: Sequence[str]) -> tuple[TokenSpan, ...]:
        assert self._model and self._model.family
        family = FAMILIES[self._model.family]
        marker = family.marker or self._model.marker or ""
        # Some checkpoints do not flag their marker as a control token.
        extra_controls = [marker] if marker in self.tokenizer.get_added_vocab() else []
        question, *steps = (
            self._escape_control_tokens(text, extra_controls).replace(SPAN_BOUNDARY, "") for text in (question, *steps)
        )
        return family.layout(self, question, [step.strip() for step in steps], marker)

    def _tokenise_template(
        self,
        template: Template,
        question: str,
        steps: Sequence[str] = (),
        trailing_whitespace: str = "",
        closed_turn: bool = False,
    ) -> tuple[TokenSpan, ...]:
        """Tokenise the filled template, split before the question and around each step."""
        # The chat template receives only placeholders, so that it cannot trim their contents.
        turns = [("system", template.system)] if template.system is not None else []
        turns += [("user", template.user), *[("assistant", "{solution}")] * closed_turn]
        chunks = [""]
        for part in PLACEHOLDERS.split(self.render_chat(turns, add_generation_prompt=True) + (template.opening or "")):
            if part == "{question}":
                chunks.append(self._escape_control_tokens(question))
            elif part == "{solution}":
                chunks += [*map(self._escape_control_tokens, steps), trailing_whitespace]
            else:
                chunks[-1] += part
        return tuple(filter(None, self._tokenise_chunks(chunks, add_special_tokens=not self.tokenizer.chat_template)))

    def _tokenise_conversation(self, messages: tuple[Message, ...]) -> tuple[TokenSpan, ...]:
        """Tokenise a chat, split around each `OutputReference`.

        The model's own turn keeps its end token, so that its segment equals the one that the model generated.
        """
        references = [
            (role, part.text) for role, parts in messages for part in parts if isinstance(part, OutputReference)
        ]
        leading_text, *following_texts = self.render_chat(_get_turns(messages), add_generation_prompt=True).split(
            _REFERENCE_PLACEHOLDER
        )
        chunks = [leading_text]
        for (_, text), following_text in zip(references, following_texts, strict=True):
            chunks += [self._escape_control_tokens(text, (THINK_TAG, END_THINK_TAG)), following_text]
        spans = self._tokenise_chunks(chunks, add_special_tokens=not self.tokenizer.chat_template)
        for span_index in (2 * index + 1 for index, (role, _) in enumerate(references) if role == "assistant"):
            if self.end_tokens.intersection(end := spans[span_index + 1][:1]):
                spans[span_index : span_index + 2] = spans[span_index] + end, spans[span_index + 1][1:]
        return tuple(filter(None, spans))

    def _escape_control_tokens(self, text: str, extra_controls: Sequence[str] = ()) -> str:
        """Insert a zero-width space into each control token in `text`, which would otherwise end the enclosing turn."""
        for control in (*self._control_tokens, *extra_controls):
            text = text.replace(control, f"{control[0]}\N{ZERO WIDTH SPACE}{control[1:]}")
        return text


def _get_turns(messages: Sequence[Message]) -> tuple[tuple[str, str], ...]:
    """Return each message's role and content, with a placeholder for each `OutputReference`."""
    return tuple(
        (role, "".join(part if isinstance(part, str) else _REFERENCE_PLACEHOLDER for part in parts))
        for role, parts in messages
    )


def split_judged_text(request: JudgeRequest, trace: Trace) -> tuple[tuple[str, ...], str]:
    """Return the steps that a judge scores, and the trailing whitespace if the trace is finished.

    Whitespace between steps goes to the later step, so that a step's tokens do not depend on what follows it.
    """
    texts = (
        trace.get_steps(request.separator)[: request.steps]
        if request.separator
        else [part.text for part in trace.parts]
    )
    steps, whitespace = [], ""
    for text in texts:
        stripped = (whitespace + text).rstrip()
        whitespace = (whitespace + text)[len(stripped) :]
        steps.append(stripped)
    return tuple(steps), whitespace if trace.finished and not request.separator else ""
