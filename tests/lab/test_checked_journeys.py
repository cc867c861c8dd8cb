"""The checked journeys: their mathematics, their input data, and the recorded executions behind the static page."""

import csv
import json
import runpy
import shutil
from contextlib import nullcontext
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from crucible.core import CrucibleError, compute_digest
from crucible.lab import executions, page
from crucible.lab.checked import JOURNEY_NAMES, CheckedProvider, samples
from crucible.lab.evidence import evaluate_execution, evaluate_journey
from crucible.lab.journey import CONFIDENCES
from crucible.lab.session import execute_experiment
from crucible.sandbox.scripts import DEFAULT_SANDBOX

ROOT = samples.REPOSITORY_ROOT
EXECUTIONS_PATH = ROOT / executions.EXECUTIONS_DIRECTORY


@pytest.fixture(scope="module")
def attention():
    return runpy.run_path(str(ROOT / "crucible/lab/checked/attention_experiment.py"))


def compute_min_single_head_error(task):
    """Solve a linear program over the values at each attention weight, independently of the proved bound."""
    errors = []
    for p in np.linspace(0, 1, 21):
        mixtures = np.kron([[1, 0], [0, 1], [p, 1 - p]], np.eye(2))
        targets, slack = np.ravel(list(task.values())), -np.ones((6, 1))
        rows = np.block([[mixtures, slack], [-mixtures, slack]])
        errors.append(linprog([0, 0, 0, 0, 1], rows, np.r_[targets, -targets], bounds=(None, None)).fun)
    return min(errors)


def test_routing_bound_is_optimal_and_bounds_random_tasks(attention):
    floor, routing, control = (attention[name] for name in ("routing_floor", "ROUTING", "CONTROL"))
    assert (floor(routing), floor(control)) == (0.25, 0)
    assert [compute_min_single_head_error(routing), compute_min_single_head_error(control)] == pytest.approx([0.25, 0])
    rng = np.random.default_rng(0)
    tasks = [dict(zip(routing, rng.integers(-3, 4, (3, 2)).tolist(), strict=True)) for _ in range(15)]
    assert all(floor(task) <= compute_min_single_head_error(task) + 1e-9 for task in tasks) and any(map(floor, tasks))


def test_lookup_error_is_worst_case_and_optimizer_does_not_beat_its_bound(attention):
    assert (attention["lookup_floor"](3), attention["lookup_floor"](2)) == (0.5, 0)
    for weights in np.random.default_rng(0).normal(size=(200, 2, 10)) * 2:
        errors = []
        for query, nonzero_token in product(range(3), repeat=2):
            layer = -np.eye(2) * (query == nonzero_token)
            for head in weights:
                powers = np.exp(head[query] * head[3:6])
                layer += powers[nonzero_token] / powers.sum() * np.outer(head[8:10], head[6:8])
            errors.append(np.linalg.norm(layer, 2))
        actual = attention["lookup"]([attention["narrow"](list(head)) for head in weights])
        assert actual == pytest.approx(max(errors))

    def compute_error(weights):
        return attention["lookup"]([attention["narrow"](list(head)) for head in weights.reshape(2, 10)])

    starts = np.random.default_rng(1).normal(size=(4, 20))
    assert 0.5 - 1e-9 <= min(minimize(compute_error, start, method="SLSQP").fun for start in starts) < 0.55


@pytest.mark.parametrize("name", JOURNEY_NAMES)
def test_new_execution_matches_recorded_execution(name):
    provider = CheckedProvider(name)
    recorded = executions.load_verified_executions(provider, EXECUTIONS_PATH)
    session = executions.advance_to_live_lab(provider, 0)
    session.run_experiment(DEFAULT_SANDBOX)
    evidence = evaluate_journey(session.journey)
    assert compute_digest(provider.load_inputs()) == recorded.given
    assert evidence.error is None
    assert evidence.values == pytest.approx(json.loads(recorded.by_position[0].output), abs=1e-3)


def test_verifier_output_matches_paper_claims():
    recorded = executions.load_verified_executions(CheckedProvider("verifier"), EXECUTIONS_PATH)
    output = json.loads(recorded.by_position[0].output)
    with (ROOT / "paper/results/claims.csv").open() as file:
        claims = {row["claim"]: row["difference"] for row in csv.DictReader(file)}
    expected = [100 * float(claims[name]) for name in ("judge_same_samples", "judge_matched_compute")]
    assert [output["same_gain"], output["matched_gain"]] == pytest.approx(expected, abs=0.006)


