"""Run the data checks, which reject samples that would give a wrong result."""

from collections.abc import Callable, Collection

import pandas as pd

from crucible.core import CrucibleError
from crucible.core.reasoning import split_reasoning
from crucible.importers.columns import format_location
from crucible.importers.duplicates import find_beam_evidence, find_duplicate_evidence
from crucible.importers.misfiling import find_misfiling_evidence
from crucible.importers.options import DataCheck
from crucible.importers.rewards import find_reward_evidence, is_perfectly_separated

MIN_EVIDENCE_COUNT = 10


def validate_golds(samples: pd.DataFrame) -> None:
    """Raise if a problem has two golds. Two problems with one id would be pooled, and vote against each other."""
    golds = samples[samples["gold"] != ""].drop_duplicates(["problem", "gold"])
    if len(conflicts := golds[golds.duplicated("problem")]):
        conflict = conflicts.iloc[0]
        first_gold = golds.loc[golds["problem"] == conflict["problem"], "gold"].iloc[0]
        raise CrucibleError(
            f"{format_location(conflict)}: problem {conflict['problem']} has the gold {conflict['gold']!r}; expected "
            f"{first_gold!r}, as in its earlier rows."
        )


def run_data_checks(samples: pd.DataFrame, name: str, overridden_checks: Collection[str]) -> list[str]:
    """Raise for the first check that fails. For a failure in `overridden_checks`, return a warning instead."""
    detectors: dict[DataCheck, Callable[[pd.DataFrame], str | None]] = {
        DataCheck.misfiled: lambda table: find_misfiling_evidence(table.assign(form=table["ungrouped_form"])),
        DataCheck.duplicates: find_duplicate_evidence,
        DataCheck.beams: find_beam_evidence,
        DataCheck.answers: _find_invalid_answer_evidence,
    }
    warnings = []
    for check, find_evidence in detectors.items():
        if not (evidence := find_evidence(samples)):
            continue
        if check not in overridden_checks:
            raise CrucibleError(f"{name}: {evidence}. If this is a false positive, pass --despite {check} to continue.")
        warnings.append(_format_override_warning(check, evidence))
    return warnings


def check_reward(
    samples: pd.DataFrame, has_rewards: bool, overridden_checks: Collection[str]
) -> tuple[bool, list[str]]:
    """Return whether the strategies that read `score` are privileged, and warnings."""
    if not (evidence := find_reward_evidence(samples, has_rewards)):
        warning = "every right sample outscores every wrong one. Check that the score was computed without the gold."
        return False, [warning] if "score" in samples and is_perfectly_separated(samples) else []
    if DataCheck.reward in overridden_checks:
        return False, [_format_override_warning(DataCheck.reward, evidence)]
    return True, [
        f"{evidence}, so it is the reference and no verifier. best_of_n and weighted are privileged: they are "
        "ceilings, and are left out of differences and plans. If the score was computed without the reference, pass "
        f"--despite {DataCheck.reward}."
    ]


def _format_override_warning(check: DataCheck, evidence: str) -> str:
    return f"the check {check} failed, and was overruled: {evidence}."


def _find_invalid_answer_evidence(samples: pd.DataFrame) -> str | None:
    """Return evidence that the extracted answers are not the samples' real answers, or None."""
    # A sample that is truncated, or ends inside its reasoning, legitimately has no answer.
    unparsed_texts = samples.loc[samples["form"].isna() & ~samples["truncated"], "text"]
    unparsed_count = sum(split.reasoning is None or bool(split.text) for split in map(split_reasoning, unparsed_texts))
    if unparsed_count >= MIN_EVIDENCE_COUNT and unparsed_count > len(samples) / 2:
        return (
            f"{unparsed_count} of {len(samples)} samples state no answer that can be read, and would count as wrong. "
            "If the responses are bare answers, pass --column answer=response. For another format, pass "
            "--answer-pattern"
        )
    voters = samples.dropna(subset="form")
    label_counts = voters["correct"].groupby([voters["problem"], voters["form"]]).agg(["sum", "size"])
    conflicts = label_counts[(label_counts["sum"] > 0) & (label_counts["sum"] < label_counts["size"])]
    if len(conflicts) >= MIN_EVIDENCE_COUNT and conflicts["sum"].sum() > voters["correct"].sum() / 4:
        return (
            f"{len(conflicts)} times, one answer to a problem is labelled both right and wrong, so votes on these "
            "answers would mean nothing. The column may hold the reference (see --column), or the responses may be code"
        )
    return None
