"""Proof problems, their judge, and the measurement that it must pass."""

import csv
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conversations import PROBLEM, ScriptedChatModel, build_harness_plan, record_and_replay, render_messages
from scripted import ScriptedEngines, record_plan

from crucible.analysis.judges import estimate_agreement
from crucible.cassettes.cassette import Cassette
from crucible.core import CrucibleError, Problem, ProofSpec
from crucible.datasets import benchmarks, load_all_problems
from crucible.datasets.problem_files import load_problem_file
from crucible.runtime.estimate import estimate_without_data
from crucible.runtime.plan import Plan
from crucible.settings import Analysis, Claim, Params, ProblemSettings, load_params
from crucible.strategies.harnesses.trajectory import get_trajectory
from crucible.studies.judges import find_judge_warning, measure_judge_agreement
from crucible.studies.study import ReplayedStudy
from support.claims import evaluate_claims

PROOF = Problem("p", "Prove it.", "By descent.", proof_spec=ProofSpec("One mark for the idea."), grader="proof")
JUDGE = {"model": "large", "max_tokens": 9}
TOO_LONG = {"text": "", "finish_reason": "full", "tokens": 0}
RATED = [
    replace(PROOF, id=f"r{index}", proof_spec=ProofSpec("Marks.", f"Proof {index}, rated {rating}", rating))
    for index, rating in enumerate([7] * 15 + [6, 2, 0, 0, 0, 1])
]
ROWS = [
    {
        "problem_id": name,
        "problem": f"Prove {name}.",
        "reference_solution": "So.\nDone.",
        "marking_scheme": "All or none.",
    }
    | {"model_solution": f"Try {index}", "expert_rating": index}
    for index, name in enumerate("aab")
]
LOADED_PROBLEMS = [
    Problem(name, f"Prove {name}.", "So.\nDone.", proof_spec=ProofSpec("All or none."), grader="proof") for name in "ab"
]


@pytest.mark.parametrize(
    ("mark", "accuracy", "score"), [("7", 1, 7), ("6", 0, 6), ("0", 0, 0), (TOO_LONG, 0, None), ("7!", 0, None)]
)
def test_only_full_marks_succeed_and_the_judge_is_not_charged(tmp_path, mark, accuracy, score):
    result = record_and_replay(tmp_path, "direct", ScriptedChatModel(mark=[mark]), [PROOF], proof_judge=JUDGE)
    assert (result.accuracy, result.compute.total.calls) == (accuracy, 1)
    assert list(ReplayedStudy.open(build_harness_plan(tmp_path, "direct", proof_judge=JUDGE)).cells["score"]) == [score]


def test_the_judge_sees_the_same_whatever_the_arm_and_no_reasoning(tmp_path):
    prompts = set()
    for arm in ("direct", "gvr_reference", "cch_plan_work_review", "value_tool"):
        record_and_replay(
            tmp_path / arm,
            arm,
            script := ScriptedChatModel(answer=[{"text": "QED", "reasoning": "Hm"}]),
            [PROOF],
            proof_judge=JUDGE,
        )
        prompts |= {(job.request.model, render_messages(*job.messages)) for kind, job in script.jobs if kind == "mark"}
    ((model, text),) = prompts
    assert model == "large" and "Hm" not in text
    assert all(part in text for part in ("Prove it.", "By descent.", "One mark for the idea.", "QED"))


def test_an_unjudged_attempt_is_not_marked_wrong(tmp_path):
    script = ScriptedChatModel(mark=[TOO_LONG] * 8)
    result = record_and_replay(tmp_path, "attempt_solutions_gvr_legacy_no_gold", script, [PROOF], proof_judge=JUDGE)
    assert (
        get_trajectory(result.choice).attempt_verdicts == (None,) * 8 and "wrong" not in script.get_prompts("ruling")[0]
    )


@pytest.mark.parametrize(
    ("arm", "problem", "judge", "message"),
    [
        ("direct", PROOF, None, "needs a proof_judge"),
        ("direct", PROBLEM, JUDGE, "takes no proof_judge"),
        ("majority", PROOF, JUDGE, "On proofs, use a harness"),
        ("rate_proof", PROBLEM, None, "go together"),
        ("direct", RATED[0], JUDGE, "go together"),
    ],
)
def test_a_study_that_does_not_fit_its_problems_is_rejected_before_any_call(tmp_path, arm, problem, judge, message):
    with pytest.raises(CrucibleError, match=message):
        record_and_replay(tmp_path, arm, script := ScriptedChatModel(), [problem], proof_judge=judge)
    assert not script.jobs


def record_with_measured_judge(directory, mark, **policy):
    settings = build_harness_plan(directory, "direct", "gvr", proof_judge=JUDGE).params.model_dump(exclude_unset=True)
    settings["studies"]["rated"] = {
        "problems": {"benchmark": "toy", "split": "all", "count": len(RATED)},
        "seeds": [0],
        "policy": JUDGE | {"user": "{question}", "temperature": 0} | policy,
        "arms": [{"strategy": "rate_proof", "n": 9}],
    }
    proofs, rated = (Plan(name, Params.model_validate(settings), directory) for name in ("toy", "rated"))
    record_plan(proofs, ScriptedEngines(reply=ScriptedChatModel()), [PROOF])
    assert find_judge_warning(ReplayedStudy.open(proofs)) == "its judge has not been measured"
    record_plan(rated, ScriptedEngines(reply=ScriptedChatModel(mark=[mark] * len(RATED))), RATED)
    return ReplayedStudy.open(proofs), measure_judge_agreement(ReplayedStudy.open(rated))


