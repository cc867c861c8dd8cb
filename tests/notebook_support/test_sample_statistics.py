"""Statistics of samples, and difficulty levels."""

import numpy as np
import pandas as pd
import pytest

from crucible.core import CrucibleError
from support.difficulty import assign_difficulty
from support.sample_statistics import compute_auroc_by_problem, count_steps, find_tied_votes


def test_auroc_is_computed_within_a_pool_and_splits_ties():
    samples = pd.DataFrame(
        {
            "problem": list("aaaabb"),
            "seed": 0,
            "form": ["1", "2", "3", None, "1", "1"],
            "correct": [True, False, False, False, True, True],
            "score": [0.5, 0.5, 0.1, 0.9, 0.0, 0.0],
        }
    )
    assert compute_auroc_by_problem(samples).to_dict() == {"a": 0.75}


def test_trailing_separator_adds_no_step():
    assert count_steps(pd.Series(["a\n\nb\n\nc\n\n"]), "\n\n").tolist() == [3]


def test_only_leading_answers_tie_and_abstentions_are_not_votes():
    pools = {"tied": "aabb", "decided": "aabc", "abstained": [None, None, "a", None], "empty": [None] * 4}
    rows = [(name, 0, form) for name, forms in pools.items() for form in forms]
    is_tied = find_tied_votes(pd.DataFrame(rows, columns=["problem", "seed", "form"])).droplevel("seed")
    assert is_tied.to_dict() == {"tied": True, "decided": False, "abstained": False, "empty": False}


def test_difficulty_excludes_the_scored_seed():
    """All problems have the same pass rate, so a level can predict a run's accuracy only by leakage."""
    index = pd.MultiIndex.from_product([range(300), range(3), range(4)], names=["problem", "seed", "sample"])
    samples = pd.DataFrame({"correct": np.random.default_rng(0).random(len(index)) < 0.5}, index).reset_index()
    runs = samples.groupby(["problem", "seed"])["correct"].mean().reset_index(name="accuracy")
    accuracies = assign_difficulty(runs, samples).groupby("difficulty")["accuracy"].mean()
    assert accuracies.tolist() == pytest.approx([0.5] * 3, abs=0.05)
    samples["correct"] = samples["sample"] < samples["problem"] // 100
    ranges = assign_difficulty(runs, samples).groupby("difficulty")["problem"].agg(["min", "max"])
    assert ranges.loc[["hard", "medium", "easy"]].to_numpy().tolist() == [[0, 99], [100, 199], [200, 299]]
    with pytest.raises(CrucibleError, match="at least two"):
        assign_difficulty(runs, samples[samples["seed"] == 0])
