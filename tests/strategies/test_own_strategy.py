"""The strategy in docs/strategies.md, run as a notebook cell."""

import json
import re
from pathlib import Path

import pytest
from scripted import TOY_PROBLEMS, ScriptedEngines, build_toy_settings, patch_engines, record_plan

from crucible import experiment
from crucible.core import CrucibleError
from crucible.runtime.plan import Plan
from crucible.settings import load_params
from crucible.strategies import STRATEGIES
from crucible.studies.study import ReplayedStudy

CELL = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/strategies.md").read_text(), re.DOTALL)[1]


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """A project whose `svamp` is scripted and recorded, seen from its notebooks directory."""
    project = build_toy_settings(studies__toy__problems__count=12)
    project["studies"]["svamp"] = project["studies"].pop("toy")
    (tmp_path / "params.yaml").write_text(json.dumps(project))
    record_plan(Plan("svamp", load_params(tmp_path / "params.yaml"), tmp_path / "cassettes"))
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    scripted = ScriptedEngines()
    monkeypatch.setattr("crucible.datasets.load_benchmark", lambda name: TOY_PROBLEMS)
    monkeypatch.setattr("crucible.datasets.select_problems", lambda problems, settings: problems)
    patch_engines(monkeypatch, scripted)
    return scripted


def test_the_documented_cell_is_batched_recorded_charged_and_given_intervals(engines, tmp_path):
    cell = {}
    exec(CELL, cell)
    measurement, request_count = cell["measurement"], len(engines.served_requests)
    own_curve = measurement.curve[measurement.curve["strategy"] == "runoff"]
    assert len(CELL.splitlines()) <= 22
    assert len({request.problem for request in engines.served_requests[:8]}) > 1
    assert own_curve["n"].tolist() == [4, 8, 16] and (own_curve["verifier_flops"] > 0).all()
    assert ((own_curve["low"] < own_curve["accuracy"]) & (own_curve["accuracy"] < own_curve["high"])).all()
    assert set(measurement.differences["strategy"]) == {"runoff"} and "majority" in set(measurement.curve["strategy"])
    exec(CELL, cell)
    assert len(engines.served_requests) == request_count and cell["measurement"].curve.equals(measurement.curve)
    assert ReplayedStudy.open(Plan("svamp", load_params(tmp_path / "params.yaml"), tmp_path / "cassettes")).is_complete


async def return_nothing(tools, n):
    await tools.sample(n)


@pytest.mark.parametrize(
    ("strategy", "options", "message"),
    [
        (STRATEGIES["beam"].function, {}, "under a name other than"),
        (return_nothing, {"verifier": "nobody"}, "does not have"),
        (return_nothing, {"problems": 0}, "problems"),
        (return_nothing, {}, "must return a Choice"),
    ],
)
def test_an_error_in_the_cell_is_named(engines, strategy, options, message):
    with pytest.raises(CrucibleError, match=message):
        experiment.measure(strategy, "svamp", [2], **options)
