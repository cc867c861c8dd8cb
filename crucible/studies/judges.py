"""Validate a proof judge against rated proofs, before its marks support a claim."""

from dataclasses import replace

from crucible.analysis.judges import Agreement, estimate_agreement
from crucible.studies.study import ReplayedStudy
from crucible.studies.trajectories import build_rating_table


def measure_judge_agreement(study: ReplayedStudy) -> Agreement:
    """Return the agreement between the judge and the ratings in `study`, a `rate_proof` study, on its first seed."""
    ratings = study.get_table(build_rating_table).set_index("problem")
    return estimate_agreement(ratings, study.plan.params.analysis.confidence)


def find_judge_warning(study: ReplayedStudy) -> str | None:
    """Check that a complete `rate_proof` study with the same judge settings shows the judge to beat chance.

    Args:
        study: The study whose `proof_judge` is checked.

    Returns:
        The reason why its accuracies may not support a claim, or None if they may or it has no proof judge.
    """
    plan, judge = study.plan, study.plan.study.proof_judge
    if judge is None:
        return None
    judge_model = plan.models[judge.model]
    expected = judge_model.id, judge_model.precision_key, judge.temperature, None, {judge.max_tokens}, "all"
    validations = []
    for name, other in plan.params.studies.items():
        policy = other.policy
        model = plan.params.get_study_models(other)[policy.model]
        limits = {min(arm.n, policy.max_tokens) if arm.strategy == "rate_proof" else None for arm in other.arms}
        if (model.id, model.precision_key, policy.temperature, policy.top_p, limits, other.problems.split) == expected:
            validations.append(ReplayedStudy.open(replace(plan, name=name)))
    agreements = [measure_judge_agreement(validation) for validation in validations if validation.is_complete]
    if not agreements:
        return "its judge has not been measured"
    return None if all(agreement.beats_chance for agreement in agreements) else "its judge cannot be told from chance"
