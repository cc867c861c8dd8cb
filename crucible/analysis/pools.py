"""Convert pools of samples to the table of runs that every estimator takes.

A table of runs has one row for each series (`SERIES_KEYS`), budget `n`, problem and seed, with `accuracy` and
`COST_COLUMNS`. The optional column `privileged` marks rows whose verifier reads the reference.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crucible.analysis import stopping, subsets
from crucible.core import CrucibleError
from crucible.strategies import get_strategy_spec, select_strategies
from crucible.strategies.search.adaptive import is_vote_decided

SERIES_KEYS = ["strategy", "verifier", "pool"]
"""`verifier` is empty if there is none. `pool` is the pool size, or 0 for a strategy that has no pool."""
COST_COLUMNS = ["policy_tokens", "verifier_tokens", "tokens", "verifier_flops", "flops", "flops_submitted"]
RUN_KEYS = ["problem", "seed"]
ESTIMATED_STRATEGIES = ("majority", "oracle", "adaptive", "best_of_n", "weighted")
"""Those that `_compute_accuracies` and `_CostModel.compute_costs` evaluate on subsets of a pool."""
MAX_POOL_SIZE = 1000
"""Above this size, the number of subsets overflows a float."""
MAX_MONTE_CARLO_SAMPLES = 10_000_000
"""This value divided by the total sample count limits the random subsets or permutations of each pool."""

type _Costs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Pools:
    """Independent samples, with one pool for each problem and seed.

    Attributes:
        samples: Columns problem, seed, form (missing for an abstention), correct and, with a verifier, score.
        charges: Columns problem, seed, role, tokens, flops, flops_submitted, and sharers (the number of samples that
            incur the charge). A policy charge also has sample: a row label of `samples`, missing if it may be shared.
        verifier: The name of the verifier that scored the samples, or an empty string.
    """

    samples: pd.DataFrame
    charges: pd.DataFrame
    verifier: str = ""


def get_privileged_mask(table: pd.DataFrame) -> pd.Series:
    """Return which rows of `table` use the reference, through their strategy or through their verifier."""
    mask = table["strategy"].isin(select_strategies(is_privileged=True))
    return mask | table["privileged"].eq(True) if "privileged" in table else mask


def list_default_budgets(pool_size: int) -> list[int]:
    return sorted({pool_size, *(2**power for power in range(pool_size.bit_length()))})


def validate_pool_sizes(sizes: pd.Series) -> None:
    if sizes.max() > MAX_POOL_SIZE:
        raise CrucibleError(f"A pool has {sizes.max()} samples, and the limit is {MAX_POOL_SIZE} per problem and seed.")


def compute_pool_runs(
    pools: Pools, extra_budgets: Sequence[int] = (), rule: stopping.StoppingRule = is_vote_decided
) -> pd.DataFrame:
    """Evaluate every pool strategy on the same samples.

    Args:
        pools: The samples and their charges.
        extra_budgets: Values of `n` to add to the default budgets. Those above the smallest pool's size are ignored.
        rule: The stopping rule of the strategy `adaptive`.

    Returns:
        A table of runs, with accuracy and costs averaged over the subsets of each pool.

    Raises:
        CrucibleError: If a pool is larger than `MAX_POOL_SIZE`.
    """
    grouped = pools.samples.groupby(RUN_KEYS)
    sizes, pool_index = grouped.size(), grouped.ngroup().to_numpy()
    validate_pool_sizes(sizes)
    pool_size = int(sizes.min())
    budgets = sorted({*list_default_budgets(pool_size), *(n for n in extra_budgets if n <= pool_size)})
    accuracies, usage = _compute_accuracies(pools, pool_index, budgets, rule)
    cost_model = _CostModel(pools, sizes, pool_index)
    labels, blocks = [], []
    for column, n in enumerate(budgets):
        costs = cost_model.compute_costs(n, usage[:, column])
        for strategy, accuracy in accuracies.items():
            labels.append(
                (strategy, pools.verifier if get_strategy_spec(strategy).needs_verifier else "", pool_size, n)
            )
            blocks.append(np.column_stack([accuracy[:, column], *(costs[strategy][name] for name in COST_COLUMNS)]))
    keys = pd.DataFrame(labels, columns=[*SERIES_KEYS, "n"]).merge(sizes.index.to_frame(index=False), how="cross")
    return pd.concat([keys, pd.DataFrame(np.vstack(blocks), columns=["accuracy", *COST_COLUMNS])], axis=1)


def _compute_accuracies(
    pools: Pools, pool_index: np.ndarray, budgets: Sequence[int], rule: stopping.StoppingRule
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return each strategy's accuracy by (pool, budget), and the probability that `adaptive` uses each sample."""
    samples, sizes = pools.samples, np.bincount(pool_index)
    forms = pd.Series(pd.factorize(samples["form"])[0]).where(lambda code: code >= 0)
    all_answers = forms.groupby(pool_index).rank("dense").fillna(0).to_numpy(int) - 1
    all_correct, all_scores = samples["correct"].to_numpy(float), samples.get("score", forms).to_numpy(float)
    has_negative_scores, trial_limit = (all_scores < 0).any(), max(MAX_MONTE_CARLO_SAMPLES // len(samples), 1)
    order, starts = np.argsort(pool_index, kind="stable"), np.cumsum(sizes) - sizes
    accuracies: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(sizes), len(budgets))))
    usage = np.zeros((len(samples), len(budgets)))
    for size in np.unique(sizes):
        group = np.flatnonzero(sizes == size)
        rows = order[starts[group, None] + np.arange(size)]
        answers, correct, scores = all_answers[rows], all_correct[rows], all_scores[rows]
        accuracies["majority"][group] = subsets.evaluate_majority(answers, correct, budgets)
        accuracies["oracle"][group] = subsets.evaluate_oracle(correct, budgets)
        accuracies["adaptive"][group], group_usage = stopping.evaluate_adaptive(
            answers, correct, budgets, rule, min(trial_limit, stopping.MAX_PERMUTATIONS)
        )
        usage[rows] = group_usage.transpose(0, 2, 1)
        if pools.verifier:
            # A sample that exceeds the verifier's context has no score, and abstains.
            scored = np.where(np.isnan(scores), -1, answers), correct, np.nan_to_num(scores)
            accuracies["best_of_n"][group] = subsets.evaluate_best_of_n(*scored, budgets)
            if not has_negative_scores:
                max_subsets = min(trial_limit, subsets.MAX_SUBSETS)
                accuracies["weighted"][group] = subsets.evaluate_weighted(*scored, budgets, max_subsets)
    return accuracies, usage


