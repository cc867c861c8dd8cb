"""Evaluate step verifiers on ProcessBench: python -m benchmarks.steps FILE [VERIFIER...]

A verifier predicts the first step that it scores under a threshold, or none. F1 is the harmonic mean of its accuracy
on the solutions with a mistake and on those without.
"""

import argparse
import json
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from crucible.core import (
    Call,
    GenerateRequest,
    Generation,
    Job,
    JudgeRequest,
    ProblemRef,
    RewardRequest,
    Segment,
    Trace,
    compute_digest,
    get_by_name,
)
from crucible.engines import open_engine
from crucible.recording.arithmetic import score_step
from crucible.settings import Params, load_params
from crucible.verifiers.base import ScoringContext, Verifier
from crucible.verifiers.judge import JudgeVerifier
from crucible.verifiers.reward_model import RewardVerifier

Scores = Sequence[Sequence[float]]
RESAMPLE_COUNT = 2000


def get_deciding_steps(row: dict[str, Any]) -> list[str]:
    """Drop the steps after the first mistake, which cannot change whether a prediction is correct."""
    return row["steps"] if row["label"] < 0 else row["steps"][: row["label"] + 1]


def build_step_calls(verifier: Verifier, params: Params, problem: ProblemRef, trace: Trace) -> list[Call]:
    get_calls = partial(build_step_calls, verifier, params, problem)
    # A separator that no step contains, so that the data set's steps are not split.
    return verifier.build_calls(trace, ScoringContext(problem, "", "\0", params.models, get_calls))


def compute_step_scores(params: Params, study: str, name: str, rows: list[dict[str, Any]]) -> Scores:
    verifier = get_by_name("verifier", name, get_by_name("study", study, params.studies).verifiers)
    if not isinstance(verifier, JudgeVerifier | RewardVerifier):
        return [list(map(score_step, get_deciding_steps(row))) for row in rows]
    step_verifier, jobs, keys = verifier.model_copy(update={"combine": "min"}), deque[Job](), []
    for row in rows:
        parts = tuple(Generation(f"{step}\n\n", "stop", 0.0, (), Segment("", 0)) for step in get_deciding_steps(row))
        trace = Trace(tuple(map(str, range(len(parts)))), parts)
        calls = build_step_calls(step_verifier, params, ProblemRef(row["id"], row["id"]), trace)
        keys.append([call.request.key for call in calls])
        for call in calls:
            assert isinstance(call.request, GenerateRequest | JudgeRequest | RewardRequest)
            jobs.append(Job(call.request, call.template, row["problem"], call.trace))
    served = open_engine(params.models[verifier.model]).serve(jobs)
    replies: dict[str, Any] = {job.request.key: reply for job, reply in served}
    scores = [step_verifier.aggregate_replies([replies[key] for key in row]).steps for row in keys]
    if not all(scores):
        raise SystemExit(f"{sum(not row for row in scores)} solutions are too long for {name}.")
    return scores


def match_labels(scores: Scores, labels: np.ndarray, threshold: float) -> np.ndarray:
    return (
        np.array([next((index for index, score in enumerate(row) if score < threshold), -1) for row in scores])
        == labels
    )


def compute_f1(matched: np.ndarray, labels: np.ndarray) -> float:
    mistake_accuracy, correct_accuracy = matched[labels >= 0].mean(), matched[labels < 0].mean()
    return (
        float(2 * mistake_accuracy * correct_accuracy / (mistake_accuracy + correct_accuracy))
        if mistake_accuracy + correct_accuracy
        else 0.0
    )


def match_labels_held_out(scores: Scores, labels: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Evaluate each half of the rows at the threshold that is best on the other half."""
    matched = np.zeros(len(labels), bool)
    for half in (halves, ~halves):
        thresholds = np.unique([score for row in np.flatnonzero(~half).tolist() for score in scores[row]])
        candidates = (match_labels(scores, labels, threshold) for threshold in thresholds)
        matched[half] = max(candidates, key=lambda candidate: compute_f1(candidate[~half], labels[~half]))[half]
    return matched


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("verifiers", nargs="*", default=["step-verifiers.arithmetic", "svamp.step"], help="STUDY.NAME")
    arguments = parser.parse_args()
    rows, params, rng = json.loads(arguments.file.read_bytes()), load_params(), np.random.default_rng(0)
    labels = np.array([row["label"] for row in rows])
    halves = np.array([int(compute_digest(row["problem"]), 16) % 2 == 0 for row in rows])
    resamples = rng.integers(len(rows), size=(RESAMPLE_COUNT, len(rows)))
    print(f"{(labels >= 0).sum()} solutions with a mistake, {(labels < 0).sum()} without.")
    print("| Verifier | Finds the first mistake | Accepts a correct solution | F1 |\n|---|---|---|---|")
    for name in ("random scores", *arguments.verifiers):
        study, _, verifier = name.partition(".")
        random_scores = [rng.random(len(get_deciding_steps(row))).tolist() for row in rows]
        matched = match_labels_held_out(
            compute_step_scores(params, study, verifier, rows) if verifier else random_scores, labels, halves
        )
        low, high = np.quantile(
            [100 * compute_f1(matched[indices], labels[indices]) for indices in resamples], [0.025, 0.975]
        )
        print(
            f"| {name} | {matched[labels >= 0].mean():.1%} | {matched[labels < 0].mean():.1%} "
            f"| {100 * compute_f1(matched, labels):.1f} ({low:.1f} to {high:.1f}) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
