"""Table builders for harness runs and proof ratings. `ReplayedStudy.get_table` calls them."""

import re
from itertools import zip_longest
from typing import TYPE_CHECKING

import pandas as pd

from crucible.core import Trace
from crucible.runtime.run import RunResult
from crucible.strategies.harnesses.proof_judge import FULL_MARKS, MARKS
from crucible.strategies.harnesses.trajectory import get_trajectory
from crucible.strategies.harnesses.value_tool import TOOL_NAME

if TYPE_CHECKING:
    from crucible.studies.study import ReplayedStudy

_RUN_COLUMNS = ["strategy", "n", "problem", "seed"]
CELL_FIELDS = ["seed", "score", "status", "verdicts", "generated_tokens", "calls"]
CELL_COLUMNS = ["strategy", "n", "problem", *CELL_FIELDS]
_REVIEW_FLOAT_COLUMNS = ["probability", "right", "next_right", "solved"]
REVIEW_COLUMNS = [*_RUN_COLUMNS, "ruling", *_REVIEW_FLOAT_COLUMNS]
PROTOCOL_FLAG_COLUMNS = [*_RUN_COLUMNS, "first_right", "cut_off", "names_tool", "plan_has_sum"]
_EQUATION_PATTERN = re.compile(r"=[\s$-]*\d")


def build_cell_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per harness run. `score` is a proof's mark, 0 or `FULL_MARKS`, or None if ungraded."""
    rows = []
    for result in study.harness_outcomes:
        if trajectory := get_trajectory(result.choice):
            score = None
            for verdict in (result.verdicts[trace] for trace in result.choice.chosen):
                if study.plan.study.proof_judge:
                    score = MARKS.index(verdict.answer) if verdict.answer else None
                else:
                    score = FULL_MARKS * verdict.correct
            usage = result.compute.total
            fields = score, trajectory.status.value, trajectory.review_codes, usage.completion_tokens, usage.calls
            rows.append((*_get_run_fields(result), *fields))
    return pd.DataFrame(rows, columns=CELL_COLUMNS, dtype=object)


def build_review_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per review or value query. Correctness is 1, 0, or NaN for an absent or ungraded candidate."""
    rows = []
    for result in study.harness_outcomes:
        if trajectory := get_trajectory(result.choice):
            solved = _get_correctness(result, result.choice.chosen[0]) if result.choice.chosen else 0
            for review, next_candidate in zip_longest(trajectory.reviews, result.choice.evidence[1:]):
                decision = review.decision and review.decision.value
                correctness = _get_correctness(result, review.candidate), _get_correctness(result, next_candidate)
                rows.append((*_get_run_fields(result), decision, review.probability, *correctness, solved))
    return pd.DataFrame(rows, columns=REVIEW_COLUMNS).astype(dict.fromkeys(_REVIEW_FLOAT_COLUMNS, float))


def build_protocol_flag_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per harness run, with flags for output that is valid under the protocol but defeats its aim."""
    rows = []
    for result in study.harness_outcomes:
        candidates, chosen = result.choice.evidence, result.choice.chosen
        plans = (reply.text for turn, reply in result.dialogue if turn.role == "planner")
        rows.append(
            (
                *_get_run_fields(result),
                bool(candidates) and _get_correctness(result, candidates[0]) == 1,
                any(trace.truncated for trace in chosen),
                any(TOOL_NAME in trace.text.lower() for trace in chosen),
                any(map(_EQUATION_PATTERN.search, plans)),
            )
        )
    return pd.DataFrame(rows, columns=PROTOCOL_FLAG_COLUMNS)


def build_rating_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per problem of a `rate_proof` study, from its first seed.

    `passed` is whether the judge gave full marks, and `deserved` whether the data set's rating does. Both are NaN if
    the judge gave no mark.
    """
    arms = [arm for arm in study.plan.study.arms if arm.strategy == "rate_proof"]
    rows = []
    for result in (result for arm in arms for result in study.replay.get_results(arm)):
        (verdict,) = result.verdicts.values()
        passed = verdict.answer == str(FULL_MARKS)
        rows.append((result.problem.id, *((passed, passed == verdict.correct) if verdict.answer else (None, None))))
    ratings = pd.DataFrame(rows, columns=["problem", "passed", "deserved"])
    return ratings.drop_duplicates("problem", ignore_index=True).astype({"passed": float, "deserved": float})


def _get_run_fields(result: RunResult) -> tuple[str, int, str, int]:
    return result.arm.strategy, result.arm.n, result.problem.id, result.seed


def _get_correctness(result: RunResult, candidate: Trace | None) -> float | None:
    verdict = result.verdicts[candidate] if candidate else None
    return float(verdict.correct) if verdict and verdict.status != "unjudged" else None
