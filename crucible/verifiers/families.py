"""The families of process reward models, each described by its layout, marker and head.

A layout gives one span of tokens for the problem and one for each step. A step's score is read at its
span's last token, so there is always one score a step, whatever the step's text holds.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from crucible.core import compute_digest

FamilyName = Literal["skywork", "qwen", "rlhflow", "shepherd", "trl"]
TokenSpan = tuple[int, ...]

VERSION = "1"
"""Hashed into every reward request's key. Raise it with any change to a layout or a head."""

SPAN_BOUNDARY = "\ue000"
"""A private-use character, which marks where a span ends."""


class Encoder(Protocol):
    @property
    def bos(self) -> str:
        """The beginning-of-sequence token's text, or nothing."""

    def encode(self, text: str) -> TokenSpan: ...

    def render_chat(self, turns: Sequence[tuple[str, str]]) -> str:
        """Return the chat template's text for these roles and contents."""

    def encode_spans(self, text: str) -> tuple[TokenSpan, ...]:
        """Tokenise the text as one, and return the span before each `SPAN_BOUNDARY`."""


Layout = Callable[[Encoder, str, Sequence[str], str], tuple[TokenSpan, ...]]


def _encode_skywork(encoder: Encoder, question: str, steps: Sequence[str], marker: str) -> tuple[TokenSpan, ...]:
    # It was trained to score every line, so a step is made one line.
    lines = (re.sub(r"\s*\n\s*", " ", step) for step in steps)
    return encoder.encode(f"{encoder.bos}{question}\n"), *(
        encoder.encode(line) + encoder.encode(marker) for line in lines
    )


def _encode_qwen(encoder: Encoder, question: str, steps: Sequence[str], marker: str) -> tuple[TokenSpan, ...]:
    system = "Please reason step by step, and put your final answer within \\boxed{}."
    solution = SPAN_BOUNDARY + "".join(step + marker + SPAN_BOUNDARY for step in steps)
    return encoder.encode_spans(encoder.render_chat([("system", system), ("user", question), ("assistant", solution)]))


def _encode_rlhflow(encoder: Encoder, question: str, steps: Sequence[str], marker: str) -> tuple[TokenSpan, ...]:
    user_turns = [f"{question}{SPAN_BOUNDARY} {steps[0]}", *steps[1:]]
    return encoder.encode_spans(
        encoder.render_chat(
            [turn for step in user_turns for turn in (("user", step), ("assistant", SPAN_BOUNDARY + marker))]
        )
    )


def _encode_shepherd(encoder: Encoder, question: str, steps: Sequence[str], marker: str) -> tuple[TokenSpan, ...]:
    numbered = (step if re.match(r"Step \d+:", step) else f"Step {k}: {step}" for k, step in enumerate(steps, 1))
    problem, *rest = encoder.encode_spans(
        f"{question}{SPAN_BOUNDARY} " + "\n".join(f"{step} {marker}{SPAN_BOUNDARY}" for step in numbered)
    )
    # Encoded apart, because a word that follows a control token can lose its leading space.
    return encoder.encode(encoder.bos) + problem, *rest


def _encode_trl(encoder: Encoder, question: str, steps: Sequence[str], marker: str) -> tuple[TokenSpan, ...]:
    return encoder.encode(encoder.bos) + encoder.encode(question), *(
        encoder.encode(step) + encoder.encode(marker) for step in steps
    )


@dataclass(frozen=True)
class Family:
    layout: Layout
    marker: str | None
    """None where it was a setting of the training run."""
    head: Mapping[str, int | None] = field(default_factory=dict)
    """Linear layers with a ReLU between, by name and outputs (None for the model's width)."""
    label_tokens: tuple[str, ...] = ()
    """With no head of its own: the language model's tokens for a bad step and for a good one."""
    token_ids: Mapping[str, int | None] = field(default_factory=dict)
    """What must be a single token, and its id where every checkpoint agrees."""
    supports_pooling: bool = False
    """Whether vLLM's pooling runner supports its head."""


FAMILIES: dict[FamilyName, Family] = {
    "skywork": Family(_encode_skywork, "\n", head={"v_head.summary": 1}, token_ids={"\n": None}),
    "qwen": Family(
        _encode_qwen,
        "<extra_0>",
        head={"score.0": None, "score.2": 2},
        token_ids={"<extra_0>": None},
        supports_pooling=True,
    ),
    "rlhflow": Family(_encode_rlhflow, "+", label_tokens=("-", "+"), token_ids={"-": None, "+": None}),
    "shepherd": Family(_encode_shepherd, "ки", label_tokens=("-", "+"), token_ids={"ки": 12902, "-": 387, "+": 648}),
    "trl": Family(_encode_trl, None, head={"score": 2}, supports_pooling=True),
}


def compute_layout_digest(family: str | None, marker: str | None) -> str:
    return compute_digest([family, marker, VERSION], 16)
