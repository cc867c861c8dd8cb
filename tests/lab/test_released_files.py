"""Files that earlier releases wrote must keep working. Never regenerate those in saved/.

Commit fd112da wrote retried.journey.json and both notebooks. The other journeys are older. The outputs of the exported
notebook's cells were cleared. The notebooks have the suffix .json so that formatters leave them alone.
"""

import json
from pathlib import Path

import nbformat
import pytest
from scripted_lab import MARKUP

from crucible.lab import files, views
from crucible.lab.replay import find_replay_differences
from crucible.sandbox.scripts import DEFAULT_SANDBOX

SAVED_DIRECTORY = Path(__file__).with_name("saved")
JOURNEY_NAMES = ["live", "retried", "attention", "verifier"]


def read_code_cells(name):
    notebook = nbformat.read(SAVED_DIRECTORY / name, 4)
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("name", JOURNEY_NAMES)
def test_format_1_journey_loads_every_field_and_renders(name):
    path = SAVED_DIRECTORY / f"{name}.journey.json"
    journey = files.load_journey(path)
    assert journey.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_bytes()) and journey.answer
    pages = [views.render_stage(journey, stage) for stage in range(1, 9)]
    assert all("lab-tag" in html and MARKUP not in html and "not the one that" not in html for html in pages)


@pytest.mark.parametrize("name", JOURNEY_NAMES)
def test_format_1_journey_replays_without_differences(name):
    """This pins every prompt and reply schema of live mode, and the content of both checked journeys."""
    # The verifier journey's output depends on the cassette's verdicts, which regrading changes.
    sandbox = None if name == "verifier" else DEFAULT_SANDBOX
    assert find_replay_differences(files.load_journey(SAVED_DIRECTORY / f"{name}.journey.json"), sandbox) == []


def test_released_exported_notebook_runs(capsys):
    setup_source, *stage_sources, rerun_source = read_code_cells("exported.ipynb.json")
    namespace = {}
    exec(setup_source, namespace)
    assert len(stage_sources) == 8 and all("lab-tag" in eval(source, namespace).data for source in stage_sources)
    exec(rerun_source.replace("= False", "= True"), namespace)
    assert capsys.readouterr().out.strip() == namespace["journey"].execution.output.strip()
    assert namespace["Sandbox"].docker == "docker"


def test_released_lab_notebook_runs(tmp_path, monkeypatch):
    widgets = pytest.importorskip("ipywidgets")
    monkeypatch.chdir(tmp_path)
    (source,) = read_code_cells("lab.ipynb.json")
    statements, _, expression = source.rpartition("\n")
    namespace = {}
    exec(statements, namespace)
    assert isinstance(eval(expression, namespace), widgets.Widget)
