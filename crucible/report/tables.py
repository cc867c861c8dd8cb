"""Format tables for display, JSON and CSV."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from crucible.analysis.differences import MATCHED_COMPUTE, SAME_SAMPLES
from crucible.analysis.pools import get_privileged_mask
from crucible.core import Usage
from crucible.report import wording
from crucible.strategies import get_strategy_spec

NO_LABELS: Mapping[str, str] = {}


def format_series_name(
    strategy: str, verifier: str, labels: Mapping[str, str] = NO_LABELS, is_privileged: bool = False
) -> str:
    """Return the display name of a series. `labels` maps verifier names to display names."""
    name = f"{strategy}, {labels.get(verifier, verifier)}" if verifier else strategy
    return f"{name} (privileged)" if is_privileged or get_strategy_spec(strategy).is_privileged else name


def format_series_names(table: pd.DataFrame, labels: Mapping[str, str] = NO_LABELS) -> list[str]:
    """Return the display name of the series in each row of `table`."""
    rows = zip(table["strategy"], table["verifier"], get_privileged_mask(table), strict=True)
    return [format_series_name(strategy, verifier, labels, is_privileged) for strategy, verifier, is_privileged in rows]


def expand_seeds(curve: pd.DataFrame) -> pd.DataFrame:
    """Expand the column by_seed of `curve` into one row per point and seed."""
    rows = [
        (row.strategy, row.verifier, row.n, seed, accuracy, row.privileged)
        for row in curve.itertuples()
        for seed, accuracy in row.by_seed.items()
    ]
    return pd.DataFrame(rows, columns=["strategy", "verifier", "n", "seed", "accuracy", "privileged"])


def readable_curve(curve: pd.DataFrame, labels: Mapping[str, str] = NO_LABELS) -> pd.DataFrame:
    """Format a curve for display.

    Args:
        curve: A table from `intervals.curve`.
        labels: Display names by verifier name.

    Returns:
        A table of strings, with one row per point.
    """
    return pd.DataFrame(
        {
            "Strategy": format_series_names(curve, labels),
            "n": curve["n"].astype(str),
            "Accuracy": curve.apply(wording.accuracy, axis=1).str.replace("%", ""),
            "By seed": curve["by_seed"].map(lambda seeds: " ".join(map(wording.percent, seeds.values()))),
            "Problems": curve["problems"].astype(str),
            "Generated": curve["policy_tokens"].map(wording.format_count),
            "Verifier read": curve["verifier_tokens"].map(wording.format_count),
            "GFLOPs": (curve["flops"] / 1e9).map(wording.format_count),
        }
    )


def readable_differences(differences: pd.DataFrame, labels: Mapping[str, str] = NO_LABELS) -> pd.DataFrame:
    """Format paired differences for display.

    Args:
        differences: A table from `differences.against`.
        labels: Display names by verifier name.

    Returns:
        A table of strings, with one row per series and budget, and one column per basis of comparison.
    """
    cells = differences.assign(text=differences.apply(wording.format_difference, axis=1))
    wide = cells.pivot(index=["verifier", "strategy", "n"], columns="basis", values="text")
    wide = wide.reindex(columns=[SAME_SAMPLES, MATCHED_COMPUTE]).astype(object).fillna(wording.UNKNOWN).reset_index()
    return pd.DataFrame(
        {
            "Strategy": format_series_names(wide, labels),
            "n": wide["n"].astype(str),
            "Same samples": wide[SAME_SAMPLES],
            "Matched compute": wide[MATCHED_COMPUTE],
        }
    )


def format_usage_table(usage_by_model: Mapping[str, Usage]) -> pd.DataFrame:
    """Return a table of strings with one row for each model id in `usage_by_model`."""
    rows = [
        (
            model_id.rpartition("@")[0],
            *map(
                wording.format_count,
                (usage.calls, usage.uncached_prompt_tokens, usage.prompt_tokens, usage.completion_tokens),
            ),
            f"{usage.flops:.2e}" if usage.flops else "unknown",
        )
        for model_id, usage in usage_by_model.items()
    ]
    return pd.DataFrame(rows, columns=["Model", "Calls", "Tokens read", "With no cache", "Tokens generated", "FLOPs"])


def _normalise_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _normalise_value(item) for key, item in value.items()}
    if pd.isna(value) or value == "":
        return None
    if isinstance(value, float) and math.isfinite(value):
        # Decimal places cannot hide last-bit differences in values as large as FLOPs, so those keep 9 digits.
        return wording.round_stably(value, 6) if abs(value) < 1e4 else float(f"{float(f'{value:.12g}'):.9g}")
    return value


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of `table` for JSON, with rounded floats, and None for missing values and empty strings."""
    return [_normalise_value(row) for row in table.to_dict("records")]


def _escape_formula(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` to `path`, with rounded floats. Text that a spreadsheet would evaluate as a formula is escaped."""
    rows = [list(map(_escape_formula, row.values())) for row in to_records(table)]
    pd.DataFrame(rows, columns=table.columns, dtype=object).to_csv(path, index=False, lineterminator="\n")
