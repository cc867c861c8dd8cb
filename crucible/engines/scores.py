"""Convert a verifier's logits to a reply. Scores are rounded here, before they are recorded or used."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from crucible.core import (
    ChatRequest,
    CrucibleError,
    Generation,
    Job,
    JudgeRequest,
    JudgeScore,
    ModelReply,
    RewardRequest,
    Segment,
    StepScores,
)
from crucible.engines.prompts import Prompt
from crucible.engines.request_kinds import require_request_kind

RewardHead = Callable[[np.ndarray], np.ndarray]
"""Maps final hidden states, one per row, to the log-odds that each step is correct."""


def build_judge_score(label_logits: np.ndarray, prompt: Prompt) -> JudgeScore:
    """`label_logits` holds the logits of the judge's `yes` and `no` tokens, in that order."""
    require_finite(label_logits)
    return JudgeScore(compute_probability(label_logits[0] - label_logits[1]), prompt.segments)


def build_step_scores(log_odds: np.ndarray, prompt: Prompt) -> StepScores:
    require_finite(log_odds)
    return StepScores(tuple(map(compute_probability, log_odds)), prompt.segments)


def build_overflow_reply(job: Job) -> ModelReply:
    """Build the reply to a prompt that exceeds the context. A score for a truncated prompt could hide a mistake."""
    if isinstance(job.request, ChatRequest):
        return Generation("", "full", None, (), Segment("", 0))
    if isinstance(job.request, JudgeRequest):
        return JudgeScore(None, ())
    require_request_kind(job.request, RewardRequest)
    return StepScores(None)


def require_finite(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise CrucibleError("The model's logits include NaN or infinity, so this call was not recorded.")


def compute_probability(log_odds: float) -> float:
    return round(float(expit(float(log_odds))), 6)
