"""The tables, cells and commands that report harness runs."""

import gzip
import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from conversations import PROBLEM, RIGHT, WRONG, ScriptedChatModel, build_harness_plan
from scripted import TOY_PROBLEMS, ScriptedEngines, build_scripted_reply, patch_engines, record_plan
from typer.testing import CliRunner

from crucible import api
from crucible.analysis import harnesses
from crucible.cli import app
from crucible.core import CrucibleError
from crucible.importers.experiment_index import ExperimentIndex
from crucible.runtime.estimate import estimate_without_data
from crucible.runtime.plan import Plan
from crucible.settings import Analysis, load_params
from crucible.strategies.harnesses import HARNESSES
from crucible.strategies.harnesses.trajectory import get_trajectory
from crucible.studies.study import ReplayedStudy

ROOT = Path(__file__).parents[2]
ARMS = ["direct", "gvr", "gvr_reference", "value_tool", "attempt_solutions_gvr_legacy_gold"]


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def build_random_reply(job):
    if not job.messages:
        return build_scripted_reply(job)
    options, seed = job.request.options, job.request.seed
    text = options[seed % len(options)] if options else f"The answer is {int(job.question.split()[2]) + 1 + seed % 2}."
    return ScriptedChatModel(**dict.fromkeys(["answer", "attempt", "ruling", "wish", "chance"], [text]))(job)


@pytest.fixture
def study(tmp_path, monkeypatch):
    arms, problems = [*ARMS, {"strategy": "majority", "n": 32}], {"benchmark": "toy", "count": 10}
    plan = build_harness_plan(tmp_path / "cassettes", *arms, seeds=[1, 0], problems=problems)
    record_plan(plan, ScriptedEngines(reply=build_random_reply), TOY_PROBLEMS)
    (tmp_path / "params.yaml").write_text(
        json.dumps(plan.params.model_dump(exclude_unset=True) | {"analysis": {"resamples": 200}})
    )
    monkeypatch.chdir(tmp_path)
    return ReplayedStudy.open(plan)


def test_arms_command_lists_ids_and_marks_privileged_arms():
    arms, text = json.loads(run_command("arms", "--json")), run_command("arms")
    assert [arm["id"] for arm in arms] == list(HARNESSES)
    assert sum(arm["privileged"] for arm in arms) == 26
    assert re.search(r"^ *gvr_reference +privileged", text, re.M)
    assert not re.search(r" gvr +priv", text)


def test_review_rates_count_every_candidate(tmp_path):
    plan = build_harness_plan(tmp_path, "gvr")
    script = ScriptedChatModel(answer=[RIGHT, WRONG, f"So. {RIGHT}"], ruling=["No", "Almost", "Yes"])
    record_plan(plan, ScriptedEngines(reply=script), [PROBLEM])
    rates = harnesses.estimate_review_rates(ReplayedStudy.open(plan).reviews, Analysis()).set_index("measure")
    expected = {"accepts_right": [1, 2], "accepts_wrong": [0, 1], "fixes": [1, 1], "breaks": [1, 1]}
    assert {name: [row["hits"], row["cases"]] for name, row in rates.iterrows()} == expected


@pytest.mark.parametrize(
    ("arm", "replies", "flags"),
    [
        ("direct", {"answer": [RIGHT]}, ["first_right"]),
        ("direct", {"answer": [{"text": "It is", "tokens": 10**6}]}, ["cut_off"]),
        (
            "value_tool",
            {"answer": [WRONG, f"Query_success_probability: high. {RIGHT}"], "wish": ["Yes"]},
            ["names_tool"],
        ),
        ("cch_plan_work_review", {"plan": ["Add them: 6 + 1 = 8."], "answer": [WRONG]}, ["plan_has_sum"]),
        ("cch_plan_work_review", {"plan": ["Add 6 and 1."], "answer": ["6 + 1 = 7"]}, ["first_right"]),
    ],
)
def test_protocol_flags_are_set(tmp_path, arm, replies, flags):
    record_plan(
        plan := build_harness_plan(tmp_path, arm), ScriptedEngines(reply=ScriptedChatModel(**replies)), [PROBLEM]
    )
    row = ReplayedStudy.open(plan).protocol_flags.select_dtypes(bool).iloc[0]
    assert list(row[row].index) == flags


def test_curve_reports_gains_statuses_and_review_rates(study):
    text = run_command("curve", "toy", "--out", "out")
    assert all(title in text for title in ("Over direct", "Over voting", "Breaks right", "gvr_reference (privileged)"))
    assert all(Path("out", name).exists() for name in ("harnesses.svg", "gains.csv", "statuses.csv", "behaviour.csv"))
    rows = {row["strategy"]: row for row in json.loads(run_command("curve", "toy", "--json"))}
    over_direct = next(gain for gain in rows["gvr"]["gains"] if gain["baseline"] == "direct")
    assert over_direct["difference"] == pytest.approx(rows["gvr"]["accuracy"] - rows["direct"]["accuracy"], abs=1e-5)
    assert sum(rows["gvr"]["statuses"][0].values()) == 20
    assert "reference" not in str(api.plan("toy")) and "attempt" not in str(api.plan("toy"))


