"""Compute: the FLOPs of a model's tokens, and the totals of a run."""

from dataclasses import dataclass
from operator import add


@dataclass(frozen=True)
class FlopsModel:
    """A model's size, in multiply-accumulate operations (MACs) for each token."""

    layer_macs: int
    """In the matrices of its layers."""
    attention_macs: int
    """For each position that the token attends to."""
    lm_head_macs: int
    """In the output matrix, which only a generated token needs."""

    def compute_flops(self, start: int, tokens: int) -> int:
        """Return the FLOPs of a forward pass over `tokens` tokens that follow `start` others, without the head."""
        attended_positions = tokens * start + tokens * (tokens + 1) // 2
        return 2 * (self.layer_macs * tokens + self.attention_macs * attended_positions)


UNKNOWN_FLOPS_MODEL = FlopsModel(0, 0, 0)


@dataclass(frozen=True)
class Usage:
    """The compute of one role. `flops` counts each distinct prefix once in a run, and `flops_submitted` every time."""

    calls: int = 0
    prompt_tokens: int = 0
    uncached_prompt_tokens: int = 0
    completion_tokens: int = 0
    flops: int = 0
    flops_submitted: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*map(add, vars(self).values(), vars(other).values(), strict=True))


@dataclass(frozen=True)
class Compute:
    policy: Usage = Usage()
    verifier: Usage = Usage()

    def __add__(self, other: Compute) -> Compute:
        return Compute(self.policy + other.policy, self.verifier + other.verifier)

    @property
    def total(self) -> Usage:
        return self.policy + self.verifier
