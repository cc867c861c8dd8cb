"""Each stage of dvc.yaml depends on all the code that it imports, and on no layer that it does not need."""

import ast
import importlib.util
import json
import re
import shlex
from pathlib import Path

import grimp
import pytest

from crucible.report.stages import read_stages
from crucible.studies.store import REPLAY_PACKAGES

ROOT = Path(__file__).parents[2]
STAGES = {stage.name: stage for stage in read_stages(ROOT) if not stage.frozen}
DEFERRED_IMPORTS = {
    "crucible.runtime.plan": "crucible.recording.inherited",
    "crucible.studies.snapshot": "crucible.recording.snapshot",
}
"""These run only for a cassette that is outdated, unsealed or recorded from a user's file."""


@pytest.fixture(scope="module")
def graph():
    graph = grimp.build_graph("crucible", "support", exclude_type_checking_imports=True, cache_dir=None)
    for importer, imported in DEFERRED_IMPORTS.items():
        graph.remove_import(importer=importer, imported=imported)
    return graph


def iter_imported_names(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def read_notebook_code(name):
    cells = json.loads((ROOT / f"notebooks/{name}.ipynb").read_bytes())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def find_imported_files(graph, names):
    """Return the source files that importing `names` loads, including each parent package's __init__.py."""
    modules, pending = set(), set(names) & graph.modules
    while pending:
        modules.add(module := pending.pop())
        imported = {*graph.find_modules_directly_imported_by(module), module.rpartition(".")[0]}
        pending |= (imported & graph.modules) - modules
    return {Path(importlib.util.find_spec(module).origin).relative_to(ROOT) for module in modules}


def is_dependency(stage, path):
    return any(Path(path).is_relative_to(dependency) for dependency in stage.deps)


@pytest.mark.parametrize("name", STAGES)
def test_stage_depends_on_everything_that_it_imports(graph, name):
    stage = STAGES[name]
    _, _, module, *arguments = shlex.split(stage.command)
    names, files = [module], set()
    if module == "crucible.report.notebook":
        for notebook in arguments[1:] or arguments:
            files.add(Path(f"notebooks/{notebook}.ipynb"))
            names += iter_imported_names(read_notebook_code(notebook))
    for script in (Path(argument) for argument in arguments if argument.endswith(".py")):
        files.add(script)
        names += iter_imported_names((ROOT / script).read_text(encoding="utf-8"))
    files |= find_imported_files(graph, names)
    assert sorted(path for path in files if not is_dependency(stage, path)) == []


@pytest.mark.parametrize(
    "package", ["engines", "importers", "tabular", "datasets", "grading", "recording", "api", "cli", "sandbox", "lab"]
)
def test_package_above_replay_library_invalidates_no_paper_stage(package):
    dependents = {name for name, stage in STAGES.items() if is_dependency(stage, f"crucible/{package}/__init__.py")}
    assert dependents <= ({"lab"} if package in ("lab", "sandbox") else set())


def test_every_notebook_belongs_to_a_stage():
    for path in ROOT.glob("notebooks/*.ipynb"):
        assert any(stage.produces_path(f"notebooks/executed/{path.name}") for stage in STAGES.values())


def test_only_table_builders_replay_a_study():
    sources = {path.name: read_notebook_code(path.stem) for path in ROOT.glob("notebooks/*.ipynb")}
    sources |= {path.name: path.read_text(encoding="utf-8") for path in ROOT.glob("notebooks/support/*.py")}
    replaying = {name for name, code in sources.items() if re.search(r"\.(replay|outcomes|harness_outcomes)\b", code)}
    assert replaying == {"study_tables.py"}


def test_fingerprint_covers_all_code_that_builds_a_table(graph):
    builders = ["crucible.studies.tables", "crucible.studies.trajectories"]
    files = find_imported_files(graph, [*builders, "crucible.runtime.replay", "crucible.studies.snapshot"])
    assert {path.parts[1] for path in files} <= {"__init__.py", *REPLAY_PACKAGES}


def test_make_paper_forces_every_stage_that_is_not_frozen():
    assert "repro --force --downstream replay" in (ROOT / "Makefile").read_text(encoding="utf-8")
    forced = {"replay"}
    for name, stage in STAGES.items():
        reads_output = any(is_dependency(stage, output) for upstream in forced for output in STAGES[upstream].outs)
        if reads_output or any(STAGES["replay"].produces_path(dependency) for dependency in stage.deps):
            forced.add(name)
    assert forced == STAGES.keys()


def test_table_builders_import_only_fingerprinted_code():
    names = iter_imported_names((ROOT / "notebooks/support/study_tables.py").read_text(encoding="utf-8"))
    packages = {".".join(name.split(".")[:2]) for name in names if name.startswith(("crucible", "support"))}
    assert packages <= {f"crucible.{package}" for package in REPLAY_PACKAGES}


def test_stage_depends_on_the_tables_of_each_study_that_it_reads():
    for stage in STAGES.values():
        studies = [name.removeprefix("studies.") for name in stage.params if name.startswith("studies.")]
        assert [name for name in studies if not is_dependency(stage, f"tables/{name}")] == []