@pytest.mark.filterwarnings("error:Pydantic serializer warnings")
def test_cells_have_the_published_format_and_round_trip_accuracies(study):
    run_command("cells", "toy", "--out", "site")
    document = json.loads(gzip.decompress(Path("site/index/toy.json.gz").read_bytes()))
    problem, results = document["problems"][0], {result.id: result for result in study.outcomes}
    assert (list(document), set(problem)) == (["benchmark", "problems"], {"id", "preview", "bank", "cells"})
    assert list(problem["cells"]["toy"]) == ARMS
    assert len(problem["bank"]) == 8
    for seed, cell in enumerate(problem["cells"]["toy"]["gvr"]):
        result = results["gvr@10000", seed, problem["id"]]
        trajectory, usage = get_trajectory(result.choice), result.compute.total
        assert cell[:4] == [seed, 7 * result.accuracy, trajectory.status, trajectory.review_codes]
        assert cell[4:] == [usage.completion_tokens, usage.calls]
    original, imported = (api.curve(source).points.set_index("strategy").loc[ARMS] for source in ("toy", "site"))
    columns = ["accuracy", "low", "high", "privileged"]
    pd.testing.assert_frame_equal(original[columns], imported[columns])
    assert imported["flops"].isna().all()
    assert "Over direct" in run_command("curve", "site/index/experiments.json", "--out", "imported")


def test_writing_cells_keeps_other_experiments_and_unknown_fields(study):
    run_command("cells", "toy", "--out", "site")
    for name in ("experiments.json", "toy.json.gz"):
        path = Path("site/index", name)
        data = gzip.decompress(path.read_bytes()) if name.endswith("gz") else path.read_bytes()
        data = data.replace(b'"toy":', b'"old":').replace(
            b'"id": "toy",\n   "label": "toy, by', b'"id": "old", "note": 1, "label": "'
        )
        path.write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    run_command("cells", "toy", "--out", "site")
    (old, _, before), (new, _, after) = ExperimentIndex.read_file(Path("site/index/experiments.json")).iter_tables()
    assert (old.id, old.note, new.id) == ("old", 1, "toy") and before.equals(after)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b'"C"', b'"Z"', "cells.toy.direct.0.2"), (b"[1,", b"[0,", "two cells"), (b"}", b"", "could not be read")],
)
def test_corrupt_cells_raise_an_error_that_names_the_cause(study, old, new, message):
    run_command("cells", "toy", "--out", "site")
    path = Path("site/index/toy.json.gz")
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(old, new)))
    with pytest.raises(CrucibleError, match=message):
        api.curve("site")


@pytest.mark.skipif(
    "CRUCIBLE_PROOFS" not in os.environ, reason="CRUCIBLE_PROOFS must name the published manifest's directory."
)
def test_published_manifest_round_trips_and_matches_params(tmp_path):
    published = Path(os.environ["CRUCIBLE_PROOFS"], "experiments.json")
    (index := ExperimentIndex.read_file(published)).write_file(tmp_path / "experiments.json")
    assert (tmp_path / "experiments.json").read_bytes() == published.read_bytes()
    params = load_params(ROOT / "params.yaml")
    for experiment in index.manifest.experiments:
        study = params.studies[experiment.id]
        assert (params.models[study.policy.model].name, study.seeds) == (experiment.model, experiment.seeds)
        assert [arm.strategy for arm in study.arms] == [arm.id for arm in experiment.arms]


def test_export_prints_one_row_per_call_of_the_selected_arms(study):
    rows = list(map(json.loads, run_command("export", "toy", "--arm", "gvr@10000").splitlines()))
    results = [result for result in study.outcomes if result.arm.strategy == "gvr"]
    expected = [(trace.text, result.accuracy) for result in results for _, trace in result.dialogue]
    assert [(row["action"], row["outcome"]) for row in rows] == expected and rows[0]["state"] == "⟨question⟩"
    with pytest.raises(CrucibleError, match="'gvr'.*direct@10000"):
        run_command("export", "toy", "--arm", "gvr")


def test_full_size_study_is_estimated_without_models_or_data(tmp_path):
    study = ReplayedStudy.open(Plan("q27_base", load_params(ROOT / "params.yaml"), tmp_path))
    (usage,) = estimate_without_data(study.plan, study.cassette).missing_usage.values()
    assert usage.calls > 205 * 3 * 9 and usage.completion_tokens > 205 * 3 * 131072 and not usage.flops


def test_solve_prints_the_dialogue_of_a_harness_with_no_candidate(study, monkeypatch):
    patch_engines(monkeypatch, ScriptedEngines(reply=ScriptedChatModel(plan=[" "])))
    assert "protocol_error" in run_command("solve", PROBLEM.question, "--strategy", "cch_plan_work_review")
    solution = json.loads(run_command("solve", PROBLEM.question, "--strategy", "gvr", "--json"))
    assert (solution["answers"], solution["status"]) == (["7"], "accepted")
    assert [turn["role"] for turn in solution["dialogue"]] == ["solver", "verifier"]
