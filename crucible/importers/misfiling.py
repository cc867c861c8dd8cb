"""Detect samples that are assigned to the wrong problems.

Low accuracy is not evidence: the samples must match other problems.
"""

import re
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import pdtrc  # The Poisson survival function. `scipy.stats` is slow to import.

from crucible.importers.columns import format_location

MIN_EVIDENCE_COUNT = 5
MAX_INSPECTED_SEEDS = 10
MAX_INSPECTED_ROWS = 1000
_WORD = re.compile(r"[a-z]{3,}|\d+")


def find_misfiling_evidence(samples: pd.DataFrame) -> str | None:
    """Return evidence of misassigned samples, or None. `samples` is in file order, with `form` and `gold_form`."""
    problems = samples.drop_duplicates("problem").set_index("problem")
    results = (
        check(seed_samples, problems)
        for _, seed_samples in islice(samples.groupby("seed", sort=False), MAX_INSPECTED_SEEDS)
        for check in (_check_row_order, _check_majority_answers, _check_rare_golds)
    )
    evidence = next(filter(None, results), None) or _check_question_words(samples, problems)
    return evidence and f"its samples are filed under the wrong problems: {evidence}"


def _check_row_order(samples: pd.DataFrame, problems: pd.DataFrame) -> str | None:
    """Detect a contiguous range of answers that would be correct if the rows were shifted, reversed or reshaped."""
    problem_count = len(problems)
    form_codes, _ = pd.factorize(pd.concat([problems["gold_form"], samples["form"]]))
    gold_codes, answer_codes = form_codes[:problem_count], form_codes[problem_count:]
    problem_indexes = problems.index.get_indexer(samples["problem"])
    # For each sample, the number of problems whose gold equals its answer. The code -1 selects a trailing zero.
    gold_match_counts = np.bincount(gold_codes[gold_codes >= 0], minlength=form_codes.max() + 2)[answer_codes]
    is_correct = (answer_codes >= 0) & (answer_codes == gold_codes[problem_indexes])
    is_informative = ~is_correct & (gold_match_counts > 0) & (gold_match_counts <= 20)
    shifts = _find_candidate_shifts(problem_indexes[is_informative], answer_codes[is_informative], gold_codes)
    row_indexes, pool_size = np.arange(len(samples)), max(len(samples) // problem_count, 1)
    assignments = [
        *(problem_indexes + shift for shift in shifts),
        problem_count - 1 - problem_indexes,
        row_indexes,
        row_indexes % problem_count,
        row_indexes // pool_size,
    ]
    for assignment in assignments:
        is_assigned = (assignment >= 0) & (assignment < problem_count) & (answer_codes >= 0)
        is_misfiled = is_assigned & (answer_codes == gold_codes[assignment.clip(0, problem_count - 1)]) & ~is_correct
        window = _find_max_subarray(is_misfiled - 3 * is_correct - 3 * gold_match_counts / problem_count)
        misfiled = samples.iloc[window][is_misfiled[window]]
        distinct_count = misfiled["form"].nunique()
        is_first_occurrence = ~samples.iloc[window].duplicated(["problem", "form"])
        expected_by_chance = (gold_match_counts / problem_count)[window][is_first_occurrence].sum()
        if (
            distinct_count >= MIN_EVIDENCE_COUNT
            and pdtrc(distinct_count - 1, expected_by_chance) < 1e-3 / problem_count
            and (is_correct.sum() < len(misfiled) / 3 or not _has_constant_offset(misfiled))
        ):
            first_index = window.start + is_misfiled[window].argmax()
            return (
                f"in a stretch of {window.stop - window.start} samples, {is_correct[window].sum()} give their own "
                f"problem's gold, and {len(misfiled)} that of the problem which another order of the rows would give "
                f"them. {_format_example(samples.iloc[first_index], problems.index[assignment[first_index]])}"
            )
    return None


def _find_candidate_shifts(problem_indexes: np.ndarray, answer_codes: np.ndarray, gold_codes: np.ndarray) -> list[int]:
    """Return 1, -1, and the three most frequent offsets from a sample's problem to one whose gold is its answer."""
    answers = pd.DataFrame({"problem_index": problem_indexes, "form": answer_codes}).drop_duplicates()
    matches = answers.merge(pd.DataFrame({"matched_index": range(len(gold_codes)), "form": gold_codes}))
    offsets = matches["matched_index"] - matches["problem_index"]
    return list(dict.fromkeys([1, -1, *offsets.value_counts().index[:3]]))


def _find_max_subarray(weights: np.ndarray) -> slice:
    prefix_sums = np.concatenate([[0], np.cumsum(weights)])
    end = int((prefix_sums - np.minimum.accumulate(prefix_sums)).argmax())
    return slice(int(prefix_sums[: end + 1].argmin()), end)


def _has_constant_offset(samples: pd.DataFrame) -> bool:
    """If the golds are evenly spaced, an off-by-one answer equals the next problem's gold without any misfiling."""
    offsets = _parse_integers(samples["form"]) - _parse_integers(samples["gold_form"])
    return offsets.notna().all() and offsets.nunique() == 1


def _parse_integers(forms: pd.Series) -> pd.Series:
    return pd.to_numeric(forms, errors="coerce").where(lambda number: number % 1 == 0)


def _check_majority_answers(samples: pd.DataFrame, problems: pd.DataFrame) -> str | None:
    """Detect majority answers that equal other problems' golds far more often than nearby integers do."""
    vote_counts = samples.groupby(["problem", "form"]).size().sort_values(kind="stable").reset_index()
    winners = vote_counts.drop_duplicates("problem", keep="last")
    is_correct = winners["form"].to_numpy(object) == problems.loc[winners["problem"], "gold_form"].to_numpy(object)
    wrong_answers = _parse_integers(winners.loc[~is_correct, "form"]).dropna().drop_duplicates()
    golds = _parse_integers(problems["gold_form"])
    correct_count, misfiled_count = is_correct.sum(), wrong_answers.isin(golds).sum()
    chance_count = max((wrong_answers + offset).isin(golds).sum() for offset in (-10, -2, -1, 1, 2, 10))
    if misfiled_count >= max(2 * MIN_EVIDENCE_COUNT, len(wrong_answers) / 2, 3 * chance_count, 3 * correct_count):
        return (
            f"{correct_count} problems' commonest answer is their own gold, and {misfiled_count} have another problem's"
        )
    return None


def _check_rare_golds(samples: pd.DataFrame, problems: pd.DataFrame) -> str | None:
    """Detect golds that are unlikely as guesses, and occur as answers to other problems but not to their own."""
    golds = problems["gold_form"].dropna().drop_duplicates(keep=False)
    golds = golds[problems.loc[golds.index, "gold"].str.rstrip("0").map(len) >= 4]
    matches = samples[samples["form"].isin(golds)]
    matches = matches[matches.groupby("form")["problem"].transform("nunique") <= 4]
    matched_problems = matches["form"].map(dict(zip(golds, golds.index, strict=True)))
    is_correct = matches["problem"].astype(object) == matched_problems
    correct_count, misfiled_count = matched_problems[is_correct].nunique(), matched_problems[~is_correct].nunique()
    if misfiled_count >= max(MIN_EVIDENCE_COUNT, len(golds) / 4, 4 * correct_count):
        example = _format_example(matches[~is_correct].iloc[0], matched_problems[~is_correct].iloc[0])
        return (
            f"{misfiled_count} unusual golds are given under other problems, and {correct_count} under their own. "
            f"{example}"
        )
    return None


def _check_question_words(samples: pd.DataFrame, problems: pd.DataFrame) -> str | None:
    """Detect responses that use the rare words of another question, and not those of their own."""
    rare_words = _find_rare_words(problems)
    candidates = samples[samples["problem"].isin(rare_words)]
    misfiled, matched_count = [], 0
    for _, sample in candidates.iloc[:: len(candidates) // MAX_INSPECTED_ROWS + 1].iterrows():
        response_words = set(_WORD.findall(sample["text"].lower()))
        overlaps = {problem: len(response_words & words) / len(words) for problem, words in rare_words.items()}
        best_problem = max(overlaps, key=overlaps.__getitem__)
        if overlaps[best_problem] >= 0.75:
            matched_count += 1
            if overlaps[sample["problem"]] <= 0.25:
                misfiled.append((sample, best_problem))
    if len(misfiled) >= max(MIN_EVIDENCE_COUNT, matched_count / 5):
        example = _format_example(*misfiled[0])
        return f"of {matched_count} that repeat a question's words, {len(misfiled)} repeat another's. {example}"
    return None


def _find_rare_words(problems: pd.DataFrame) -> dict[str, set[str]]:
    """Return each question's words of low document frequency, for the questions that have at least four."""
    questions = problems["question"].where(problems["question"] != "", problems.index.astype(object))
    question_words = {
        problem: set(_WORD.findall(text.lower())) for problem, text in questions.head(MAX_INSPECTED_ROWS).items()
    }
    frequencies = Counter(word for words in question_words.values() for word in words)
    max_frequency = 2 + len(question_words) / 50
    return {
        problem: rare_words
        for problem, words in question_words.items()
        if len(rare_words := {word for word in words if frequencies[word] <= max_frequency}) >= 4
    }


def _format_example(sample: pd.Series, matched_problem: str) -> str:
    problem, answer = sample["problem"][:60], str(sample["answer"])[:60]
    return (
        f"At {format_location(sample)}, a sample of {problem!r} answers {answer!r}, and fits {matched_problem[:60]!r}"
    )
