"""Projects that the first release recorded replay and grow, with params.yaml and problems.csv unchanged."""

import shutil
from pathlib import Path

import pytest
from scripted import build_scripted_reply

from crucible.datasets.problem_files import BOXED_ANSWER_INSTRUCTION
from crucible.recording.writer import DraftCassette

RELEASED_DIRECTORY = Path(__file__).parent / "released"


def copy_project(name):
    """Copy a released project to the working directory, and return the keys of its recorded calls."""
    shutil.copytree(RELEASED_DIRECTORY / name, Path(), dirs_exist_ok=True)
    if Path("unsealed.jsonl").exists():
        Path("unsealed.jsonl").rename("cassettes/toy/spool.jsonl")
    return set(DraftCassette(Path("cassettes/toy")).records)


@pytest.mark.parametrize(("name", "problem_count"), [("numbers", 4), ("words", 5), ("columns", 4), ("placeholder", 5)])
def test_released_study_replays_with_and_without_its_file(project, name, problem_count):
    copy_project(name)
    points, warnings = project.read_curve()
    assert points["majority", 2]["problems"] == problem_count and "split: test" in warnings
    assert ("marks a missing value" if name == "placeholder" else "regraded in memory") in warnings
    Path("problems.csv").unlink()
    points, warnings = project.read_curve()
    assert points["majority", 2]["problems"] == problem_count and "verdicts are from grader 4" in warnings


@pytest.mark.parametrize(("name", "asks_for_box"), [("numbers", False), ("words", True), ("columns", False)])
def test_released_study_grows_under_its_recorded_prompts(project, name, asks_for_box):
    recorded_keys, questions = copy_project(name), set()
    old_questions = [line.split(",")[1] for line in Path("problems.csv").read_text().splitlines()]
    project.reply = lambda job: questions.add(job.question) or build_scripted_reply(job)
    assert "Recording replaces" not in project.record_study("--regrade")["stderr"]
    with Path("problems.csv").open("a") as file:
        file.write("y,What is 8 + 1 in French?,neuf" + ",," * (name == "columns") + "\n")
    assert "Recording replaces" not in project.record_study()["stderr"]
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace('.csv"', '.csv", "split": "all"'))
    stats = project.record_study()
    assert "Recording replaces" not in stats["stderr"] and stats["whole"] == 2 * len(old_questions)
    assert not recorded_keys & {request.key for request in project.engines.served_requests}
    assert {question.endswith(BOXED_ANSWER_INSTRUCTION) for question in questions} == {asks_for_box}


def test_interrupted_released_recording_resumes_under_its_prompts(project):
    recorded_keys = copy_project("interrupted")
    project.record_study("--regrade")
    cassette = DraftCassette(Path("cassettes/toy"))
    requests = [cassette.records[key].request for key in recorded_keys]
    sampled_digests = {request.problem for request in requests if request.kind == "generate"}
    assert sampled_digests <= {problem.digest for problem in cassette.manifest.problems}
    assert not recorded_keys & {request.key for request in project.engines.served_requests}


def test_disabling_ask_for_box_is_reported_as_a_replacement(project):
    copy_project("words")
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace('.csv"', '.csv", "ask_for_box": false'))
    assert "because the question changed (5 problems" in project.run_command("record", "toy", "--dry-run").err
