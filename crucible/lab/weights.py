"""The update rule for hypothesis weights. A content provider cites evidence, but never sets an updated weight."""

from collections.abc import Sequence
from typing import NamedTuple

from crucible.lab.evidence import Evidence, evaluate_journey
from crucible.lab.journey import Journey, WeightChange

CHECKED_PENALTY, LIVE_PENALTY = 1000, 10
"""A failed expectation divides a hypothesis's odds by this. A model's experiment may test the wrong thing.

Saved weights are validated against these constants, so changing one requires a new format version."""


class Citation(NamedTuple):
    hypothesis: int
    observation: str
    reason: str


def get_penalty(journey: Journey) -> int:
    return CHECKED_PENALTY if journey.checked else LIVE_PENALTY


def compute_weight_changes(journey: Journey, evidence: Evidence, citations: Sequence[Citation]) -> list[WeightChange]:
    """Return the updated weights, or an empty list if `evidence` is invalid or separates no hypotheses.

    Raise ValueError, whose message goes into a repair prompt, unless each hypothesis has exactly one valid citation.
    Otherwise a provider could protect a refuted hypothesis by omitting it.
    """
    if evidence.error:
        return []
    hypotheses, indices = journey.hypotheses, [citation.hypothesis for citation in citations]
    if len(set(indices)) < len(indices):
        raise ValueError("a hypothesis is revised twice")
    for index, observation, _ in citations:
        if observation not in (deciding_outputs := evidence.list_deciding_outputs(index)):
            expected = " or ".join(dict.fromkeys(deciding_outputs))
            raise ValueError(f"hypothesis {index + 1} was decided by {expected}, and not by {observation}")
    if missing := set(range(len(hypotheses))) - set(indices):
        raise ValueError(f"hypothesis {min(missing) + 1} has no revision")
    is_supported = {index: evidence.supports_hypothesis(index) for index in indices}
    weights = [hypotheses[index].weight / (1 if is_supported[index] else get_penalty(journey)) for index in indices]
    if len(set(is_supported.values())) < 2 or not sum(weights):
        return []
    return [
        WeightChange(**citation._asdict(), weight=min(round(weight / sum(weights), 4), 1))
        for citation, weight in zip(citations, weights, strict=True)
    ]


def has_consistent_weights(journey: Journey) -> bool:
    """Return whether the stored weight changes equal those recomputed from the journey's execution."""
    if not (journey.update and (changes := journey.update.changes)):
        return True
    try:
        citations = [Citation(change.hypothesis, change.observation, change.reason) for change in changes]
        return compute_weight_changes(journey, evaluate_journey(journey), citations) == changes
    except ValueError:
        return False
