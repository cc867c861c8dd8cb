import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from toy_project import ROOT

from crucible.core import CrucibleError
from crucible.report.notebook import execute_notebook, read_stage_parameters
from crucible.report.project import section
from crucible.report.stages import read_stages

FOREACH_PIPELINE = """
stages:
  notebook:
    foreach: [first, second]
    do:
      cmd: python -m crucible.report.notebook notebook@${item} ${item}
      deps: ["notebooks/${item}.ipynb"]
      params: [analysis]
      outs:
        - notebooks/executed/${item}.ipynb: {cache: false, persist: true}
"""


def write_notebook(path, code, parameters="analysis = None"):
    cells = [new_code_cell(parameters, metadata={"tags": ["parameters"]}), new_code_cell(code)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def run_stage(project, *arguments):
    command = [sys.executable, "-m", "crucible.report.notebook", *arguments]
    return subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)


def read_printed_text(project):
    return [nbformat.read(path, 4).cells[-1].outputs[0].text for path in sorted(project.glob("notebooks/executed/*"))]


@pytest.fixture
def project(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    (tmp_path / "dvc.yaml").write_text("stages: {both: {cmd: unused, params: [analysis]}}")
    (tmp_path / "notebooks").mkdir()
    return tmp_path


def test_executed_notebook_is_deterministic(tmp_path):
    source = write_notebook(tmp_path / "in.ipynb", "print(size, flush=True)\nprint({'a', 'b', 'c', 'd'})", "size = 1")
    for name in "ab":
        execute_notebook(source, tmp_path / name, {"size": 7})
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    (output,) = nbformat.read(tmp_path / "a", 4).cells[-1].outputs
    assert output.text.startswith("7\n")
    assert str(tmp_path) not in (tmp_path / "a").read_text()


@pytest.mark.parametrize("parameters", [{"size": 1, "other": 2}, {}])
def test_parameters_must_match_those_declared(tmp_path, parameters):
    with pytest.raises(CrucibleError, match="declares"):
        execute_notebook(write_notebook(tmp_path / "in.ipynb", "", "size = 1"), tmp_path / "out", parameters)


def test_stage_passes_each_notebook_its_declared_sections_and_isolates_it(project):
    (project / "dvc.yaml").write_text("stages: {both: {cmd: unused, params: [analysis, coverage]}}")
    code = "import sys\nprint('analysis' in dir(), 'coverage' in dir(), hasattr(sys, 'marker'))\nsys.marker = 1"
    write_notebook(project / "notebooks/first.ipynb", code)
    write_notebook(project / "notebooks/second.ipynb", code, "coverage = None")
    assert run_stage(project, "both", "first", "second").returncode == 0
    assert read_printed_text(project) == ["True False False\n", "False True False\n"]
    assert "its notebooks declare ['analysis']" in run_stage(project, "both", "first").stderr


@pytest.mark.parametrize(
    ("code", "message"), [("raise ValueError('no such study')", "no such study"), ("__import__('os')._exit(1)", "died")]
)
def test_stage_fails_if_a_notebook_fails(project, code, message):
    write_notebook(project / "notebooks/first.ipynb", "print(analysis['seed'])")
    write_notebook(project / "notebooks/second.ipynb", code)
    process = run_stage(project, "both", "first", "second")
    assert process.returncode != 0
    assert message in process.stderr
    assert read_printed_text(project) == ["0\n"]


def test_forked_and_ordinary_kernels_give_identical_output(project):
    (project / "notebooks/helper.py").write_text("WIDTH = 30")
    code = """import helper, matplotlib, pandas
print({'a', 'b', 'c', 'd'}, matplotlib.get_backend())
pandas.DataFrame([range(helper.WIDTH)])"""
    for name in ("first", "second"):
        write_notebook(project / f"notebooks/{name}.ipynb", code)
    outputs = []
    for names in (["first"], ["first", "second"]):
        process = run_stage(project, "both", *names)
        assert (process.returncode, process.stderr) == (0, "")
        outputs.append((project / "notebooks/executed/first.ipynb").read_bytes())
    assert outputs[0] == outputs[1]


def test_foreach_stages_are_expanded_and_run(project):
    (project / "dvc.yaml").write_text(FOREACH_PIPELINE)
    first, second = read_stages(project)
    assert (first.name, second.name) == ("notebook@first", "notebook@second")
    assert second.deps == ["notebooks/second.ipynb"]
    assert second.outs == second.persistent == ["notebooks/executed/second.ipynb"]
    assert not (project / ".dvc").exists()
    write_notebook(project / "notebooks/second.ipynb", "print(analysis['seed'])")
    assert run_stage(project, *second.command.split()[3:]).returncode == 0
    assert read_printed_text(project) == ["0\n"]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("stages: [", "not valid"),
        ("stages: {both: {command: x}}", "not valid"),
        ("stages:\n  both:\n    cmd: ${nothing}", "nothing"),
        ("stages: {other: {cmd: x}}", "no stage 'both'"),
        ("stages: {both: {cmd: x, params: [studies.nothing]}}", "studies.nothing"),
    ],
)
def test_invalid_pipeline_raises(project, monkeypatch, pipeline, message):
    monkeypatch.chdir(project)
    (project / "dvc.yaml").write_text(pipeline)
    with pytest.raises(CrucibleError, match=message):
        read_stage_parameters("both")


def test_stage_receives_only_the_settings_that_dvc_tracks(project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "dvc.yaml").write_text("stages: {curve: {cmd: unused, params: [studies.svamp, analysis]}}")
    parameters = read_stage_parameters("curve")
    assert set(parameters) == {"studies", "analysis"}
    assert set(parameters["studies"]) == {"svamp"}


def test_section_rereads_an_edited_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2):
        (tmp_path / "params.yaml").write_text(f"{{models: {{}}, studies: {{}}, analysis: {{seed: {seed}}}}}")
        assert section("analysis")["seed"] == seed


def test_source_notebooks_have_no_outputs():
    cells = [cell for path in ROOT.glob("notebooks/*.ipynb") for cell in nbformat.read(path, 4).cells]
    assert cells
    assert not any(cell.get("outputs") for cell in cells)


def test_command_line_and_notebook_imports_do_not_load_torch():
    code = "import sys, crucible.cli, crucible.report.project; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
