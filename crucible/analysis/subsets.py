"""The accuracy of each pool strategy, averaged over all subsets of `n` samples, with ties split evenly.

The `evaluate_*` functions share their parameters. `answers`, `correct` and `scores` have shape (pools, samples).
`answers` holds the index of each sample's canonical answer within its pool, or -1 if the sample abstains.
`budgets` lists the values of `n`. The result has shape (pools, budgets).
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from scipy.special import binom

from crucible.core import TIE_TOLERANCE

MAX_SUBSETS = 2000
"""The weighted vote has no closed form. It enumerates up to this many subsets, and otherwise samples this many."""
BATCH_ELEMENTS = 2**22
"""The approximate array size of one batch of pools. It determines the order in which random numbers are consumed."""


@lru_cache(maxsize=1024)
def compute_hit_probabilities(pool_size: int, n: int) -> np.ndarray:
    """Return, for k from 0 to `pool_size`, the probability that a subset of size `n` includes one of k samples."""
    remaining = np.arange(pool_size, 0, -1)
    return 1 - np.cumprod([1, *np.maximum(remaining - n, 0) / remaining])


def _build_hit_matrix(pool_size: int, budgets: Sequence[int]) -> np.ndarray:
    return np.column_stack([compute_hit_probabilities(pool_size, n) for n in budgets])


def sum_by_answer(answers: np.ndarray, *weights: np.ndarray) -> list[np.ndarray]:
    """Return each row's vote counts, then its sums of each of `weights`, with shape (answers, rows).

    Abstentions are dropped.
    """
    row_count, slot_count = len(answers), max(answers.max(), 0) + 2
    bins = ((answers + 1) * row_count + np.arange(row_count)[:, None]).ravel()
    sums = (np.bincount(bins, values, slot_count * row_count) for values in (None, *map(np.ravel, weights)))
    return [values.reshape(slot_count, row_count)[1:] for values in sums]


def evaluate_oracle(correct: np.ndarray, budgets: Sequence[int]) -> np.ndarray:
    """Return the probability that a subset includes a correct sample."""
    return _build_hit_matrix(correct.shape[1], budgets)[correct.sum(axis=1).astype(int)]


def evaluate_majority(answers: np.ndarray, correct: np.ndarray, budgets: Sequence[int]) -> np.ndarray:
    """Return the exact accuracy of a majority vote."""
    pool_count, pool_size = answers.shape
    votes, correct_votes = (sums.T for sums in sum_by_answer(answers, correct))
    accuracy = np.zeros((pool_count, pool_size + 1))
    for pool, answer in np.argwhere(correct_votes).tolist():
        rival_votes = votes[pool].tolist()
        vote_count = rival_votes.pop(answer)
        wins = _compute_win_probabilities(vote_count, tuple(sorted(filter(None, rival_votes))), pool_size)
        accuracy[pool] += correct_votes[pool, answer] / vote_count * wins
    return accuracy[:, list(budgets)]


@lru_cache(maxsize=4096)
def _compute_win_probabilities(vote_count: int, rival_votes: tuple[int, ...], pool_size: int) -> np.ndarray:
    """Return an answer's probability of winning, by subset size. Subset counts are coefficients of polynomials."""
    max_contested = min(max(rival_votes, default=0), vote_count)
    own_subsets, other_count = _get_binomials(vote_count), pool_size - vote_count
    wins = np.convolve(np.where(np.arange(vote_count + 1) > max_contested, own_subsets, 0), _get_binomials(other_count))
    for own_count in range(1, max_contested + 1):
        contenders = [votes for votes in rival_votes if votes >= own_count]
        counts = np.convolve(
            _count_beaten_subsets(contenders, own_count), _get_binomials(other_count - sum(contenders))
        )
        wins[own_count : own_count + len(counts)] += own_subsets[own_count] * counts
    return wins / _get_binomials(pool_size)


