"""released_project/ is the output of `crucible init` at fd112da, with a scripted cassette. Never edit it."""

import json
import shutil
from pathlib import Path

from toy_project import run_shell

DIRECTORY = Path(__file__).parent


def test_released_project_builds_with_unchanged_values(tmp_path):
    project = shutil.copytree(DIRECTORY / "released_project", tmp_path / "project")
    run_shell(project, "git init --quiet; make paper")
    entries = json.loads((project / "paper/results/curve.json").read_bytes())
    expected = json.loads((DIRECTORY / "released_project_values.json").read_bytes())
    assert {key: entry["value"] for key, entry in entries.items()} == expected
    assert expected["finding"] in (project / "README.md").read_text(encoding="utf-8")
    for path in ("paper/paper.pdf", "site/explorer/studies/mine.js", "site/numbers.html"):
        assert (project / path).is_file()
