"""A user's project on a scripted engine, driven through the command line."""

import json
from pathlib import Path

import pytest
from scripted import ScriptedEngines, build_scripted_reply, build_toy_settings, patch_engines

ARMS = [{"strategy": "majority", "n": 4}, {"strategy": "adaptive", "n": 8}]


class Project:
    rows = tuple(f"p{number},What is {number} + 1?,{number + 1}\n" for number in range(5))

    def __init__(self, crucible, monkeypatch):
        self.run_command, self.reply = crucible, build_scripted_reply
        self.engines = ScriptedEngines(reply=lambda job: self.reply(job))
        patch_engines(monkeypatch, self.engines)

    def write_params(self, **study):
        study_settings = {"problems": {"file": "problems.csv"}, "seeds": [0], "verifiers": {}, "arms": ARMS} | study
        overrides = {f"studies__toy__{name}": value for name, value in study_settings.items()}
        Path("params.yaml").write_text(json.dumps(build_toy_settings(**overrides)))

    def write_rows(self, rows, header="id,question,answer\n"):
        Path("problems.csv").write_text(header + "".join(rows))

    def record_study(self, *options):
        """Return the JSON statistics, with standard error under `stderr`."""
        result = self.run_command("record", "toy", "--json", *options)
        assert result.code == 0, result.err
        return json.loads(result.out) | {"stderr": result.err}

    def read_curve(self, *options):
        """Return the points without their warnings, and the warnings as one string."""
        result = self.run_command("curve", "toy", "--json", *options)
        assert result.code == 0, result.err
        rows = json.loads(result.out)
        warnings = [" ".join(row.pop("remarks")) for row in rows]
        return {(row["strategy"], row["n"]): row for row in rows}, warnings[0]

    def read_cassette_bytes(self):
        return {path.name: path.read_bytes() for path in Path("cassettes/toy").iterdir()}


@pytest.fixture(name="project")
def create_project(crucible, monkeypatch):
    project = Project(crucible, monkeypatch)
    project.write_params()
    project.write_rows(project.rows)
    return project
