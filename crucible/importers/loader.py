"""The import pipeline: read each file of a run, then join, label and check its samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path

import pandas as pd

from crucible.analysis.pools import COST_COLUMNS, RUN_KEYS, Pools, compute_pool_runs, validate_pool_sizes
from crucible.importers import checks, labels
from crucible.importers.columns import COLUMNS, PLURALS
from crucible.importers.data_warnings import collect_warnings
from crucible.importers.duplicates import find_copied_seeds
from crucible.importers.joining import RunPart, join_parts
from crucible.importers.log_formats import parse_log
from crucible.importers.open_reasoning import mark_open_reasoning
from crucible.importers.options import ImportOptions
from crucible.importers.sample_table import build_sample_table
from crucible.strategies import select_strategies
from crucible.tabular import files
from crucible.tabular.column_paths import add_path_columns, is_nested_path
from crucible.tabular.rows import get_expected_columns
from crucible.tabular.spreadsheets import find_csv_header

SCORE_VERIFIER = "score"
"""The verifier name under which an imported score column is reported."""


@dataclass(frozen=True)
class ImportedRun:
    """The labelled and checked samples of one run."""

    samples: pd.DataFrame
    policy: str | None
    search_width: int | None
    """Set if each sample is the answer that a search of this width chose."""
    warnings: list[str]
    is_score_privileged: bool
    """Whether `score` is a reward that was computed from the reference."""

    @property
    def pools(self) -> Pools:
        tokens_by_role = {"policy": self.samples["tokens"], "verifier": self.samples["verifier_tokens"]}
        charges = pd.concat(
            self.samples[RUN_KEYS].assign(role=role, sharers=1, tokens=tokens, flops=nan, flops_submitted=nan)
            for role, tokens in tokens_by_role.items()
        )
        verifier = SCORE_VERIFIER if "score" in self.samples else ""
        return Pools(self.samples, charges.reset_index(names="sample"), verifier)

    def compute_runs(self) -> pd.DataFrame:
        """Return the accuracy and cost of each strategy and budget, for each problem and seed."""
        if self.search_width is not None:
            return self.samples[RUN_KEYS].assign(
                strategy="beam",
                verifier=SCORE_VERIFIER,
                pool=0,
                n=self.search_width,
                **dict.fromkeys(COST_COLUMNS, nan),
                accuracy=self.samples["correct"].astype(float),
            )
        runs = compute_pool_runs(self.pools)
        if self.is_score_privileged:
            return runs.assign(privileged=runs["strategy"].isin(select_strategies(needs_verifier=True)))
        return runs


def read_run_part(source: Path | pd.DataFrame, name: str, options: ImportOptions) -> RunPart:
    """Read one file or DataFrame of samples.

    Args:
        source: A plain sample table, or a log in one of `LOG_FORMATS`.
        name: The source's name in messages.
        options: The user's import options.

    Returns:
        The unlabelled samples, with the metadata of their log.

    Raises:
        CrucibleError: The source is unreadable, lacks a required column, or has an invalid cell.
    """
    expected_columns = get_expected_columns([*COLUMNS, *PLURALS], options.columns)
    if isinstance(source, pd.DataFrame):
        raw_records, location_prefix = files.read_frame_records(source), f"{name}, row"
    else:
        raw_records, location_prefix = files.read_records(source, expected_columns), files.get_location_prefix(source)
    log = parse_log(raw_records, name, options)
    records, renames, warnings = log.records, options.columns, list(log.warnings)
    if log.is_renamed:
        renames = {column: column for column in renames}
    elif log.format_name and renames:
        warnings.append(f"it is in the layout of {log.format_name}, so --column is not used.")
        renames = {}
    elif nested_paths := list(filter(is_nested_path, renames.values())):
        records = add_path_columns(records, nested_paths, location_prefix)
    samples, table_warnings = build_sample_table(
        records, location_prefix, renames, options.combine or "min", regrade=options.regrade
    )
    samples["has_semicolons"] = (
        isinstance(source, Path)
        and source.suffix.lower() == ".csv"
        and find_csv_header(source, expected_columns)[0] == ";"
    )
    return RunPart(name, samples, replace(log, records=(), warnings=warnings + table_warnings))


def import_run(parts: Sequence[RunPart], name: str, options: ImportOptions) -> ImportedRun:
    """Join, label and check the files of one run.

    Args:
        parts: The results of `read_run_part`; at least one.
        name: The run's name in messages.
        options: The user's import options.

    Returns:
        The run, with a warning for each anomaly that leaves its result valid.

    Raises:
        CrucibleError: The samples have a defect that would make the result wrong.
    """
    log = parts[0].log
    samples, warnings = join_parts(parts)
    warnings += dict.fromkeys(warning for part in parts for warning in part.log.warnings)
    checks.validate_golds(samples)
    is_copy, copy_warnings = find_copied_seeds(samples)
    samples = samples[~is_copy].reset_index(drop=True)
    if options.first is None:
        validate_pool_sizes(samples.groupby(RUN_KEYS).size())
    if log.has_programs:
        # Independent programs share their prompt and often all their text, so the data checks do not apply.
        samples = labels.assign_vote_groups(labels.label_programs(samples))
    else:
        samples, reasoning_warnings = mark_open_reasoning(samples)
        samples, label_warnings = labels.label_samples(
            samples, options.answer_format, regrade=options.regrade, is_plain_table=log.format_name is None
        )
        samples = labels.assign_vote_groups(samples)
        checked_samples = samples.drop(columns="tokens", errors="ignore") if log.has_mean_tokens else samples
        warnings += reasoning_warnings + label_warnings + checks.run_data_checks(checked_samples, name, options.despite)
    is_score_privileged, reward_warnings = checks.check_reward(samples, log.has_rewards, options.despite)
    if options.first:
        samples = labels.assign_vote_groups(samples.groupby(RUN_KEYS).head(options.first).reset_index(drop=True))
    warnings += reward_warnings + copy_warnings + collect_warnings(samples, options.regrade)
    for column in ("tokens", "verifier_tokens"):
        samples[column], count_warnings = _impute_counts(samples, column)
        warnings += count_warnings
    return ImportedRun(samples, log.policy, log.search_width, warnings, is_score_privileged)


def _impute_counts(samples: pd.DataFrame, column: str) -> tuple[pd.Series, list[str]]:
    """Fill each missing count with its pool's mean or, if the pool has no count, its problem's. Return warnings too."""
    counts = samples.get(column, pd.Series(nan, samples.index))
    if column not in samples or not (missing_count := counts.isna().sum()):
        return counts, []
    for keys in (RUN_KEYS, ["problem"]):
        counts = counts.fillna(counts.groupby([samples[name] for name in keys]).transform("mean"))
    summary = f"{column} is missing or zero for {missing_count} samples"
    if missing_count >= len(samples) / 2 or counts.isna().any():
        return counts * nan, [f"{summary}, so that cost is unknown."]
    return counts, [f"{summary}, which are left out of their pool's mean."]
