"""Describe the anomalies of an imported run that leave its result valid."""

import pandas as pd

from crucible.analysis.pools import RUN_KEYS
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.importers.duplicates import find_repeated_long_texts
from crucible.importers.labels import find_disputed_labels

MAX_LISTED_DISPUTES = 10


def collect_warnings(samples: pd.DataFrame, regrade: bool) -> list[str]:
    """Return warnings about the pools, scores and labels of `samples`."""
    return (
        _collect_pool_warnings(samples) + _collect_score_warnings(samples) + _collect_label_warnings(samples, regrade)
    )


def _collect_pool_warnings(samples: pd.DataFrame) -> list[str]:
    pool_sizes = samples.groupby(RUN_KEYS).size()
    min_size, max_size = pool_sizes.min(), pool_sizes.max()
    seed_counts = pool_sizes.groupby("problem").size()
    warnings = []
    if min_size < max_size:
        warnings.append(f"pools hold {min_size} to {max_size} samples, so the curve stops at {min_size}.")
    if seed_counts.min() < seed_counts.max():
        warnings.append(f"problems have {seed_counts.min()} to {seed_counts.max()} seeds. Each problem counts equally.")
    if max_size == 1 < seed_counts.max():
        warnings.append("each seed holds one sample. To vote across them, leave the seed column out.")
    if min_size > 1 and not samples.drop_duplicates([*RUN_KEYS, "text"]).duplicated(RUN_KEYS).any():
        warnings.append("no pool holds two different samples, so more of them can gain nothing.")
    if duplicate_count := find_repeated_long_texts(samples).sum():
        warnings.append(f"{duplicate_count} long responses are duplicates within their pool, and are kept.")
    return warnings


def _collect_score_warnings(samples: pd.DataFrame) -> list[str]:
    if "score" not in samples:
        return []
    scores = samples["score"]
    pools = scores.groupby([samples[name] for name in RUN_KEYS]).agg(["min", "max", "size"]).query("size > 1")
    constant_count = (pools["max"] - pools["min"] <= 1e-4 * pools["max"].abs()).sum()
    warnings = []
    if constant_count > len(pools) / 2:
        warnings.append(
            f"scores are constant in {constant_count} of {len(pools)} pools, where best_of_n is a blind pick."
        )
    if scores.min() < 0:
        warnings.append("some scores are negative and cannot weigh votes, so weighted is left out.")
    if unscored_count := scores.isna().sum():
        warnings.append(f"{unscored_count} samples have no score, and abstain in best_of_n and weighted.")
    return warnings


def _collect_label_warnings(samples: pd.DataFrame, regrade: bool) -> list[str]:
    warnings = []
    if (has_no_answer := samples["form"].isna()).any():
        correct_count = (has_no_answer & samples["correct"]).sum()
        suffix = f", though {correct_count} are labelled right" if correct_count else ""
        warnings.append(f"{has_no_answer.sum()} samples state no answer that can be read, and abstain{suffix}.")
    has_stored_labels = "stored_label" in samples
    if (regrade or not has_stored_labels) and (timeout_count := (samples["status"] == "timeout").sum()):
        warnings.append(f"grading timed out on {timeout_count} rows, which do not count as right.")
    disputes = find_disputed_labels(samples)
    if len(disputes) or (regrade and has_stored_labels):
        warnings.append(_format_disputes(disputes, regrade))
    return warnings


def _format_disputes(disputes: pd.DataFrame, regrade: bool) -> str:
    verb, suffix = ("changed", "") if regrade else ("disputes", ", which stand unless you --regrade")
    lines = [f"grader {GRADER_VERSIONS['answer']} {verb} {len(disputes)} stored labels{suffix}."]
    lines += [
        f"{row.place}: problem {row.problem[:40]!r}, gold {row.gold[:40]!r}, answer {str(row.answer)[:40]!r} "
        f"is labelled {'right' if row.stored else 'wrong'}"
        for row in disputes.head(MAX_LISTED_DISPUTES).itertuples()
    ]
    if len(disputes) > MAX_LISTED_DISPUTES:
        lines.append("--out lists them all in disputes.csv.")
    return "\n  ".join(lines)
