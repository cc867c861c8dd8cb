"""`crucible record` and `crucible curve` on a study, through the real engine and a tiny model."""

import hashlib
import json
from pathlib import Path

import pytest
import tiny_models
from scripted import build_toy_settings

from crucible.core import CrucibleError, Problem
from crucible.datasets import benchmarks, select_problems
from crucible.datasets.parsers import MATH_FORMAT, parse_svamp
from crucible.settings import ProblemSettings

SVAMP_JSON = json.dumps(
    [
        {
            "ID": f"c{n}",
            "Body": f"If Ann has {n}",
            "Question": "How many?",
            "Equation": "( 1.0 + 2.0 )",
            "Answer": 1.0 * n,
        }
        for n in range(10)
    ]
)


@pytest.fixture
def write_params(crucible, tmp_path, monkeypatch):
    """Set up a project, and return a function that rewrites its params.yaml with overrides."""
    Path("toy.json").write_text(SVAMP_JSON)
    toy = benchmarks.PinnedFile("toy.json", "", hashlib.sha256(SVAMP_JSON.encode()).hexdigest(), parse_svamp)
    monkeypatch.setitem(benchmarks.BENCHMARKS, "toy", toy)
    monkeypatch.setenv("CRUCIBLE_DATA", str(tmp_path))
    model = tiny_models.build_model("llama", Path("tiny")).model_dump()
    judge = {"model": "small", "user": "{question} {solution}?", "yes": "Y", "no": "N"}

    def write_file(**overrides):
        verifiers = {"judge": judge, "self": judge | {"system": "Check."}}
        settings = build_toy_settings(models={"small": model}, studies__toy__verifiers=verifiers, **overrides)
        Path("params.yaml").write_text(json.dumps(settings, indent=1))

    write_file()
    return write_file


def test_dry_run_and_record_then_replay_without_model_or_data(crucible, write_params):
    (usage,) = json.loads(crucible("record", "toy", "--dry-run", "--json").out)["lacking"]
    assert (usage["calls"], usage["tokens_generated"]) == (128, 64 * 50) and usage["flops"] > 0
    assert not Path("cassettes").exists()
    assert json.loads(crucible("record", "toy", "--minutes", "0", "--json").out)["calls"] == 0
    assert "no recorded run" in crucible("curve", "toy").err
    recorded = crucible("record", "toy")
    assert "40 of 40 runs" in recorded.out and "128 of 128 calls" in recorded.err and "left" in recorded.err
    assert "0 verdicts" in crucible("curve", "toy", "--regrade").err
    assert "0 verdicts" in crucible("record", "toy", "--regrade").err
    Path("toy.json").unlink()
    Path("tiny").rename("gone")
    assert "every model call is recorded" in crucible("record", "toy", "--dry-run").out
    result = crucible("curve", "toy", "--json")
    assert "majority@8 has 8 of 8 runs" in result.err
    rows = {(row["strategy"], row["verifier"], row["n"]): row for row in json.loads(result.out)}
    assert rows["weighted", "judge", 4]["flops"] > rows["majority", None, 4]["flops"] > 0
    assert rows["weighted", "judge", 4]["policy"] == "tiny"


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"studies__toy__policy__separator": "\\n\\n"}, "backslash"),
        ({"studies__toy__policy__temprature": 1}, "policy.temprature"),
        ({"studies__toy__policy__user": "Solve it."}, "{question} exactly once"),
        ({"studies__toy__policy__system": "Solve {question}"}, "belong in user"),
        ({"studies__toy__policy__model": "other"}, "not in models"),
        ({"models__small__revision": "main"}, "a branch can move"),
        ({"studies__toy__seeds": [1, 1]}, "twice"),
        ({"studies__toy__arms": [{"strategy": "vote", "n": 2}]}, "no strategy 'vote'"),
        ({"studies__toy__arms": [{"strategy": "weighted", "n": 2}]}, "needs a verifier"),
        ({"studies__toy__problems__count": 9}, "has 8 problems"),
    ],
)
def test_invalid_settings_exit_2_before_anything_is_written(crucible, write_params, overrides, expected_message):
    write_params(**overrides)
    result = crucible("record", "toy")
    assert result.code == 2 and expected_message in result.err
    assert not Path("cassettes").exists()


def test_unknown_study_and_modified_benchmark_are_reported(crucible, write_params):
    assert "Choose from: toy" in crucible("record", "other").err
    assert "Its studies are: toy" in crucible("curve", "other").err
    Path("toy.json").write_text(SVAMP_JSON.replace("Ann", "Bea"))
    assert "not the pinned toy file" in crucible("record", "toy").err


def test_svamp_parser_joins_an_unfinished_body_to_the_question():
    assert parse_svamp(SVAMP_JSON.encode())[3] == Problem(
        "c3",
        "If Ann has 3, how many?",
        "3",
        worked_solution="( 1 + 2 ) = 3, so the answer is 3.",
        answer_format=MATH_FORMAT,
    )


def test_development_split_is_disjoint_and_a_larger_count_extends_the_selection():
    problems = [Problem(str(number), "", "") for number in range(1000)]
    study = select_problems(problems, ProblemSettings(benchmark="any", count=900))
    development = select_problems(problems, ProblemSettings(benchmark="any", count=100, split="development"))
    assert not set(study) & set(development)
    assert select_problems(problems[::-1], ProblemSettings(benchmark="any", count=150)) == study[:150] != problems[:150]
    with pytest.raises(CrucibleError, match="900"):
        select_problems(problems, ProblemSettings(benchmark="any", count=901))
