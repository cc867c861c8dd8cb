"""The data checks and warnings of `crucible curve`, on valid and on defective runs."""

import json
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest

from crucible import api


def generate_text(rng, word_count):
    return " ".join("".join(rng.choices("abcdefgh", k=6)) for _ in range(word_count))


def build_run(seed=0, success_rate=0.5, problem_count=40, pool_size=4):
    """Return a valid run whose long responses repeat their question."""
    rng = Random(seed)
    rows = []
    for problem in range(problem_count):
        question, gold = generate_text(Random(problem), 8), 1001 + 37 * problem + problem**2
        for _ in range(pool_size):
            answer = gold if rng.random() < success_rate else rng.randrange(900)
            steps = [question, generate_text(rng, 35), generate_text(rng, 35), f"The answer is {answer}."]
            response = "\n".join(steps)
            rows.append((f"p{problem}", seed, question, gold, response, rng.random(), rng.randrange(50, 99)))
    return pd.DataFrame(rows, columns=["problem", "seed", "question", "gold", "response", "score", "tokens"])


def shuffle_column(column):
    return column.sample(frac=1, random_state=0).to_numpy()


@pytest.mark.parametrize("success_rate", [0, 0.05, 0.5, 1])
def test_valid_run_has_no_warning_at_any_accuracy(success_rate):
    assert api.curve(pd.concat([build_run(0, success_rate), build_run(1, success_rate)])).remarks == []


def convert_to_beams(samples):
    prefixes = samples.groupby("problem")["response"].transform("first").str.split("\n").str[:2].str.join("\n")
    return samples.assign(response=prefixes + "\n" + samples["response"].str.split("\n").str[2:].str.join("\n"))


BASE_RUN = build_run().drop(columns="question")
DEFECTIVE_RUNS = {
    "another order": BASE_RUN.assign(response=np.roll(BASE_RUN["response"], 4)),
    "in a stretch of": pd.concat(
        [
            BASE_RUN,
            BASE_RUN.assign(seed=1, response=[*build_run(1)["response"][:80], *build_run(1)["response"][60:140]]),
        ]
    ),
    "have another problem's": build_run(success_rate=1)
    .drop(columns="question")
    .assign(gold=np.repeat(shuffle_column(BASE_RUN["gold"][::4]), 4)),
    "one sample over and over": pd.concat([BASE_RUN[::4].assign(response=BASE_RUN["response"].str[-200:])] * 3),
    "state no answer": BASE_RUN.assign(response="Paris"),
    "both right and wrong": BASE_RUN.drop(columns="response").assign(
        answer=BASE_RUN["gold"], correct=BASE_RUN["score"] > 0.5
    ),
    "unusual golds": BASE_RUN.assign(
        gold=BASE_RUN["gold"].astype(str) + "/7919", response=shuffle_column(BASE_RUN["response"].str[:-1] + "/7919.")
    ),
    "repeat another's": build_run(success_rate=0).assign(
        response=shuffle_column(build_run(success_rate=0)["response"])
    ),
    "word for word": pd.concat([BASE_RUN, BASE_RUN[:20]]),
    "2 or more times": pd.concat([BASE_RUN.assign(response=BASE_RUN["response"].str[-20:])] * 2),
    "share their first steps": convert_to_beams(BASE_RUN),
}


@pytest.mark.parametrize("evidence", DEFECTIVE_RUNS)
def test_defective_run_is_rejected_unless_the_check_is_overridden(crucible, evidence):
    DEFECTIVE_RUNS[evidence].to_json("s.jsonl", orient="records", lines=True)
    result = crucible("curve", "s.jsonl", "--json")
    assert (result.code, result.out) == (2, "") and evidence in result.err
    check = result.err.split("--despite ")[1].split()[0]
    assert evidence in json.loads(crucible("curve", "s.jsonl", "--json", "--despite", check).out)[0]["remarks"][0]


