"""Statistics of a study's samples: step counts, tied votes, and the AUROC of verifier scores."""

import pandas as pd

from crucible.analysis.pools import RUN_KEYS
from crucible.analysis.samples import compute_auroc
from crucible.core import split_steps
from crucible.verifiers.base import CombineMethod, combine_scores


def count_steps(responses: pd.Series, separator: str) -> pd.Series:
    return responses.map(lambda text: len(split_steps(text, separator)))


def find_tied_votes(samples: pd.DataFrame) -> pd.Series:
    """Return, for each pool in `samples`, whether several answers have the most votes."""
    return samples.groupby(RUN_KEYS)["form"].agg(lambda forms: len(forms.mode()) > 1)


def compute_auroc_by_problem(samples: pd.DataFrame) -> pd.Series:
    """Return each problem's within-pool AUROC, averaged over seeds. Abstentions and unscored samples are excluded."""
    return compute_auroc(samples.dropna(subset=["form", "score"]), RUN_KEYS).groupby("problem").mean()


def compute_auroc_at_depth(samples: pd.DataFrame, method: CombineMethod, depth: int | None) -> pd.Series:
    """Return each problem's AUROC after `depth` steps, among longer samples, or after all steps if `depth` is None.

    `depth` is the same for all samples, as in a search. A fixed fraction of each sample would leak its length.
    """
    longer = samples[samples["step_scores"].map(len) > (depth or 0)]
    scores = [combine_scores(method, step_scores[:depth]) for step_scores in longer["step_scores"]]
    return compute_auroc_by_problem(longer.assign(score=scores))
