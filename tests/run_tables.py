"""Synthetic tables of runs, for tests of the estimators."""

import numpy as np
import pandas as pd

from crucible.analysis.pools import COST_COLUMNS

BASE_ACCURACIES = np.random.default_rng(0).uniform(0.1, 0.6, 80)


def build_runs(accuracies, cost=1.0, n=1, strategy="majority", seeds=(0,), pool=8):
    """Return the runs of one budget, with one problem for each of `accuracies`."""
    columns = {"problem": range(len(accuracies)), "accuracy": accuracies, **dict.fromkeys(COST_COLUMNS, cost)}
    table = pd.DataFrame(columns)
    return pd.concat(table.assign(strategy=strategy, verifier="", pool=pool, n=n, seed=seed) for seed in seeds)


def sample_accuracies(gain):
    """Return `BASE_ACCURACIES` plus `gain`, with seeded noise of standard deviation 0.02."""
    return BASE_ACCURACIES + gain + np.random.default_rng(1).normal(0, 0.02, len(BASE_ACCURACIES))
