"""Compare the machine-readable output of each command, and each harness's conversations, with stored snapshots.

After an intended change, or after recording more of a study in `STUDY_COMMANDS`, regenerate and review the diff:

    UPDATE_SNAPSHOTS=1 pytest tests/snapshots

`-k "not audit"` skips the one slow test, which builds a project with DVC.
"""

import csv
import gzip
import json
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from scripted import (
    TOY_PROBLEMS,
    ScriptedEngines,
    build_scripted_reply,
    build_toy_plan,
    build_toy_settings,
    patch_engines,
    record_plan,
)
from toy_project import ROOT

from crucible.core import ChatRequest, GenerateRequest, Generation, Problem, ProofSpec, Segment, compute_digest
from crucible.strategies.harnesses import HARNESSES
from crucible.studies.study import ReplayedStudy

EXPECTED_DIRECTORY = Path(__file__).with_name("expected")
STUDY_COMMANDS = {
    "arms": "arms",
    "curve_math_study": "curve svamp-big",
    "curve_code_study": "curve code-big --axis tokens",
    "curve_game_study": "curve target-big --axis flops_submitted",
    "plan_study": "plan svamp-big --budget 1e12",
}
FILE_COMMANDS = {
    "curve_file": "curve samples.csv",
    "curve_file_first": "curve samples.csv --first 2 --regrade",
    "plan_file_accuracy": "plan samples.csv --accuracy 60%",
    "plan_file_price": "plan samples.csv --price 0.6,0.15",
    "grade": "grade responses.jsonl",
    "init": "init paper",
}
QUESTION_COMMANDS = {
    "solve_majority": "solve 'What is 2 + 1?' -n 3",
    "solve_beam": "solve 'What is 2 + 1?' --strategy beam -n 2 --gold 3",
    "solve_harness": "solve 'What is 2 + 1?' --strategy gvr",
    "crux": "crux 'Ferry or bridge?' --position Ferry --position Bridge",
}
RESPONSE_ROWS = [
    {"id": 1, "gold": "1/2", "response": r"So it is \boxed{0.5}."},
    {"id": 2, "gold": "7", "response": "The answer is 8."},
    {"id": 3, "gold": "7", "response": "Well, 1 + ", "truncated": True},
    {"id": 4, "gold": "B", "response": "The answer is Paris.", "choices": ["Rome", "Paris"]},
    {"id": 5, "gold": "Paris", "response": "ANS=paris", "answer_type": "text", "answer_pattern": r"ANS=(\w+)"},
]
SEARCH_ARMS = [
    {"strategy": "majority", "n": 4},
    {"strategy": "weighted", "verifier": "judge", "n": 2},
    {"strategy": "beam", "verifier": "judge", "n": 2},
]
HARNESS_ARMS = [{"strategy": "majority", "n": 2}, {"strategy": "direct", "n": 500}, {"strategy": "gvr", "n": 500}]


def parse_json(text):
    """Parse `text`, and round floats to 10 significant digits so that every CPU gives the same values."""
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.10g}"))


def assert_snapshot(name, document):
    """Compare `document`, key order included, with its snapshot, which has one line for each top-level item."""
    if isinstance(document, dict):
        lines, brackets = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in document.items()], "{}"
    else:
        lines, brackets = list(map(json.dumps, document)), "[]"
    actual = f"{brackets[0]}\n{',\n'.join(lines)}\n{brackets[1]}\n"
    path = EXPECTED_DIRECTORY / f"{name}.json"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(actual)
    assert actual == path.read_text()


def build_reply(job):
    """Extend the scripted replies to chat turns and to open questions."""
    request = job.request
    if isinstance(request, ChatRequest):
        rng = Random(request.key)
        text = rng.choice(request.options or [f"The answer is {answer}." for answer in range(1, 5)])
        output = Segment(compute_digest(request.key), 1 if request.options else min(10, request.max_tokens))
        reasoning = None if request.options else "Add them."
        return Generation(text, "end", -0.5, (Segment(request.template, 20),), output, reasoning=reasoning)
    if isinstance(request, GenerateRequest) and "Position A" in job.question:
        output = Segment(compute_digest(request.key), 2)
        if not job.trace.keys:
            return Generation(f"Take {Random(request.seed).choice('AB')}\n", "stop", -0.5, (), output, (1,))
        return Generation(f"Position {job.trace.text.split()[1]} is right.", "end", -0.5, (), output)
    return build_scripted_reply(job)


def write_toy_project(arms):
    overrides = {"studies__toy__problems": {"file": "problems.csv"}, "studies__toy__arms": arms}
    Path("params.yaml").write_text(json.dumps(build_toy_settings(**overrides)))
    rows = "".join(f"{problem.id},{problem.question},{problem.gold}\n" for problem in TOY_PROBLEMS[:4])
    Path("problems.csv").write_text(f"id,question,answer\n{rows}")


