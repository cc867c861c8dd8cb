"""The accuracy and cost of a vote that stops early, averaged over permutations of each pool."""

from collections.abc import Callable, Sequence
from itertools import permutations
from math import factorial

import numpy as np

from crucible.analysis.subsets import BATCH_ELEMENTS, sample_permutations
from crucible.strategies.search.adaptive import is_lead_insurmountable, is_vote_decided

type StoppingRule = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""Maps the two largest vote counts and the number of samples so far to whether the vote stops."""

MAX_PERMUTATIONS = 720
"""Up to this many permutations are enumerated. Otherwise about this many are sampled."""


def evaluate_adaptive(
    answers: np.ndarray,
    correct: np.ndarray,
    caps: Sequence[int],
    rule: StoppingRule = is_vote_decided,
    max_permutations: int = MAX_PERMUTATIONS,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the accuracy by (pool, cap), and the probability that a sample is used, by (pool, cap, sample).

    `answers` and `correct` are as in `subsets`. `caps` lists the maximum sample counts in ascending order.
    """
    (pool_count, pool_size), rng = answers.shape, np.random.default_rng(0)
    if factorial(pool_size) <= max_permutations:
        orders = np.array(list(permutations(range(pool_size))))
    else:
        # Every rotation of each permutation is included, so that each sample is first equally often.
        rotations = np.add.outer(np.arange(pool_size), np.arange(pool_size)) % pool_size
        sampled = sample_permutations(rng, -(-max_permutations // pool_size), pool_size)
        orders = sampled[:, rotations].reshape(-1, pool_size)
    batch_size = BATCH_ELEMENTS // (len(orders) * (answers.max() + 2 + len(caps))) + 1
    accuracy, usage = np.zeros((pool_count, len(caps))), np.zeros((pool_count, len(caps), pool_size))
    for batch in np.array_split(np.arange(pool_count), -(-pool_count // batch_size)):
        shuffled = batch[:, None], sample_permutations(rng, len(batch), pool_size)
        accuracy[batch], usage[shuffled[0], :, shuffled[1]] = _simulate_votes(
            answers[shuffled], correct[shuffled], orders, np.array(caps), rule
        )
    return accuracy, usage


def _simulate_votes(
    answers: np.ndarray, correct: np.ndarray, orders: np.ndarray, caps: np.ndarray, rule: StoppingRule
) -> tuple[np.ndarray, np.ndarray]:
    """Run one trial for each pool and order. Return accuracy by (pool, cap), and usage by (pool, sample, cap).

    A trial stops under a smaller cap no later than under a larger one. So one simulation serves all caps, with
    `stopped_count` holding the number of caps under which the trial has stopped.
    """
    pool_count, pool_size = answers.shape
    pool, order = np.divmod(np.arange(pool_count * len(orders)), len(orders))
    # Each trial has a counter for each answer. Counter 0 is for abstentions, and stays at zero.
    counter_count, counters = answers.max() + 2, answers.ravel() + 1
    increments, correct_increments = (counters > 0).astype(np.int16), correct.ravel().astype(np.int16)
    votes, correct_votes = np.zeros((2, len(pool) * counter_count), np.int16)
    offset = np.arange(len(pool)) * counter_count
    first, second, leader_count, stopped_count = np.zeros((4, len(pool)), np.int16)
    leader_credit = np.zeros(len(pool))
    credit, usage = np.zeros((len(caps), pool_count)), np.zeros(answers.size * len(caps))
    for step, positions in enumerate(np.ascontiguousarray(orders.T), 1):
        sample = pool * pool_size + positions[order]
        usage += np.bincount(sample * len(caps) + stopped_count, minlength=len(usage))
        counter = offset + counters[sample]
        votes[counter] = count = votes[counter] + increments[sample]
        correct_votes[counter] = correct_count = correct_votes[counter] + correct_increments[sample]
        keeps_leaders, is_leader = count <= first, (count >= first) & (count > 0)
        leader_count = leader_count * keeps_leaders + is_leader
        leader_credit = leader_credit * keeps_leaders + correct_count * is_leader / np.maximum(count, 1)
        first, second = np.maximum(first, count), np.maximum(second, count * keeps_leaders)

        previous_count = stopped_count
        stopped_count = np.maximum(previous_count, _count_stopped_caps(first, second, step, caps, rule))
        scoring = np.flatnonzero((stopped_count > previous_count) & (leader_credit > 0))
        start, end, values = previous_count[scoring], stopped_count[scoring], leader_credit[scoring]
        values, scoring_pool = values / leader_count[scoring], pool[scoring]
        for column in np.flatnonzero(caps >= step):
            np.add.at(credit[column], scoring_pool, values * ((start <= column) & (column < end)))

        if not len(active := np.flatnonzero(stopped_count < len(caps))):
            break
        if len(active) < len(pool):
            pool, order, offset, first, second, leader_count, leader_credit, stopped_count = (
                state[active]
                for state in (pool, order, offset, first, second, leader_count, leader_credit, stopped_count)
            )
    return credit.T / len(orders), usage.reshape(pool_count, pool_size, -1).cumsum(axis=2) / len(orders)


def _count_stopped_caps(
    first: np.ndarray, second: np.ndarray, step: int, caps: np.ndarray, rule: StoppingRule
) -> np.ndarray:
    """Return the number of `caps` under which each trial stops. `rule` is evaluated once per pair of vote counts."""
    width = int(second.max()) + 1
    firsts, seconds = np.divmod(np.arange((int(first.max()) + 1) * width), width)
    stops = rule(firsts, seconds, step) | is_lead_insurmountable(firsts, seconds, np.maximum(caps - step, 0)[:, None])
    return stops.sum(axis=0, dtype=np.int16)[first.astype(np.intp) * width + second]