def test_copied_seed_counts_once():
    valid_run = pd.concat([build_run(0), build_run(1)])
    curve = api.curve(pd.concat([valid_run, build_run(1).assign(seed=2)[::-1]]))
    assert curve.remarks == ["seed 2 is a copy of seed 1 on 40 problems, and counts once."]
    pd.testing.assert_frame_equal(curve.points, api.curve(valid_run).points)


def test_files_are_separate_runs_unless_joined(crucible):
    for seed in (0, 1):
        build_run(seed).drop(columns="seed").to_csv(f"{seed}.csv")
    separate, joined = (
        json.loads(crucible("curve", "0.csv", "1.csv", "--json", *options).out) for options in ([], ["--join"])
    )
    assert {row["runs"] for row in separate} == {40} and {(row["runs"], row["pool"]) for row in joined} == {(80, 4)}


@pytest.mark.parametrize(("column", "message"), [("score", "has scores"), ("correct", "has labels")])
def test_joined_files_must_agree_on_scores_and_labels(column, message):
    samples = build_run(success_rate=1).assign(correct=True)
    with pytest.raises(api.CrucibleError, match=f"Only one of .* {message}"):
        api.curve(samples, samples.drop(columns=column), join=True)


def test_missing_token_counts_are_imputed_with_the_pool_mean():
    samples = pd.DataFrame(
        {"problem": [1] * 3 + [2] * 3, "answer": 1, "gold": 1, "tokens": [10, 0, 30, 100, None, 100]}
    )
    curve = api.curve(samples)
    assert curve.points.query("strategy == 'majority'")["policy_tokens"].tolist() == pytest.approx([60, 120, 180])
    assert "missing or zero for 2 samples" in curve.remarks[-1]


def test_constant_scores_give_a_warning():
    assert "scores are constant in 40 of 40 pools" in api.curve(build_run().assign(score=0.50003)).remarks[0]


def test_disputed_labels_are_used_and_listed(crucible):
    build_run(success_rate=1).assign(correct=[False] * 12 + [True] * 148).to_csv("s.csv")
    result = crucible("curve", "s.csv", "--json", "--out", "out")
    assert "disputes 12 stored labels" in result.err and json.loads(result.out)[0]["accuracy"] == 148 / 160
    assert pd.read_csv("out/disputes.csv")["problem"].tolist() == ["p0"] * 4 + ["p1"] * 4 + ["p2"] * 4


def test_beam_search_log_reports_only_its_prediction(crucible):
    pools = convert_to_beams(build_run()).groupby(["question", "gold"])["response"].agg(list)
    rows = [
        {"problem": question, "answer": gold, "completions": texts, "completion_tokens": [0] * 4}
        | {"pred": f"The answer is {gold + (number % 4 > 0)}."}
        for number, ((question, gold), texts) in enumerate(pools.items())
    ]
    Path("s.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (row,) = json.loads(crucible("curve", "s.jsonl", "--json", "--out", "out").out)
    assert [row[name] for name in ("strategy", "n", "accuracy", "policy_tokens")] == ["beam", 4, 0.25, None]
    assert "No strategy has a known cost" in crucible("plan", "s.jsonl").err


def test_labelled_responses_without_an_extracted_answer_vote_by_text():
    samples = pd.DataFrame({"problem": 1, "response": ["Paris", "paris ", "Lyon"], "correct": [True, True, False]})
    points = api.curve(samples).points.query("strategy == 'majority'")
    assert points["accuracy"].tolist() == pytest.approx([2 / 3, 2 / 3, 1])


def test_partial_copy_with_rounded_scores_counts_once():
    partial_copy = build_run(1).assign(seed=2).round(2).groupby("problem").head(3)[:90]
    assert (
        "copy of seed 1 on 30 problems" in api.curve(pd.concat([build_run(0), build_run(1), partial_copy])).remarks[0]
    )