def write_input_files():
    rng = Random(0)
    with Path("samples.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["problem", "seed", "response", "gold", "tokens", "score", "verifier_tokens"])
        for problem in range(24):
            for seed in [0] * 4 + [1] * 4:
                error = rng.choice([0, 0, 0, 100, 200])
                response = f"Step {rng.randrange(10**6)}. The answer is {problem + error}."
                score = round(0.7 * rng.random() + 0.3 * (not error), 3)
                writer.writerow([f"p{problem}", seed, response, problem, rng.randrange(20, 90), score, 100])
    Path("responses.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in RESPONSE_ROWS))


@pytest.fixture
def run_json(crucible, monkeypatch):
    """Return a function that runs a command with `--json` on scripted engines, and parses its output."""
    patch_engines(monkeypatch, ScriptedEngines(reply=build_reply))

    def run_command(command):
        result = crucible(*shlex.split(command), "--json")
        assert result.code == 0, result.err
        return parse_json(result.out)

    return run_command


@pytest.mark.parametrize("name", STUDY_COMMANDS)
def test_output_for_committed_studies_matches_snapshot(run_json, monkeypatch, name):
    monkeypatch.chdir(ROOT)
    assert_snapshot(name, run_json(STUDY_COMMANDS[name]))


@pytest.mark.parametrize("name", FILE_COMMANDS)
def test_output_for_files_matches_snapshot(run_json, name):
    write_input_files()
    assert_snapshot(name, run_json(FILE_COMMANDS[name]))


@pytest.mark.parametrize("name", QUESTION_COMMANDS)
def test_output_for_one_question_matches_snapshot(run_json, name):
    write_toy_project(SEARCH_ARMS)
    assert_snapshot(name, run_json(QUESTION_COMMANDS[name]))


@pytest.mark.usefixtures("run_json")
@pytest.mark.parametrize(
    ("name", "expected_texts"),
    [
        ("solve_beam", ["A chosen trace:", "Continues", "Tokens generated", "Answer: "]),
        ("solve_harness", ["Dialogue, which ended as cycle_limit", "Answer: 1"]),
        ("crux", ["For: Ferry\ncrux > Take A\n", "With that step resampled, it reached: Bridge"]),
    ],
)
def test_text_output_for_one_question_shows_the_result(crucible, name, expected_texts):
    write_toy_project(SEARCH_ARMS)
    output = crucible(*shlex.split(QUESTION_COMMANDS[name])).out
    assert all(text in output for text in expected_texts), output


def test_record_curve_and_export_of_a_search_study_match_snapshots(run_json, crucible):
    write_toy_project(SEARCH_ARMS)
    commands = ["--dry-run", "--shard 1/2", "--shard 2/2 --dry-run", "--shard 2/2", "--merge", "--regrade"]
    outputs = {options: run_json(f"record toy {options}") for options in commands}
    chunks = b"".join(gzip.decompress(path.read_bytes()) for path in Path("cassettes/toy").glob("calls-*"))
    assert_snapshot("record", outputs | {"calls_digest": compute_digest(sorted(chunks.decode().splitlines()))})
    assert_snapshot("curve_search_study", run_json("curve toy"))
    exported = crucible("export", "toy", "--arm", "beam(judge)@2").out
    assert_snapshot("export", list(map(parse_json, exported.splitlines()))[:12])


def test_curve_and_cells_of_a_harness_study_match_snapshots(run_json):
    write_toy_project(HARNESS_ARMS)
    run_json("record toy")
    assert_snapshot("curve_harness_study", run_json("curve toy"))
    manifest = run_json("cells toy --out out")
    files = {path.name: parse_json(path.read_text()) for path in sorted(Path("out").rglob("*.json"))}
    assert_snapshot("cells", {"output": manifest, **files})
    assert_snapshot("curve_cells", run_json("curve out"))


def test_audit_output_matches_snapshots(built_project, run_json, monkeypatch):
    monkeypatch.chdir(built_project)
    assert_snapshot("audit", run_json("audit"))
    provenance = run_json("audit toy.vote")
    for cassette in provenance["cassettes"]:
        # A chunk's hash depends on the zlib build and on the grader's version.
        cassette["files"] = [re.sub(r"-[0-9a-f]{8}\.", ".", file) for file in cassette["files"]]
    assert_snapshot("audit_key", provenance | {"runs": provenance["runs"][:1]})


def test_harness_conversations_match_snapshot(tmp_path):
    """If this fails, recorded harness calls are unreachable: each request key hashes its conversation."""
    messages_by_key = {}

    def capture_messages(job):
        messages_by_key[job.request.key] = job.messages
        return build_reply(job)

    problem = Problem("p", "What is 2 + 1?", "3", worked_solution="Count two, and then add one more to get three.")
    proof = Problem("p", "Prove it.", "By descent.", proof_spec=ProofSpec("One mark for the idea."), grader="proof")
    rated_proof = replace(proof, proof_spec=ProofSpec("One mark for the idea.", "It is evident.", 0))
    studies = {
        "": (problem, HARNESSES, {}),
        "proof_": (proof, ["direct"], {"studies__toy__proof_judge": {"model": "large", "max_tokens": 9}}),
        "rated_": (rated_proof, ["rate_proof"], {}),
    }
    digests = {}
    for prefix, (study_problem, strategies, overrides) in studies.items():
        plan = build_toy_plan(
            tmp_path / f"{prefix}study",
            studies__toy__problems__count=1,
            studies__toy__seeds=list(range(8)),
            studies__toy__verifiers={},
            studies__toy__arms=[{"strategy": strategy, "n": 5000} for strategy in strategies],
            **overrides,
        )
        record_plan(plan, ScriptedEngines(reply=capture_messages), [study_problem])
        replay = ReplayedStudy.open(plan).replay
        for arm in plan.study.arms:
            keys = [trace.keys[-1] for result in replay.get_results(arm) for _, trace in result.dialogue]
            digests[prefix + arm.strategy] = compute_digest([(key, messages_by_key[key]) for key in keys])
    assert_snapshot("conversations", digests | {"all_requests": compute_digest(messages_by_key)})
