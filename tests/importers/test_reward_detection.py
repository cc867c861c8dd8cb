"""A score that encodes the label is marked as privileged, and a verifier's score is not."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crucible import api

RNG = np.random.default_rng(0)
IS_CORRECT, UNIFORM = RNG.random(400) < 0.5, RNG.random(400)
REWARDS = {
    "zero or one": IS_CORRECT * 1.0,
    "minus one or one": IS_CORRECT * 2.0 - 1,
    "zero or hundred": IS_CORRECT * 100,
    "format bonus": np.where(IS_CORRECT, 1, 0.1 * (UNIFORM < 0.7)),
    "another grader": (IS_CORRECT ^ (UNIFORM < 0.03)) * 1.0,
    "strict format": (IS_CORRECT & (UNIFORM > 0.2)) * 1.0,
    "length penalty": IS_CORRECT * 2.0 - 1 - UNIFORM * (UNIFORM < 0.1),
    "format bonus on every sample": IS_CORRECT + 0.1 * (UNIFORM < 0.5),
    "scaled": 0.9 * IS_CORRECT,
    "scaled with a bonus": 2 * IS_CORRECT + 0.5 * (UNIFORM < 0.5),
    "length penalty on every sample": IS_CORRECT * 2.0 - 1 - 0.5 * UNIFORM,
    "length penalty and another grader": (IS_CORRECT ^ (np.arange(400) % 50 == 0)) * 2.0 - 1 - 0.5 * UNIFORM,
    "length penalty on right samples": IS_CORRECT * (1 - 0.3 * UNIFORM),
    "booleans": IS_CORRECT,
    "some missing": np.where(UNIFORM < 0.05, np.nan, IS_CORRECT),
}
VERIFIERS = {
    "yes or no": (IS_CORRECT ^ (UNIFORM < 0.12)) * 1.0,
    "visible tests": (IS_CORRECT | (UNIFORM < 0.25)) * 1.0,
    "probability": 0.45 * IS_CORRECT + 0.55 * UNIFORM,
    "separating probability": 0.6 * IS_CORRECT + 0.4 * UNIFORM,
    "confident probability": 0.9 * IS_CORRECT + 0.1 * UNIFORM,
    "rounded probability": (0.9 * IS_CORRECT + 0.1 * UNIFORM).round(2),
    "log-probability": np.log(0.9 * IS_CORRECT + 0.1 * UNIFORM),
    "logit": 16 * IS_CORRECT - 9 + 2 * UNIFORM,
    "rating": 1 + 3 * IS_CORRECT + (UNIFORM < 0.5),
    "constant": np.ones(400),
}


def build_samples(scores, is_correct=IS_CORRECT):
    answers = np.where(is_correct, 1, 2 + np.arange(400) % 3)
    columns = {"answer": answers, "gold": 1, "score": scores, "tokens": 100 + np.arange(400), "verifier_tokens": 1}
    return pd.DataFrame({"problem": np.arange(400) // 4, **columns})


def get_privileged_strategies(curve):
    return set(curve.points.query("privileged")["strategy"])


@pytest.mark.parametrize("name", REWARDS)
def test_reward_is_privileged(name):
    curve = api.curve(build_samples(REWARDS[name]))
    assert get_privileged_strategies(curve) == set(curve.points["strategy"]) - {"majority", "adaptive"} > {"oracle"}
    assert set(curve.differences["strategy"]) == {"adaptive"}
    assert "is the reference and no verifier" in curve.remarks[0]


@pytest.mark.parametrize("name", VERIFIERS)
def test_verifier_score_is_not_privileged(name):
    assert get_privileged_strategies(api.curve(build_samples(VERIFIERS[name]))) == {"oracle"}


def test_agreement_that_is_due_to_skewed_labels_is_not_evidence():
    samples = build_samples((np.arange(400) % 100 > 0) * 1.0, is_correct=UNIFORM > 0.02)
    assert get_privileged_strategies(api.curve(samples)) == {"oracle"}


def test_reward_that_equals_the_stored_labels_stays_privileged_when_regraded():
    stored = IS_CORRECT ^ (UNIFORM < 0.2)
    curve = api.curve(build_samples(stored * 1.0).assign(correct=stored), regrade=True)
    assert "best_of_n" in get_privileged_strategies(curve)


def test_table_files_and_figures_mark_the_reward(crucible):
    build_samples(REWARDS["zero or one"]).to_csv("s.csv")
    result = crucible("curve", "s.csv", "--out", "out")
    assert "best_of_n, score (privileged)" in result.out and "weighted, score (privileged)" in result.out
    assert pd.read_csv("out/curve.csv").query("strategy == 'weighted'")["privileged"].all()
    figure = Path("out/curve.svg").read_text()
    assert "best_of_n (privileged ceiling)" in figure and "if the verifier were free" not in figure


def test_plan_omits_the_reward_unless_overridden(crucible):
    build_samples(REWARDS["zero or one"]).to_csv("s.csv")
    plan, overridden = (
        json.loads(crucible("plan", "s.csv", "--json", *options).out) for options in ([], ["--despite", "reward"])
    )
    assert {advice["strategy"] for advice in plan["advice"]} <= {"majority", "adaptive"}
    assert [entry["verification_advantage"]["value"] for entry in plan["places"]] == [None]
    assert "is the reference" in plan["remarks"][0] and "overruled" in overridden["remarks"][0]
    assert overridden["advice"][-1]["strategy"] == "best_of_n"


@pytest.mark.parametrize("row_count", [40, 120])
@pytest.mark.parametrize(
    ("scores", "is_privileged"),
    [
        (REWARDS["format bonus on every sample"], True),
        (REWARDS["scaled"], True),
        (REWARDS["scaled with a bonus"], True),
        (REWARDS["length penalty on every sample"], True),
        (REWARDS["booleans"], True),
        (IS_CORRECT * 20 - 10 - 19 * UNIFORM, True),
        (VERIFIERS["confident probability"], False),
    ],
)
def test_shaped_reward_in_a_verl_dump_is_privileged(tmp_path, row_count, scores, is_privileged):
    rows = [
        {"input": f"q{index // 4}", "output": f"Try {index}: \\boxed{{{2 - is_correct}}}", "gts": "1", "step": 1}
        | {"acc": is_correct, "score": score}
        for index, (is_correct, score) in enumerate(zip(IS_CORRECT.tolist(), scores.tolist(), strict=True))
    ]
    (tmp_path / "1.jsonl").write_text("\n".join(map(json.dumps, rows[:row_count])))
    assert ("best_of_n" in get_privileged_strategies(api.curve(tmp_path / "1.jsonl"))) == is_privileged
