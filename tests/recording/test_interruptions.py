"""Refused calls, and the results that are readable after a recording stops."""

from dataclasses import replace
from pathlib import Path

import pytest
from scripted import build_scripted_reply

from crucible import grading
from crucible.core import CrucibleError, Generation, Segment, Verdict
from crucible.recording import recorder

REFUSAL = Generation("", "refused", None, (), Segment("refused", 0))


@pytest.mark.parametrize("refused_count", [1, 5])
def test_refused_calls_have_no_answer_and_are_counted(project, refused_count):
    project.write_params(arms=[{"strategy": "majority", "n": 4}, {"strategy": "direct", "n": 64}])

    def build_reply(job):
        number = int(job.question.split()[2])
        answer = replace(build_scripted_reply(job), text=f"The answer is {number + 1}.", finish_reason="end")
        return REFUSAL if number < refused_count else answer

    project.reply = build_reply
    stats = project.record_study()
    assert (stats["whole"], stats["refused"]) == (10, 5 * refused_count)
    message = f"{5 * refused_count} model calls were filtered or refused"
    assert message in project.run_command("record", "toy").out
    points, warnings = project.read_curve("--out", "figures")
    assert points["majority", 4]["accuracy"] == pytest.approx(1 - refused_count / 5) and message in warnings
    assert "max_tokens" not in warnings


def test_step_before_a_refusal_is_not_an_answer(project):
    def build_reply(job):
        if job.request.kind != "generate":
            return build_scripted_reply(job)
        return REFUSAL if job.trace.parts else replace(build_scripted_reply(job), text="The answer is \\boxed{1}.\n\n")

    project.reply = build_reply
    verifiers = {"judge": {"model": "large", "user": "{question} {solution}"}}
    project.write_params(verifiers=verifiers, arms=[{"strategy": "beam", "verifier": "judge", "n": 2}])
    assert project.record_study()["whole"] == 5
    assert project.read_curve()[0]["beam", 2]["accuracy"] == 0


def test_unsupported_verdicts_are_counted(project, monkeypatch):
    monkeypatch.setattr(grading.Grader, "grade", lambda *args, **kwargs: Verdict("1", "unsupported"))
    project.write_params(arms=[{"strategy": "majority", "n": 4}, {"strategy": "oracle", "n": 4}])
    assert project.record_study()["unsupported"] == 20
    assert "20 verdicts are unsupported" in project.read_curve()[1]


@pytest.mark.parametrize("has_file", [True, False])
@pytest.mark.parametrize("sealed_rows", [0, 1])
@pytest.mark.parametrize("error", [CrucibleError("The server is gone."), KeyboardInterrupt()])
def test_complete_runs_are_readable_after_an_interruption(project, monkeypatch, error, sealed_rows, has_file):
    monkeypatch.setattr(recorder, "MAX_PENDING_CALLS", 1)
    project.write_params(arms=[{"strategy": "majority", "n": 4}])
    if sealed_rows:
        project.write_rows(project.rows[:sealed_rows])
        project.record_study()
        project.write_rows(project.rows)

    def build_reply(job):
        if len(project.engines.served_requests) > 14:
            raise error
        return build_scripted_reply(job)

    project.reply = build_reply
    assert project.run_command("record", "toy").code != 0
    before = project.read_cassette_bytes()
    if not has_file:
        Path("problems.csv").unlink()
    points, warnings = project.read_curve()
    assert points["majority", 4]["problems"] == 3 and "has 3 of 5 runs" in warnings and "spool" in warnings
    assert project.read_cassette_bytes() == before
    project.reply = build_scripted_reply
    project.write_rows(project.rows)
    assert project.record_study()["calls"] == 6 and "spool" not in project.read_curve()[1]
