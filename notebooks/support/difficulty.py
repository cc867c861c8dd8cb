"""Group runs by problem difficulty, estimated without the samples that are scored."""

import numpy as np
import pandas as pd

from crucible.analysis.pools import RUN_KEYS
from crucible.core import CrucibleError

DIFFICULTY_LEVELS = ["hard", "medium", "easy"]


def assign_difficulty(runs: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """Add to `runs` the problem's pass_rate in `samples` under the other seeds, and its tercile as difficulty.

    Including a run's own seed would label unlucky pools as hard, which biases that tercile toward other strategies.
    """
    by_run = samples[samples["problem"].isin(runs["problem"])].groupby(RUN_KEYS)["correct"].agg(["sum", "size"])
    other_seeds = by_run.groupby("problem").transform("sum") - by_run
    if not other_seeds["size"].any():
        raise CrucibleError("samples must have at least two seeds per problem to estimate difficulty; got one.")
    rates = (other_seeds["sum"] / other_seeds["size"]).dropna()
    levels = np.take(DIFFICULTY_LEVELS, np.searchsorted(rates.quantile([1 / 3, 2 / 3]), rates))
    return runs.join(pd.DataFrame({"pass_rate": rates, "difficulty": levels}), on=RUN_KEYS, how="inner")
