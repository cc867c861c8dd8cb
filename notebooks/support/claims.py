"""Verdicts on the claims in params.yaml, which are committed before their studies are recorded."""

from collections.abc import Collection, Mapping
from dataclasses import asdict

import pandas as pd

from crucible.analysis.differences import Difference, estimate_difference, select_series
from crucible.analysis.intervals import select_largest_pools
from crucible.report import wording
from crucible.settings import Analysis, Claim, ClaimSide
from support.regret import estimate_gain_over_constant


def compute_adjusted_confidence(analysis: Analysis, claim_count: int) -> float:
    """Return the Bonferroni level. Count unrecorded claims too, so that recording one changes no other verdict."""
    return 1 - (1 - analysis.confidence) / claim_count


def evaluate_claims(
    claims: Mapping[str, Claim],
    runs: Mapping[str, pd.DataFrame],
    complete_studies: Collection[str],
    analysis: Analysis,
    judge_warnings: Mapping[str, str | None] | None = None,
    regrets: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Test each claim at the confidence level that is adjusted for all of them.

    Args:
        claims: The claims by name.
        runs: The tables of runs by study.
        complete_studies: The fully recorded studies. A claim on any other study is open.
        analysis: The unadjusted confidence level, resample count and seed.
        judge_warnings: By study, the reason why its proof judge is unreliable. A claim on such a study is open.
        regrets: The table from `collect_complete_regrets`, for the frontier's claim.

    Returns:
        A table indexed by claim, with statement, verdict, reason and the fields of `Difference`.
    """
    adjusted = analysis.model_copy(update={"confidence": compute_adjusted_confidence(analysis, len(claims))})
    rows = []
    for name, claim in claims.items():
        difference, verdict, reason = Difference(), "open", "not recorded"
        studies = [side.study for side in (claim.treatment, claim.baseline) if side]
        if warning := next(filter(None, map((judge_warnings or {}).get, studies)), None):
            reason = warning
        elif claim.frontier and regrets is not None:
            difference = estimate_gain_over_constant(regrets, adjusted.confidence)
            verdict, reason = _decide_verdict(difference, is_complete=True)
        elif claim.treatment and claim.baseline:
            difference = _compare_sides(claim.treatment, claim.baseline, runs, adjusted)
            if difference.problems:
                verdict, reason = _decide_verdict(difference, all(study in complete_studies for study in studies))
        row = {"claim": name, "statement": claim.statement, "verdict": verdict, "reason": reason}
        rows.append(row | asdict(difference))
    return pd.DataFrame(rows).set_index("claim")


def _decide_verdict(difference: Difference, is_complete: bool) -> tuple[str, str]:
    if not is_complete:
        return "open", "study unfinished"
    if pd.isna(difference.difference):
        return "open", "outside the recorded compute"
    if difference.low > 0:
        return "supported", ""
    return ("refuted", "") if difference.high < 0 else ("open", "interval includes zero")


def _compare_sides(
    treatment: ClaimSide, baseline: ClaimSide, runs: Mapping[str, pd.DataFrame], analysis: Analysis
) -> Difference:
    if treatment.study not in runs or baseline.study not in runs:
        return Difference()
    match = "treatment" if treatment.n is None else "baseline" if baseline.n is None else None
    return estimate_difference(*select_compared_runs(treatment, baseline, runs), analysis, match=match)


def select_compared_runs(
    treatment: ClaimSide, baseline: ClaimSide, runs: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the runs of `treatment` and of `baseline`, on the problems that both ran. `runs` is by study.

    Two fixed budgets of one study use the largest pool that both have, so that they share their samples.
    """
    first, second = (_select_side_runs(side, runs[side.study]) for side in (treatment, baseline))
    first, second = first[first["problem"].isin(second["problem"])], second[second["problem"].isin(first["problem"])]
    shared_pools = set(first["pool"]) & set(second["pool"])
    if treatment.n and baseline.n and treatment.study == baseline.study and shared_pools:
        return first[first["pool"] == max(shared_pools)], second[second["pool"] == max(shared_pools)]
    return select_largest_pools(first), select_largest_pools(second)


def _select_side_runs(side: ClaimSide, runs: pd.DataFrame) -> pd.DataFrame:
    series = select_series(runs, side.strategy, side.verifier or "")
    return series if side.n is None else series[series["n"] == side.n]


def format_claim_table(verdicts: pd.DataFrame, claims: Mapping[str, Claim]) -> pd.DataFrame:
    """Format `verdicts` from `evaluate_claims` for display."""
    gains = verdicts.apply(wording.format_difference, axis=1)
    return pd.DataFrame(
        {
            "Claim": verdicts["statement"],
            "Test": [_describe_test(claims[name], count) for name, count in verdicts["problems"].items()],
            "Points gained": gains.where(verdicts["problems"] > 0, wording.UNKNOWN),
            "Verdict": verdicts.apply(_format_verdict, axis=1),
        }
    )


def _describe_test(claim: Claim, unit_count: int) -> str:
    test = "the rule against the best constant choice" if claim.frontier else wording.UNKNOWN
    if claim.treatment and claim.baseline:
        study = claim.treatment.study
        test = f"{study}: {_format_side(claim.treatment, study)} against {_format_side(claim.baseline, study)}"
    return f"{test}, over {unit_count} {'domains' if claim.frontier else 'problems'}" if unit_count else test


def _format_side(side: ClaimSide, default_study: str) -> str:
    prefix = "" if side.study == default_study else f"{side.study} "
    name = f"{side.strategy}({side.verifier})" if side.verifier else side.strategy
    return f"{prefix}{name} at {side.n or 'equal FLOPs'}"


def _format_verdict(row: pd.Series) -> str:
    if row["verdict"] != "open":
        return row["verdict"]
    limit = "" if pd.isna(row["detectable"]) else f"; could detect {wording.percent(row['detectable'])} points"
    return f"open: {row['reason']}{limit}"