def test_bug_in_verifier_experiment_violates_invariant():
    provider = CheckedProvider("verifier")
    journey = executions.advance_to_live_lab(provider, 0).journey
    unweighted = journey.experiment.code.replace("score if weighted else 1", "1")
    journey = journey.replace_fields(experiment=journey.experiment.model_copy(update={"code": unweighted}))
    execution = execute_experiment(journey, provider, DEFAULT_SANDBOX)
    assert "same_gain == paper_same_gain" in evaluate_execution(journey.experiment, execution).error


@pytest.mark.parametrize(("name", "supported_index"), [("attention", 3), ("verifier", 1)])
def test_prior_and_transfer_depend_on_position_and_evidence_decides_posterior(name, supported_index):
    provider, prior_weights, tasks = CheckedProvider(name), set(), set()
    recorded = executions.load_verified_executions(provider, EXECUTIONS_PATH)
    for (position, execution), confidence in product(enumerate(recorded.by_position), CONFIDENCES):
        session = executions.advance_to_live_lab(provider, position, confidence)
        session.store_execution(execution)
        session.advance_stage()
        prior = [hypothesis.weight for hypothesis in session.journey.hypotheses]
        posterior = [change.weight for change in session.journey.update.changes]
        assert (np.argmax(prior), np.argmax(posterior)) == (position, supported_index)
        assert sum(posterior) == pytest.approx(1, abs=1e-3)
        assert session.journey.update.distinction
        prior_weights.add(tuple(prior))
        tasks.add(session.journey.transfer.setting)
    assert (len(prior_weights), len(tasks)) == (16, 4)


def test_page_matches_committed_file_and_needs_no_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    page.build_page(EXECUTIONS_PATH, tmp_path / "lab.html")
    assert (tmp_path / "lab.html").read_bytes() == (ROOT / page.PAGE_PATH).read_bytes()


def test_page_build_rejects_invalid_execution_and_changed_code(tmp_path, monkeypatch):
    directory = shutil.copytree(EXECUTIONS_PATH, tmp_path / "runs")
    (directory / "attention.json").write_text(
        (EXECUTIONS_PATH / "attention.json").read_text().replace("0.25,", "0.3,", 1)
    )
    with pytest.raises(CrucibleError, match="An invariant broke"):
        page.build_page(directory, tmp_path / "lab.html")
    experiment = CheckedProvider("attention").experiment
    monkeypatch.setattr(CheckedProvider, "experiment", experiment.model_copy(update={"code": experiment.code + "\n"}))
    with pytest.raises(CrucibleError, match="code changed"):
        page.build_page(EXECUTIONS_PATH, tmp_path / "lab.html")
    assert not (tmp_path / "lab.html").exists()


@pytest.mark.parametrize(
    ("file_pattern", "replacement", "expected_error"),
    [
        ("cassettes/svamp/calls-*", b"", "damaged or was edited"),
        ("params.yaml", b"seeds: [0, 1]", "cassette or its study changed"),
        ("cassettes/svamp/manifest.json", b"", None),
    ],
)
def test_executions_are_stale_only_if_samples_change(tmp_path, file_pattern, replacement, expected_error):
    with pytest.raises(CrucibleError, match="only a clone"):
        executions.load_verified_executions(CheckedProvider("verifier"), EXECUTIONS_PATH, tmp_path)
    shutil.copytree(ROOT / "cassettes/svamp", tmp_path / "cassettes/svamp")
    shutil.copy(ROOT / "params.yaml", tmp_path)
    recorded = executions.load_verified_executions(CheckedProvider("verifier"), EXECUTIONS_PATH, tmp_path)
    path = next(tmp_path.glob(file_pattern))
    path.write_bytes(path.read_bytes().replace(b"seeds: [0, 1, 2]", replacement, 1) + b"\n")
    with pytest.raises(CrucibleError, match=expected_error) if expected_error else nullcontext():
        assert executions.load_verified_executions(CheckedProvider("verifier"), EXECUTIONS_PATH, tmp_path) == recorded