class _CostModel:
    """The expected cost of a subset. A charge is incurred once if the subset includes any sample that shares it."""

    def __init__(self, pools: Pools, sizes: pd.Series, pool_index: np.ndarray) -> None:
        charges = pools.charges
        self._pool_count, self._sample_pool = len(sizes), pool_index
        self._charge_pool = sizes.index.get_indexer(pd.MultiIndex.from_frame(charges[RUN_KEYS]))
        self._charge_sample = pools.samples.index.get_indexer(pd.Index(charges["sample"]))
        self._is_policy = (charges["role"] == "policy").to_numpy()
        self._amounts = {name: charges[name].to_numpy(float) for name in ("tokens", "flops", "flops_submitted")}
        # Charges with the same pool size and sharer count have the same probability.
        self._charge_group, self._groups = pd.MultiIndex.from_arrays(
            [sizes.to_numpy()[self._charge_pool], charges["sharers"]]
        ).factorize()

    def compute_costs(self, n: int, usage: np.ndarray) -> dict[str, _Costs]:
        """Return each strategy's costs by pool. `usage` is the probability that `adaptive` uses each sample."""
        by_group = np.array([subsets.compute_hit_probabilities(size, n)[sharers] for size, sharers in self._groups])
        probabilities = by_group[self._charge_group]
        shared = self._interpolate_probabilities(np.bincount(self._sample_pool, usage))
        adaptive_probabilities = np.where(self._charge_sample < 0, shared, usage[self._charge_sample])
        policy, verifier = (self._sum_charges(mask, probabilities) for mask in (self._is_policy, ~self._is_policy))
        zero = dict.fromkeys(policy, np.zeros(self._pool_count))
        voting, scored = _combine_costs(policy, zero), _combine_costs(policy, verifier)
        adaptive = _combine_costs(self._sum_charges(self._is_policy, adaptive_probabilities), zero)
        return {"majority": voting, "oracle": voting, "adaptive": adaptive, "best_of_n": scored, "weighted": scored}

    def _interpolate_probabilities(self, mean_sizes: np.ndarray) -> np.ndarray:
        """Return each charge's probability at its pool's mean subset size, interpolated between integer sizes."""
        probabilities = np.ones(len(self._charge_group))
        for group, (size, sharers) in enumerate(self._groups):
            if sharers < size:
                # The probability is symmetric in the sharer count and the subset size.
                mask, by_size = self._charge_group == group, subsets.compute_hit_probabilities(size, sharers)
                probabilities[mask] = np.interp(mean_sizes[self._charge_pool[mask]], np.arange(size + 1), by_size)
        return probabilities

    def _sum_charges(self, mask: np.ndarray, probabilities: np.ndarray) -> _Costs:
        return {
            name: np.bincount(self._charge_pool[mask], (amounts * probabilities)[mask], self._pool_count)
            for name, amounts in self._amounts.items()
        }


def _combine_costs(policy: _Costs, verifier: _Costs) -> _Costs:
    totals = {name: policy[name] + verifier[name] for name in policy}
    return totals | {
        "policy_tokens": policy["tokens"],
        "verifier_tokens": verifier["tokens"],
        "verifier_flops": verifier["flops"],
    }