def _count_beaten_subsets(rival_votes: Sequence[int], limit: int) -> np.ndarray:
    """Count, by size, the subsets of the rivals' samples in which no rival has more than `limit` votes.

    A subset with t rivals at `limit` counts 1 / (t + 1). That is the integral of x ** t from 0 to 1, for which
    Gauss-Legendre quadrature is exact.
    """
    if limit == 1:
        counts = np.ones(1)
        for votes in rival_votes:
            counts = np.convolve(counts, [1, votes])
        return counts / np.arange(1, len(counts) + 1)
    nodes, weights = _get_gauss_quadrature(len(rival_votes) // 2 + 1)
    counts = np.zeros((len(nodes), len(rival_votes) * limit + 1))
    counts[:, 0] = 1
    for votes in rival_votes:
        ties = counts[:, :-limit] * (nodes * _get_binomials(votes)[limit])
        # Each row is zero-padded to the degree of the product, so one flat convolution multiplies all rows.
        counts = np.convolve(counts.ravel(), _get_binomials(votes)[:limit])[: counts.size].reshape(counts.shape)
        counts[:, limit:] += ties
    return weights @ counts


@lru_cache(maxsize=1024)
def _get_binomials(count: int) -> np.ndarray:
    return binom(count, np.arange(count + 1))


@lru_cache(maxsize=512)
def _get_gauss_quadrature(node_count: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    return (nodes[:, None] + 1) / 2, weights / 2


def evaluate_best_of_n(
    answers: np.ndarray, correct: np.ndarray, scores: np.ndarray, budgets: Sequence[int]
) -> np.ndarray:
    """Return the exact accuracy of best-of-N. A score wins if the subset includes it and no higher score."""
    hits = _build_hit_matrix(answers.shape[1], budgets)
    sort_keys = pd.DataFrame(np.where(answers >= 0, -scores, np.inf))
    min_rank = sort_keys.rank(axis=1, method="min").to_numpy(int)
    max_rank = sort_keys.rank(axis=1, method="max").to_numpy(int)
    credit = correct * (answers >= 0) / (max_rank - min_rank + 1)
    return ((hits[max_rank] - hits[min_rank - 1]) * credit[..., None]).sum(axis=1)


def evaluate_weighted(
    answers: np.ndarray, correct: np.ndarray, scores: np.ndarray, budgets: Sequence[int], max_subsets: int = MAX_SUBSETS
) -> np.ndarray:
    """Return the accuracy of a score-weighted vote, averaged over at most `max_subsets` subsets of each pool."""
    (pool_count, pool_size), rng = answers.shape, np.random.default_rng(0)
    # This is exact for n = 1, and for every n in a pool whose samples are all correct or all incorrect.
    pass_rate = (correct * (answers >= 0)).mean(axis=1)
    accuracy, is_mixed = np.repeat(pass_rate[:, None], len(budgets), axis=1), (pass_rate > 0) & (pass_rate < 1)
    for column, n in enumerate(budgets):
        if n == 1:
            continue
        batch_size = BATCH_ELEMENTS // (min(max_subsets, comb(pool_size, n)) * pool_size) + 1
        for batch in np.array_split(np.arange(pool_count), -(-pool_count // batch_size)):
            shuffles = sample_permutations(rng, len(batch), pool_size)[is_mixed[batch]]
            subsets, pools = _select_subsets(pool_size, n, max_subsets, rng), batch[is_mixed[batch]]
            if len(pools):
                indices = (pools[:, None] * pool_size + shuffles)[:, subsets].reshape(-1, n)
                credit = _score_weighted_votes(answers.take(indices), correct.take(indices), scores.take(indices))
                accuracy[pools, column] = credit.reshape(len(pools), -1).mean(axis=1)
    return accuracy


def _score_weighted_votes(answers: np.ndarray, correct: np.ndarray, scores: np.ndarray) -> np.ndarray:
    votes, correct_votes, weights = sum_by_answer(answers, correct, scores)
    is_leader = (weights >= (1 - TIE_TOLERANCE) * weights.max(axis=0)) & (votes > 0)
    credit = np.divide(correct_votes, votes, out=np.zeros(votes.shape), where=is_leader)
    return credit.sum(axis=0) / np.maximum(is_leader.sum(axis=0), 1)


def sample_permutations(rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    return rng.permuted(np.tile(np.arange(size), (count, 1)), axis=1)


def _select_subsets(pool_size: int, n: int, max_subsets: int, rng: np.random.Generator) -> np.ndarray:
    if comb(pool_size, n) > max_subsets:
        return sample_permutations(rng, max_subsets, pool_size)[:, :n]
    return np.array(list(combinations(range(pool_size), n)))
