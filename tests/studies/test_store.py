"""Stored tables equal those that replay gives, and are not used once any of their inputs has changed."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from scripted import TOY_SETTINGS, ScriptedEngines, build_toy_plan, build_toy_settings, record_plan
from toy_project import ROOT, run_shell

from crucible.cassettes.cassette import Cassette, CassetteMissError
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.core import CrucibleError, Generation, Segment
from crucible.site.replay import load_builders
from crucible.studies.study import ReplayedStudy

ARMS = [*TOY_SETTINGS["studies"]["toy"]["arms"], {"strategy": "beam", "verifier": "judge", "n": 3}]
BUILDERS_SOURCE = """
import pandas as pd

def build_run_count_table(study):
    return pd.DataFrame({"count": [len(study.outcomes)]})

BUILDERS = {"toy": [build_run_count_table]}
"""


def build_plan(project, **overrides):
    return build_toy_plan(project / "cassettes", **{"studies__toy__arms": ARMS} | overrides)


@pytest.fixture(scope="module")
def stored_project(tmp_path_factory):
    project = tmp_path_factory.mktemp("stored")
    record_plan(build_plan(project))
    ReplayedStudy.open(build_plan(project)).write_tables()
    return project


@pytest.fixture
def project(stored_project, tmp_path):
    return shutil.copytree(stored_project, tmp_path / "project")


def assert_stored_equals_replayed(plan, monkeypatch):
    replayed = ReplayedStudy.open(plan, use_stored_tables=False)
    with monkeypatch.context() as patch:
        patch.setattr(Cassette, "__init__", lambda *arguments: pytest.fail("The cassette was parsed."))
        stored = ReplayedStudy.open(plan)
        for name in ("runs", "progress", "cells", "reviews", "protocol_flags"):
            pd.testing.assert_frame_equal(getattr(stored, name), getattr(replayed, name), check_exact=True)
        for verifier, pools in replayed.pools.items():
            pd.testing.assert_frame_equal(stored.get_samples(verifier), pools.samples, check_exact=True)
        for name in ("warnings", "truncated", "overflow_count", "no_answer_rate", "leading_complete_problems"):
            assert getattr(stored, name) == getattr(replayed, name)
        assert stored.evidence() == replayed.evidence()
    assert [result.choice for result in stored.outcomes] == [result.choice for result in replayed.outcomes]


def test_stored_pool_and_search_tables_equal_replayed_ones(project, monkeypatch):
    assert_stored_equals_replayed(build_plan(project), monkeypatch)


def test_stored_harness_tables_equal_replayed_ones(tmp_path, monkeypatch):
    def build_reply(job):
        options, seed = job.request.options, job.request.seed
        text = options[seed % len(options)] if options else f"The answer is {1 + seed % 3}."
        return Generation(text, "end", 0.0, (Segment("a", 5),), Segment(job.request.key, 3))

    arms = [{"strategy": name, "n": n} for name, n in [("direct", 999), ("gvr", 999), ("value_tool", 999), ("gvr", 1)]]
    plan = build_plan(tmp_path, studies__toy__arms=arms)
    record_plan(plan, ScriptedEngines(reply=build_reply))
    ReplayedStudy.open(plan).write_tables()
    assert_stored_equals_replayed(plan, monkeypatch)


def test_changed_settings_are_replayed(project):
    assert len(ReplayedStudy.open(build_plan(project, studies__toy__seeds=[0])).get_samples()) == 4 * 8
    for overrides in ({"studies__toy__policy__temperature": 0.1}, {"models__large__revision": "c" * 40}):
        with pytest.raises(CassetteMissError):
            ReplayedStudy.open(build_plan(project, **overrides)).require_runs()


def test_analysis_settings_do_not_invalidate_tables(project):
    assert ReplayedStudy.open(build_plan(project, analysis={"confidence": 0.5})).uses_stored_tables


def test_new_recording_invalidates_tables(project):
    record_plan(build_plan(project, studies__toy__seeds=[0, 1, 2]))
    assert not ReplayedStudy.open(build_plan(project)).uses_stored_tables


def test_edited_chunk_raises(project):
    chunk = next(project.glob("cassettes/toy/calls-*"))
    chunk.write_bytes(chunk.read_bytes() + b"\0")
    with pytest.raises(CrucibleError, match="SHA-256"):
        ReplayedStudy.open(build_plan(project))


def test_unsealed_spool_invalidates_tables(project):
    (project / "cassettes/toy/spool.jsonl").write_text("{")
    assert not ReplayedStudy.open(build_plan(project)).uses_stored_tables


def test_custom_strategy_invalidates_tables(project):
    plan = replace(build_plan(project), custom_strategies={"majority": lambda tools, n: None})
    assert not ReplayedStudy.open(plan).uses_stored_tables


def test_outdated_grades_warn_and_are_not_stored(project, monkeypatch):
    monkeypatch.setitem(GRADER_VERSIONS, "answer", "next")
    monkeypatch.setattr("crucible.recording.snapshot.is_available_offline", lambda *arguments: False)
    study = ReplayedStudy.open(build_plan(project))
    assert "grader" in study.warnings[0]
    study.write_tables()
    assert not list(project.glob("tables/toy/*.parquet"))
    assert not ReplayedStudy.open(build_plan(project)).uses_stored_tables


@pytest.mark.parametrize("file_name", ["index.json", "sample.parquet"])
@pytest.mark.parametrize("content", [None, b"", b"[]", b'{"tables": 1}'])
def test_damaged_or_missing_file_falls_back_to_replay(project, file_name, content):
    expected = ReplayedStudy.open(build_plan(project)).get_samples()
    path = project / "tables/toy" / file_name
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    pd.testing.assert_frame_equal(ReplayedStudy.open(build_plan(project)).get_samples(), expected)


def test_table_that_cannot_round_trip_is_rejected(project):
    def build_indexed_table(study):
        return study.progress.set_index("arm")

    with pytest.raises(CrucibleError, match="build_indexed_table"):
        ReplayedStudy.open(build_plan(project)).write_tables([build_indexed_table])


def test_replay_stage_stores_extra_tables_until_their_builder_changes(project):
    (project / "params.yaml").write_text(json.dumps(build_toy_settings(studies__toy__arms=ARMS)))
    (project / "builders.py").write_text(BUILDERS_SOURCE)
    before = (project / "tables/toy/sample.parquet").read_bytes()
    run_shell(project, "python -m crucible.site.replay builders.py")
    assert (project / "tables/toy/sample.parquet").read_bytes() == before
    assert (project / "site/explorer/studies/toy.js").is_file()

    def read_run_count():
        (builder,) = load_builders(project / "builders.py")["toy"]
        study = ReplayedStudy.open(build_plan(project))
        return study.get_table(builder)["count"].item(), "replay" in vars(study)

    assert read_run_count() == (48, False)
    (project / "builders.py").write_text(BUILDERS_SOURCE.replace("[len(", "[2 * len("))
    assert read_run_count() == (96, True)


def test_only_replay_code_invalidates_tables(project):
    """`python -c` imports the copy of the package in the working directory."""
    shutil.copytree(ROOT / "crucible", project / "crucible")
    (project / "params.yaml").write_text(json.dumps(build_toy_settings(studies__toy__arms=ARMS)))
    imports = "from crucible.report.project import open_study; from crucible.settings import load_params"
    command = f"python -c '{imports}; print(open_study(\"toy\", load_params()).uses_stored_tables)'"
    for package, expected in [("engines", "True\n"), ("runtime", "False\n")]:
        with (project / f"crucible/{package}/__init__.py").open("a") as file:
            file.write("# An edit.\n")
        assert run_shell(project, command) == expected


def test_builder_that_reads_a_section_outside_the_fingerprint_raises(project):
    def build_confidence_table(study):
        return pd.DataFrame({"confidence": [study.plan.params.analysis.confidence]})

    with pytest.raises(AttributeError, match="analysis"):
        ReplayedStudy.open(build_plan(project), use_stored_tables=False).write_tables([build_confidence_table])
