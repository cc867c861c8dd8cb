"""Regrading after edits to the problems, the answer format and the grader."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import build_scripted_reply

from crucible import grading
from crucible.audit.integrity import find_cassette_errors
from crucible.cassettes.cassette import Cassette
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.core import CanonicalAnswer, Verdict
from crucible.report.project import open_study
from crucible.settings import load_params

EDITS = {
    "corrected": lambda rows: ["p0,What is 0 + 1?,2\n", *rows[1:]],
    "corrected_to_text": lambda rows: ["p0,What is 0 + 1?,Paris\n", *rows[1:]],
    "removed": lambda rows: rows[1:],
    "added": lambda rows: [*rows, "w,What is 6 + 1 in words?,seven cats\n"],
    "reordered": lambda rows: rows[::-1],
    "reworded": lambda rows: ["p0,What is 0 + 1 exactly?,1\n", *rows[1:]],
}


def upgrade_grader(monkeypatch):
    """Install a grader that finds no answer, so that `adaptive` samples up to its cap."""
    monkeypatch.setitem(GRADER_VERSIONS, "answer", "next")
    monkeypatch.setattr(grading.Grader, "canonical", lambda *args, **kwargs: CanonicalAnswer(None, None))
    monkeypatch.setattr(grading.Grader, "grade", lambda *args, **kwargs: Verdict(None, "no_answer"))


def build_ambiguous_reply(job):
    value = int(job.question.split()[2]) + 1
    return replace(build_scripted_reply(job), text=f"RESULT={value}\nThe answer is 99.", finish_reason="end")


@pytest.mark.parametrize("options", [(), ("--regrade",)])
@pytest.mark.parametrize("edit", EDITS)
def test_edited_study_equals_a_new_recording_and_repeats_no_call(project, edit, options):
    project.record_study()
    project.write_rows(EDITS[edit](project.rows))
    project.record_study(*options)
    assert len(project.engines.served_requests) == len(set(project.engines.served_requests))
    points, _ = project.read_curve()
    assert "0 verdicts and 0 canonical forms" in project.record_study("--regrade")["stderr"]
    shutil.rmtree("cassettes")
    project.record_study()
    assert project.read_curve()[0] == points


def test_restored_row_is_graded_by_the_installed_grader_without_a_model_call(project, monkeypatch):
    project.write_params(arms=[{"strategy": "majority", "n": 4}])
    project.record_study()
    upgrade_grader(monkeypatch)
    project.write_rows(project.rows[1:])
    project.record_study("--regrade")
    project.write_rows(project.rows)
    assert project.record_study()["calls"] == 0
    assert Cassette(Path("cassettes/toy")).grader_versions == {"next"}
    assert project.read_curve()[0]["oracle", 4]["accuracy"] == 0


def test_run_that_needs_more_samples_after_regrading_is_incomplete_and_resumes(project, monkeypatch):
    project.record_study()
    upgrade_grader(monkeypatch)
    assert "need further model calls" in project.read_curve()[1]
    stats = project.record_study("--regrade", "--minutes", "0")
    assert 5 <= stats["whole"] < 10 and "need further model calls" in stats["stderr"]
    assert "majority@4 has 5 of 5 runs" in project.read_curve()[1]
    assert project.record_study()["whole"] == 10 and len(project.engines.served_requests) == 5 * 8


def test_analysis_regrades_in_memory_when_the_problems_are_available(project, monkeypatch, capsys):
    project.record_study()
    before, (stored_points, _) = project.read_cassette_bytes(), project.read_curve()
    upgrade_grader(monkeypatch)
    points, warnings = project.read_curve()
    assert points["oracle", 4]["accuracy"] == 0 < stored_points["oracle", 4]["accuracy"]
    assert "regraded in memory" in warnings and project.read_cassette_bytes() == before
    assert not open_study("toy", load_params()).runs["accuracy"].any()
    assert "regraded in memory" in capsys.readouterr().err
    assert "--regrade" in next(find_cassette_errors(Path.cwd(), load_params(), "toy"))
    Path("problems.csv").unlink()
    points, warnings = project.read_curve()
    assert points == stored_points and "not the installed version" in warnings


def test_curve_uses_a_corrected_gold_before_it_is_recorded(project):
    project.reply = build_ambiguous_reply
    project.record_study()
    project.write_rows(["p0,What is 0 + 1?,99\n", *project.rows[1:]])
    points, warnings = project.read_curve()
    assert points["majority", 4]["accuracy"] == pytest.approx(0.2) and "4 verdicts" in warnings


def test_changed_pattern_regrades_without_a_model_call(project):
    project.reply = build_ambiguous_reply
    project.record_study()
    assert project.read_curve()[0]["majority", 4]["accuracy"] == 0
    project.write_params(answer_pattern=r"RESULT=(\d+)")
    assert project.read_curve()[0]["majority", 4]["accuracy"] == 1
    Path("problems.csv").rename("moved.csv")
    assert "answer_pattern" in project.run_command("curve", "toy").err
    Path("moved.csv").rename("problems.csv")
    stats = project.record_study()
    assert stats["calls"] == 0 and "20 verdicts" in stats["stderr"]
    Path("problems.csv").unlink()
    points, warnings = project.read_curve()
    assert points["adaptive", 8]["accuracy"] == 1 and "regrade" not in warnings


def test_changed_answer_type_in_one_row_regrades_that_row(project):
    project.reply = lambda job: replace(build_scripted_reply(job), text=r"\boxed{1.0}", finish_reason="end")
    for answer_type, accuracy, calls in [("math", 1, 4), ("text", 0, 0), ("math", 1, 0)]:
        project.write_rows([f"p0,What is 0 + 1?,1,{answer_type}\n"], "id,question,answer,answer_type\n")
        assert calls or project.read_curve()[0]["majority", 4]["accuracy"] == accuracy
        assert project.record_study()["calls"] == calls
        assert project.read_curve()[0]["majority", 4]["accuracy"] == accuracy


def test_shards_merge_under_a_pattern_that_changed_between_them(project):
    project.reply = build_ambiguous_reply
    project.record_study()
    project.write_params(seeds=[0, 1])
    project.record_study("--shard", "1/2")
    project.write_params(seeds=[0, 1], answer_pattern=r"RESULT=(\d+)")
    project.record_study("--shard", "2/2")
    assert project.record_study("--merge")["whole"] == 20
    Path("problems.csv").unlink()
    assert project.read_curve()[0]["majority", 4]["accuracy"] == 1


def test_outdated_code_study_runs_no_code(project, monkeypatch):
    if not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    project.reply = lambda job: replace(build_scripted_reply(job), text="def f(): return 1", finish_reason="end")
    project.write_rows(["p0,What is 0 + 1?,assert f() == 1\n"], "id,question,tests\n")
    project.record_study("--allow-code")
    monkeypatch.setitem(GRADER_VERSIONS, "code", "code-next")
    monkeypatch.setattr("crucible.sandbox.CodeChecker.check_response", lambda *args, **kwargs: pytest.fail("Code ran."))
    points, warnings = project.read_curve()
    assert points["majority", 4]["accuracy"] == 1 and "not the installed version" in warnings


def test_replacements_are_counted_and_explained_before_any_call(project):
    project.write_params(arms=[{"strategy": "majority", "n": 4}])
    assert "replaces" not in project.record_study()["stderr"]
    project.write_rows([*EDITS["reworded"](project.rows)[:-1], "new,What is 9 + 1?,10\n"])
    warnings = project.run_command("record", "toy", "--dry-run").err
    assert "about 4 new model calls, because the question changed (problem p0)" in warnings
    assert "4 recorded model calls no longer count" in warnings and "(problem p4)" in warnings
    assert project.record_study()["calls"] == 8
    settings = json.loads(Path("params.yaml").read_text())
    settings["studies"]["toy"]["policy"]["temperature"] = 0.1
    Path("params.yaml").write_text(json.dumps(settings))
    stats = project.record_study("--minutes", "0")
    assert stats["calls"] == 0 and "about 20 new model calls, because temperature changed" in stats["stderr"]
