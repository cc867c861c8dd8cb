"""`init`, `record` and `solve`, with a user's problems and a scripted model."""

import json
from pathlib import Path

import pytest
from scripted import ScriptedEngines, patch_engines

from crucible import api
from crucible.recording.pinning import pin_revisions_in_file
from crucible.settings import load_params
from crucible.strategies import select_strategies

PROBLEMS_CSV = "id,question,answer\n" + "".join(f"p{n},What is {n} + 1?,{n + 1}\n" for n in range(4))


@pytest.fixture
def engines(monkeypatch):
    engines = ScriptedEngines()
    patch_engines(monkeypatch, engines)
    return engines


def test_modified_problems_file_is_detected_and_only_new_problems_are_recorded(crucible, engines):
    assert crucible("init", ".").code == 0
    extended_csv = PROBLEMS_CSV + "x,What is 9 + 1?,10\n"
    for content, problem_count, call_count in [(PROBLEMS_CSV, 4, 96), (extended_csv, 5, 24), (PROBLEMS_CSV, 4, 0)]:
        Path("problems.csv").write_text(content)
        assert ("has changed" if engines.served_requests else "no recorded run") in crucible("curve", "mine").err
        assert json.loads(crucible("record", "mine", "--json").out)["calls"] == call_count
        assert {row["problems"] for row in json.loads(crucible("curve", "mine", "--json").out)} == {problem_count}
    Path("problems.csv").unlink()
    assert crucible("curve", "mine").code == 0


def test_init_does_not_overwrite_files(crucible):
    Path("problems.csv").write_text("mine")
    result = crucible("init", ".")
    assert result.code == 2
    assert "problems.csv" in result.err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize("model", ["  model:\n    name: a  # mine\n", "  model: {name: a}\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_pinning_inserts_only_the_revision(crucible, engines, model, newline):
    crucible("init", ".")
    path = Path("params.yaml")
    original = f"models:\n{model}studies:{path.read_text().partition('studies:')[2]}".replace("\n", newline)
    path.write_bytes(original.encode())
    assert pin_revisions_in_file(path, "mine").models == load_params(path).models
    separator = ", " if "{" in model else f"{newline}    "
    assert path.read_bytes().decode() == original.replace("name: a", f'revision: "{"1" * 40}"{separator}name: a')


@pytest.mark.parametrize("strategy", sorted(select_strategies(is_harness=False, is_probe=False)))
def test_solve_runs_each_strategy_and_charges_every_call(crucible, engines, strategy):
    arguments = ("solve", "What is 1 + 1?", "--strategy", strategy, "-n", "8", "--gold", "2")
    result = json.loads(crucible(*arguments, "--json").out)
    assert sum(usage["calls"] for usage in result["bill"].values()) == len(engines.served_requests)
    assert len(result["evidence"]) == result["bill"]["policy"]["calls"]
    assert {row["answer"] for row in result["evidence"] if row["chosen"]} == set(result["answers"])
    assert f"Answer: {result['answers'][0]}" in crucible(*arguments).out
    assert not list(Path().iterdir())


def test_solve_returns_no_verdict_without_a_gold(crucible, engines):
    assert {row["correct"] for row in api.solve("What is 1 + 1?").evidence} == {None}
    assert "--gold" in crucible("solve", "What is 1 + 1?", "--strategy", "oracle").err
