"""Detect a score column that is a reward computed from the reference, and not a verifier's score."""

import numpy as np
import pandas as pd

MIN_AGREEMENT = 0.95
MIN_YOUDEN_J = 0.8
"""A reward function and the grader disagree on a few answers. J rules out agreement that is due to skewed labels."""
MAX_FALSE_ACCEPT_RATE = 0.01
MIN_STRICT_RECALL = 0.7
MIN_WRONG_COUNT = 50
"""A strict reward function rejects correct answers for their format, but accepts almost no wrong one."""
MIN_LEVEL_SHARE = 0.75
MAX_LOW_LEVELS = 3
MIN_CLASS_SIZE = 3
MIN_SEPARATED_COUNT = 50
MAX_BONUS_LEVELS = 2
MIN_CONTINUOUS_COUNT = 20
"""Fewer distinct scores can form two clusters by chance."""
MAX_PENALIZED_MAGNITUDE = 5
"""Two clusters of larger scores may be a verifier's logits or percentages."""


def find_reward_evidence(samples: pd.DataFrame, has_rewards: bool) -> str | None:
    """Return the evidence that `score` encodes the label, or None.

    `has_rewards` states that the file's tool passes the gold to the function that computes `score`.
    """
    if "score" not in samples:
        return None
    for column in samples.columns.intersection(["correct", "stored_label"]):
        scores, is_correct = _get_scored_labels(samples, column)
        if is_correct.all() or not is_correct.any() or scores.min() == scores.max():
            continue
        if (is_accepted := _find_rewarded_samples(scores, is_correct, has_rewards)) is not None:
            agreement = f"its score equals the label on {(is_accepted == is_correct).sum()} of {len(scores)} samples"
            return f"{agreement}, and {'is a training reward' if has_rewards else 'has the values of a reward'}"
    return None


def is_perfectly_separated(samples: pd.DataFrame) -> bool:
    """Return whether every correct sample outscores every wrong one, with enough of each to rule out chance."""
    scores, is_correct = _get_scored_labels(samples, "correct")
    has_enough_samples = min(is_correct.sum(), (~is_correct).sum()) >= MIN_SEPARATED_COUNT
    return bool(has_enough_samples and scores[is_correct].min() > scores[~is_correct].max())


def _get_scored_labels(samples: pd.DataFrame, label_column: str) -> tuple[np.ndarray, np.ndarray]:
    scored = samples[["score", label_column]].dropna()
    return scored["score"].to_numpy(float), scored[label_column].to_numpy(bool)


def _find_rewarded_samples(scores: np.ndarray, is_correct: np.ndarray, has_rewards: bool) -> np.ndarray | None:
    """Return the mask of the samples that `scores` reward as correct, or None if `scores` are not a reward."""
    is_accepted = scores >= _find_best_threshold(scores, is_correct)
    if _has_reward_levels(scores, is_accepted) and (has_rewards or _matches_labels(is_accepted, is_correct)):
        return is_accepted
    if has_rewards and not _is_in_unit_interval(scores) and _matches_labels(is_accepted, is_correct):
        return is_accepted
    # A disputed label can move the best threshold into a cluster, so the widest gap is a second candidate.
    levels = np.unique(scores)
    for mask in (is_accepted, scores > levels[np.diff(levels).argmax()]):
        if _has_reward_clusters(scores, mask) and _matches_labels(mask, is_correct):
            return mask
    return None


def _is_in_unit_interval(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def _has_reward_clusters(scores: np.ndarray, is_accepted: np.ndarray) -> bool:
    """Return whether `scores` are two base rewards, plus a bonus or penalty that is small relative to their difference.

    A rating from 1, a probability and a log-probability do not qualify.
    """
    accepted, rejected = scores[is_accepted], scores[~is_accepted]
    has_repeats = len(np.unique(scores)) <= len(scores) / 2
    if min(len(accepted), len(rejected)) < MIN_CLASS_SIZE or not (has_repeats or len(scores) >= MIN_CONTINUOUS_COUNT):
        return False
    interquartile_range = max(np.ptp(np.percentile(cluster, (25, 75))) for cluster in (accepted, rejected))
    if accepted.min() - rejected.max() <= interquartile_range or not rejected.min() <= 0 < accepted.max():
        return False
    is_penalized = not _is_in_unit_interval(scores) and np.abs(scores).max() <= MAX_PENALIZED_MAGNITUDE
    return bool(is_penalized or len(np.unique(rejected)) <= MAX_BONUS_LEVELS)


def _find_best_threshold(scores: np.ndarray, is_correct: np.ndarray) -> float:
    """Return the lowest accepted score that maximises Youden's J. The minimum score is never accepted."""
    levels, level_indexes = np.unique(scores, return_inverse=True)
    weights = np.where(is_correct, 1 / is_correct.sum(), -1 / (~is_correct).sum())
    youden_j = np.bincount(level_indexes, weights)[::-1].cumsum()[::-1]
    return levels[1 + youden_j[1:].argmax()]


def _has_reward_levels(scores: np.ndarray, is_accepted: np.ndarray) -> bool:
    """Return whether most accepted samples share one score that is not a probability, and most others a few scores.

    The remainder allows for format bonuses and length penalties.
    """
    if np.isin(scores, (-1, 0, 1)).all():
        return True
    accepted, rejected = (pd.Series(scores[mask]).value_counts() for mask in (is_accepted, ~is_accepted))
    return bool(
        min(accepted.sum(), rejected.sum()) >= MIN_CLASS_SIZE
        and len(accepted) + len(rejected) <= len(scores) / 2
        and (accepted.index[0] >= 1 or accepted.index[0] == 0)
        and accepted.iloc[0] >= MIN_LEVEL_SHARE * accepted.sum()
        and rejected.iloc[:MAX_LOW_LEVELS].sum() >= MIN_LEVEL_SHARE * rejected.sum()
    )


def _matches_labels(is_accepted: np.ndarray, is_correct: np.ndarray) -> bool:
    recall, false_accept_rate = is_accepted[is_correct].mean(), is_accepted[~is_correct].mean()
    if (is_accepted == is_correct).mean() >= MIN_AGREEMENT and recall - false_accept_rate >= MIN_YOUDEN_J:
        return True
    is_strict = false_accept_rate <= MAX_FALSE_ACCEPT_RATE and (~is_correct).sum() >= MIN_WRONG_COUNT
    return bool(is_strict and recall >= MIN_STRICT_RECALL)
