"""Table builders for pools, searches and study-wide counts. `ReplayedStudy.get_table` calls them."""

from math import nan
from typing import TYPE_CHECKING, Any

import pandas as pd

from crucible.core import UNSCORED, Trace
from crucible.runtime.meter import PoolCharge, itemise_pool
from crucible.runtime.run import RunResult
from crucible.runtime.unanswered import UnansweredCounter
from crucible.strategies import get_strategy_spec

if TYPE_CHECKING:
    from crucible.studies.study import ReplayedStudy


def build_sample_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per sample of each of `study.pool_arms`, whose key is in the column `verifier`."""
    return pd.DataFrame(
        [
            {"verifier": verifier, **build_sample_row(result, trace)}
            for verifier, arm in study.pool_arms.items()
            for result in study.replay.get_results(arm)
            for trace in result.choice.evidence
        ]
    )


def build_charge_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per `PoolCharge`. `sample` is an index among the sample rows with the same `verifier`."""
    rows = []
    for verifier, arm in study.pool_arms.items():
        offset = 0
        for result in study.replay.get_results(arm):
            for role, index, *costs in itemise_pool(result.charges, result.choice.evidence):
                sample = None if index is None else offset + index
                rows.append((verifier, result.problem.id, result.seed, role, sample, *costs))
            offset += len(result.choice.evidence)
    return pd.DataFrame(rows, columns=["verifier", "problem", "seed", *PoolCharge._fields])


def build_search_run_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per run of each arm that chooses an answer and has no pool."""
    specs = {arm: get_strategy_spec(arm.strategy) for arm in study.plan.study.arms}
    arms = [arm for arm, spec in specs.items() if not spec.is_pool and not spec.is_probe]
    return pd.DataFrame([build_run_row(result) for arm in arms for result in study.replay.get_results(arm)])


def build_count_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row of counts over all runs. A trace that runs share counts once, but once per run as a verdict."""
    results = study.outcomes
    refused_count, unsupported_count = UnansweredCounter(results).counts
    unscored = {
        (result.arm.verifier, trace)
        for result in results
        for trace, trace_score in result.scores.items()
        if trace_score.score == UNSCORED
    }
    finished = {trace for result in results for trace in result.verdicts if trace.finished}
    statuses = [
        verdict.status
        for result in results
        for trace, verdict in result.verdicts.items()
        if trace.finish_reason != "refused"
    ]
    turns = {trace for result in study.harness_outcomes for _, trace in result.dialogue}
    counts = {
        "refused_calls": refused_count,
        "unsupported_verdicts": unsupported_count,
        "unscored_traces": len(unscored),
        "finished_traces": len(finished),
        "truncated_traces": sum(map(_is_truncated, finished)),
        "verdicts": len(statuses),
        "no_answer_verdicts": statuses.count("no_answer"),
        "rejected_turns": sum(turn.finish_reason == "full" and not turn.tokens for turn in turns),
    }
    return pd.DataFrame([counts])


def _is_truncated(trace: Trace) -> bool:
    return trace.truncated and trace.finish_reason != "refused"


def build_sample_row(result: RunResult, trace: Trace) -> dict[str, Any]:
    verdict, trace_score = result.verdicts[trace], result.scores.get(trace)
    return {
        "problem": result.problem.id,
        "seed": result.seed,
        "key": trace.keys[-1],
        "response": trace.text,
        "tokens": trace.tokens,
        "truncated": _is_truncated(trace),
        "answer": verdict.answer,
        "form": result.forms[trace],
        "status": verdict.status,
        "correct": verdict.correct,
        "score": trace_score.score if trace_score and trace_score.steps else nan,
        "step_scores": trace_score.steps if trace_score else (),
    }


def build_run_row(result: RunResult) -> dict[str, Any]:
    arm, compute = result.arm, result.compute
    verifier_tokens = compute.verifier.uncached_prompt_tokens + compute.verifier.completion_tokens
    return {
        "strategy": arm.strategy,
        "verifier": arm.verifier or "",
        "pool": 0,
        "n": arm.n,
        "problem": result.problem.id,
        "seed": result.seed,
        "accuracy": result.accuracy,
        "policy_tokens": compute.policy.completion_tokens,
        "verifier_tokens": verifier_tokens,
        "tokens": compute.policy.completion_tokens + verifier_tokens,
        "verifier_flops": compute.verifier.flops,
        "flops": compute.total.flops,
        "flops_submitted": compute.total.flops_submitted,
    }