def test_a_dry_run_expects_a_complete_proof_in_each_of_the_judges_prompts(tmp_path):
    plan = Plan("proof-judge", load_params(Path(__file__).parents[2] / "params.yaml"), tmp_path)
    estimate = estimate_without_data(plan, Cassette(plan.directory))
    (usage,) = estimate.missing_usage.values()
    assert (usage.calls, usage.prompt_tokens) == (60, 60 * 5_000)
    assert "5,000 tokens" in estimate.basis


def mark_correctly(job):
    rating = re.search(r"rated (.)", render_messages(*job.messages))[1]
    return TOO_LONG if rating == "1" else rating


def test_a_judge_that_passes_everything_is_at_chance_and_feeds_no_claim(tmp_path):
    study, agreement = record_with_measured_judge(tmp_path, "7")
    assert (
        agreement.passed_count,
        agreement.failed_count,
        agreement.balanced_accuracy.value,
        agreement.beats_chance,
    ) == (
        15,
        0,
        0.5,
        False,
    )
    claim = Claim(
        statement="Up.",
        **{
            side: {"study": "toy", "strategy": arm, "n": 10_000}
            for side, arm in (("treatment", "gvr"), ("baseline", "direct"))
        },
    )
    (row,) = evaluate_claims(
        {"up": claim}, {"toy": study.runs}, ["toy"], Analysis(), {"toy": find_judge_warning(study)}
    ).itertuples()
    assert (row.verdict, row.reason, row.problems) == ("open", "its judge cannot be told from chance", 0)


def test_a_good_judge_is_trusted_only_under_the_settings_that_were_measured(tmp_path):
    study, agreement = record_with_measured_judge(tmp_path / "same", mark_correctly)
    assert (agreement[:5], agreement.balanced_accuracy.value, find_judge_warning(study)) == ((15, 15, 5, 5, 1), 1, None)
    assert find_judge_warning(record_with_measured_judge(tmp_path / "other", mark_correctly, temperature=0.5)[0])


@pytest.mark.parametrize("passes", [0.1, 0.5, 0.9])
def test_a_judge_that_guesses_is_rarely_trusted(passes):
    rng, deserved = np.random.default_rng(0), [1] * 45 + [0] * 15
    trials = (pd.DataFrame({"deserved": deserved, "passed": (rng.random(60) < passes) * 1.0}) for _ in range(400))
    assert np.mean([estimate_agreement(trial, 0.95).beats_chance for trial in trials]) < 0.055


def test_proofbench_loads_from_a_file_or_the_hub_with_each_problem_once(tmp_path, monkeypatch):
    pd.DataFrame(ROWS).to_parquet(path := tmp_path / "train.parquet")
    pd.DataFrame(ROWS).to_csv(tmp_path / "train.csv", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    downloads = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *a, **k: downloads.append((a, k)) or str(path))
    assert (
        load_problem_file(path)
        == load_problem_file(tmp_path / "train.csv")
        == benchmarks.load_benchmark("proofbench")
        == LOADED_PROBLEMS
    )
    assert downloads == [(("wenjiema02/ProofBench", "data/train-00000-of-00001.parquet"), {"repo_type": "dataset"})]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problem": "Other."}, "line 4: it has the same id as"),
        ({"reference_solution": ""}, "reference_solution is empty"),
    ],
)
def test_a_bad_file_of_proofs_names_the_error(tmp_path, change, message):
    with (tmp_path / "p.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [ROWS[0].keys(), ROWS[0].values(), (ROWS[1] | change | {"marking_scheme": "All or none."}).values()]
        )
    with pytest.raises(CrucibleError, match=message.replace("line 4", r"line \d")):
        load_problem_file(tmp_path / "p.csv")


def test_benchmarks_share_a_study_only_if_they_are_graded_alike(monkeypatch):
    monkeypatch.setattr(
        "crucible.datasets.load_benchmark", {"a": LOADED_PROBLEMS, "b": LOADED_PROBLEMS[:1], "c": [PROBLEM]}.get
    )
    assert [problem.id for problem in load_all_problems(ProblemSettings(benchmark=["a", "b"]))] == ["a/a", "a/b", "b/a"]
    with pytest.raises(CrucibleError, match="graded in different ways"):
        load_all_problems(ProblemSettings(benchmark=["a", "c"]))


@pytest.mark.skipif("CRUCIBLE_DATA" not in os.environ, reason="It needs the benchmark files.")
def test_imo_proofbench_is_the_same_by_name_and_as_a_file():
    problems = benchmarks.load_benchmark("imo_proof")
    assert len(problems) == 60 and all(problem.gold and problem.proof_spec.guidelines for problem in problems)
    assert problems == load_problem_file(Path(os.environ["CRUCIBLE_DATA"], "imo_proofbench_v2.csv"))
