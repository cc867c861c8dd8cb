"""Detect samples that are not independent: copied seeds, duplicates, and the beams of a search."""

from itertools import pairwise
from os.path import commonprefix

import numpy as np
import pandas as pd

from crucible.analysis.pools import RUN_KEYS
from crucible.importers.columns import format_location

MIN_LONG_CHARS = 400
"""Independent samples of this length are seldom identical."""
MIN_LONG_TOKENS = 1000
"""Independent samples of this many tokens seldom have exactly the same token count."""
MAX_DUPLICATE_SHARE = 0.05
MIN_PREFIX_CHARS = 200
MAX_SHARED_PREFIX_SHARE = 0.5
MIN_AFFECTED_POOL_SHARE = 0.9
MIN_EVIDENCE_COUNT = 10
MAX_INSPECTED_POOLS = 2000
MAX_SEEDS = 100


def find_copied_seeds(samples: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Return the mask of samples whose pool repeats that of an earlier seed, and a warning for each such seed."""
    is_copy = pd.Series(False, samples.index)
    seed_codes, seed_names = pd.factorize(samples["seed"])
    seed_indexes = pd.Series(seed_codes, samples.index)
    warnings: list[str] = []
    if not 1 < len(seed_names) <= MAX_SEEDS:
        return is_copy, warnings
    # Long texts identify a copy even if its scores were changed.
    hashes = _hash_samples(samples[["text"]] if samples["text"].map(len).mean() > MIN_LONG_CHARS else samples)
    problems = samples["problem"]
    pool_keys = [problems, seed_indexes]
    are_collisions_rare = _are_collisions_rare(samples)
    # Matching single samples also finds a copy that is a subset of its original.
    is_matched_by_sample = are_collisions_rare and hashes.groupby(problems).nunique().mean() > 1
    match_keys = hashes if is_matched_by_sample else (hashes // 2**24).groupby(pool_keys).transform("sum")
    origin_indexes = seed_indexes.groupby([problems, match_keys]).transform("min")
    is_repeated = (origin_indexes < seed_indexes).groupby(pool_keys).transform("all")
    for seed_index in seed_indexes[is_repeated].unique():
        is_in_seed = seed_indexes == seed_index
        is_candidate = is_repeated & is_in_seed
        origin_index = int(origin_indexes[is_candidate].mode()[0])
        repeated_problem_count = problems[is_candidate].nunique()
        shared_problem_count = problems[is_in_seed & problems.isin(problems[seed_indexes == origin_index])].nunique()
        sample_count, distinct_count = is_candidate.sum(), hashes[is_candidate].nunique()
        is_complete_copy = repeated_problem_count >= shared_problem_count and (
            sample_count >= 20 or are_collisions_rare or distinct_count > repeated_problem_count
        )
        is_partial_copy = (
            is_matched_by_sample
            and repeated_problem_count >= shared_problem_count / 2
            and distinct_count > 0.9 * sample_count
        )
        if is_complete_copy or is_partial_copy:
            is_copy |= is_candidate
            warnings.append(
                f"seed {seed_names[seed_index]} is a copy of seed {seed_names[origin_index]} on "
                f"{repeated_problem_count} problems, and counts once."
            )
    return is_copy, warnings


def find_repeated_long_texts(samples: pd.DataFrame) -> pd.Series:
    """Return the mask of samples that repeat an earlier long text of their pool."""
    long_samples = samples[samples["text"].map(len) >= MIN_LONG_CHARS]
    return long_samples.duplicated([*RUN_KEYS, "text"]).reindex(samples.index, fill_value=False)


def find_duplicate_evidence(samples: pd.DataFrame) -> str | None:
    """Return evidence of enough duplicates to change the curve, or None."""
    return _check_long_texts(samples) or _check_token_counts(samples) or _check_multiplicities(samples)


def find_beam_evidence(samples: pd.DataFrame) -> str | None:
    """Return evidence that most samples share complete first steps with another one and then diverge, or None."""
    pool_indexes = samples.groupby(RUN_KEYS).ngroup()
    texts = samples.loc[(pool_indexes < MAX_INSPECTED_POOLS) & (samples["text"].map(len) > MIN_PREFIX_CHARS), "text"]
    sharing_count, total_count = 0, 0
    for _, pool_texts in texts.groupby(pool_indexes):
        distinct_texts = sorted(set(pool_texts))
        sharing_pairs = [
            pair for pair in pairwise(distinct_texts) if commonprefix(pair).rfind("\n") >= MIN_PREFIX_CHARS
        ]
        sharing_count += len({text for pair in sharing_pairs for text in pair})
        total_count += len(distinct_texts)
    if sharing_count >= MIN_EVIDENCE_COUNT and sharing_count > MAX_SHARED_PREFIX_SHARE * total_count:
        return (
            f"{sharing_count} of {total_count} long responses share their first steps, of {MIN_PREFIX_CHARS} "
            "characters or more, with another of their pool. They are a search's beams and no independent samples, or "
            "they repeat their prompt"
        )
    return None


def _hash_samples(samples: pd.DataFrame) -> pd.Series:
    """Hash each sample's text, token count and score, as far as `samples` has those columns."""
    text_codes = pd.DataFrame({"text": pd.factorize(samples["text"])[0]}, samples.index)
    return pd.util.hash_pandas_object(text_codes.join(samples.filter(["tokens", "score"])), index=False)


def _are_collisions_rare(samples: pd.DataFrame) -> bool:
    """Return whether two independent samples are unlikely to be identical. Bare answers often are."""
    has_varied_numbers = any(samples[name].nunique() >= 10 for name in ("tokens", "score") if name in samples)
    return has_varied_numbers or samples["text"].map(len).mean() > MIN_LONG_CHARS / 4


def _check_long_texts(samples: pd.DataFrame) -> str | None:
    is_repeated = find_repeated_long_texts(samples)
    if is_repeated.mean() > MAX_DUPLICATE_SHARE:
        return (
            f"{is_repeated.sum()} of {len(samples)} samples repeat a long response of their own pool word for word, "
            f"first at {format_location(samples[is_repeated].iloc[0])}. They were copied, drawn with one seed, or are "
            "beams"
        )
    return None


def _check_token_counts(samples: pd.DataFrame) -> str | None:
    """Detect long samples that repeat both the answer and the exact token count of another in their pool."""
    if "tokens" not in samples:
        return None
    # Samples at a token limit all have the same count, so those near the maximum are excluded.
    is_long = samples["tokens"].between(MIN_LONG_TOKENS, 0.95 * samples["tokens"].max())
    long_samples = samples[is_long & ~samples["truncated"]]
    repeated_count = long_samples.duplicated([*RUN_KEYS, "text", "tokens"]).sum()
    if repeated_count > len(samples) / 4 and long_samples["tokens"].nunique() > len(long_samples) / 10 > 5:
        return (
            f"{repeated_count} of {len(samples)} samples repeat another of their pool in both answer and exact length"
        )
    return None


def _check_multiplicities(samples: pd.DataFrame) -> str | None:
    """Detect pools in which the multiplicities of all distinct samples have a common divisor above 1."""
    keys = pd.DataFrame({"pool": samples.groupby(RUN_KEYS).ngroup(), "hash": _hash_samples(samples)})
    multiplicities = keys.groupby(["pool", "hash"]).size()
    pool_offsets = np.flatnonzero(np.diff(multiplicities.index.codes[0], prepend=-1))
    pool_count = len(pool_offsets)
    distinct_counts = np.diff(pool_offsets, append=len(multiplicities))
    divisors = np.gcd.reduceat(multiplicities.to_numpy(), pool_offsets)
    constant_count = ((distinct_counts == 1) & (divisors > 1)).sum()
    if constant_count >= max(MIN_EVIDENCE_COUNT, MIN_AFFECTED_POOL_SHARE * pool_count) and _are_collisions_rare(
        samples
    ):
        return (
            f"{constant_count} of {pool_count} pools hold one sample over and over. They were drawn with one seed, or "
            "greedily"
        )
    is_varied = distinct_counts > 1
    is_replicated = is_varied & (divisors > 1)
    # Each further distinct sample in a pool shares a divisor by chance with a probability of at most 1/2.
    coincidence_count = (distinct_counts[is_replicated] - 1).sum()
    if coincidence_count >= MIN_EVIDENCE_COUNT and is_replicated.sum() >= MIN_AFFECTED_POOL_SHARE * is_varied.sum():
        return (
            f"in {is_replicated.sum()} of {pool_count} pools every sample is there {divisors[is_replicated].min()} or "
            "more times"
        )
    return None
