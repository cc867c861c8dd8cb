"""Combine the files of one run: as seeds, as disjoint parts, or as one sample of each pool."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from crucible.analysis.pools import RUN_KEYS
from crucible.core import CrucibleError
from crucible.importers.log_formats.base import ParsedLog

_SAMPLE_NUMBER = re.compile(
    r"(?<![a-z])(rs|seed|sample|rollout|repeat|attempt|trial)[-_ =]?\d+(?:_chunk_\d+)?(?![^-_. ])(?=[^/\\]*$)",
    re.IGNORECASE,
)
MAX_REPEATED_SHARE = 0.1
"""The share of rows that may repeat a problem in a single-sample file. Data sets contain a few questions twice, which
repeats a problem that is identified by its text."""


class RunPart(NamedTuple):
    """One file of a run."""

    name: str
    samples: pd.DataFrame
    log: ParsedLog
    """Only the metadata: `records` is empty."""

    @property
    def has_single_samples(self) -> bool:
        """Whether the file has one sample for each problem, and does not assign it to a seed."""
        is_unassigned = "seed" not in self.samples and self.log.search_width is None
        return is_unassigned and self.samples["problem"].duplicated().mean() <= MAX_REPEATED_SHARE


def get_run_key(part: RunPart) -> str:
    """Return a key that the files of one run share.

    Args:
        part: One file.

    Returns:
        The digest of its settings if its log states them. Otherwise its name, with any sample number masked if the
        file contributes one sample to each pool.
    """
    if part.log.settings_digest:
        return part.log.settings_digest
    masked_name, match_count = _SAMPLE_NUMBER.subn(r"\1*", part.name)
    return masked_name if match_count and (part.log.is_pool_shard or part.has_single_samples) else part.name


def join_parts(parts: Sequence[RunPart]) -> tuple[pd.DataFrame, list[str]]:
    """Return the samples of all `parts`, and warnings.

    Files with one sample for each problem add to the same pools. Any other file that would add to an earlier file's
    pool gets a seed of its own.
    """
    is_pooled = len(parts) > 1 and all(
        part.has_single_samples or (part.log.is_pool_shard and "seed" not in part.samples) for part in parts
    )
    tables: list[pd.DataFrame] = []
    for part in parts:
        _validate_compatibility(part, parts[0])
        table = part.samples if "seed" in part.samples else part.samples.assign(seed="0")
        if tables and not is_pooled:
            earlier_pools = pd.concat(tables)[RUN_KEYS].drop_duplicates()
            if len(table[RUN_KEYS].drop_duplicates().merge(earlier_pools)):
                table = table.assign(seed=table["seed"] + f" of {part.name}")
        tables.append(table)
    samples = pd.concat(tables, ignore_index=True)
    if is_pooled and samples["problem"].duplicated().any():
        return samples, ["each file holds one sample of a problem, so the files together form its pool."]
    return samples, []


def _validate_compatibility(part: RunPart, first_part: RunPart) -> None:
    names = f"{part.name} and {first_part.name}"
    for column, description in (("stored_label", "labels"), ("score", "scores")):
        if (column in part.samples) != (column in first_part.samples):
            raise CrucibleError(f"Only one of {names} has {description}; expected them in every file of a run or none.")
    if part.log.search_width != first_part.log.search_width:
        raise CrucibleError(
            f"{names} have the search widths {part.log.search_width} and {first_part.log.search_width}; expected "
            "equal widths within a run."
        )
