"""The ProcessBench metric of benchmarks/steps.py."""

import numpy as np
import pytest

from benchmarks.steps import compute_f1, match_labels_held_out


def test_threshold_is_fitted_on_the_other_half():
    """Each half is classified perfectly at its own threshold, and not at the other half's."""
    scores = [[0.9, 0.7], [0.9, 0.8], [0.3, 0.1], [0.3, 0.2]]
    labels, halves = np.array([1, -1, 1, -1]), np.array([True, True, False, False])
    assert match_labels_held_out(scores, labels, halves).tolist() == [False, True, False, False]
    assert match_labels_held_out(scores[:2] * 2, labels, halves).all()
    assert compute_f1(np.array([True, True, False, True]), labels) == pytest.approx(2 / 3)
