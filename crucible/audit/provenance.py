"""Trace a result to its citations, notebook cell, parameters, cassettes and problems.

The field names of the dataclasses here are keys of `crucible audit KEY --json`.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from crucible.audit.project_files import (
    ResultEntry,
    find_producer,
    get_frozen_stage_name,
    list_prose_files,
    read_entries,
    read_yaml,
)
from crucible.cassettes.manifest import read_manifest
from crucible.report.stages import compute_cell_digest, get_parameter, read_stages
from crucible.settings import Study, load_params


@dataclass(frozen=True)
class NotebookCell:
    notebook: str
    number: int
    """The cell's execution count in the executed notebook."""
    id: str
    source: str


@dataclass(frozen=True)
class CassetteSource:
    study: str
    files: dict[str, str]
    """The SHA-256 of each file, by path."""
    problems: dict[str, list[str]]
    """The problem ids, by arm."""


@dataclass(frozen=True)
class ProvenanceRecord:
    key: str
    value: str | list[list[str]]
    cited: list[str]
    """The location of each citation, as `path:line`."""
    stage: str | None
    frozen: str | None
    """The frozen stage that measured the value, if replay cannot recompute it."""
    cell: NotebookCell | None
    parameters: dict[str, Any]
    cassettes: list[CassetteSource]


class ProvenanceIndex:
    """The provenance of every result of the project at `root`. It reads each file at most once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._find_producer = cache(partial(find_producer, stages=read_stages(root)))
        self._read_cells = cache(partial(_read_cells_by_digest, root))
        self._read_manifest = cache(read_manifest)
        self.entries = read_entries(root)

    def get_record(self, key: str) -> ProvenanceRecord:
        """Look up the provenance of one result, without recomputing it.

        Args:
            key: A key of `entries`, such as `curve.one_sample` or `figure.ladder`.

        Returns:
            The result's value, and where it is cited and computed.
        """
        entry = self.entries[key]
        stage = self._find_producer(entry.file)
        notebooks = [output for output in stage.outs if output.endswith(".ipynb")] if stage else []
        cells = (self._read_cells(notebook).get(entry.cell) for notebook in notebooks)
        return ProvenanceRecord(
            key=key,
            value=entry.value,
            cited=list(self._find_citations(key)),
            stage=stage.name if stage else None,
            frozen=get_frozen_stage_name(entry, stage),
            cell=next(filter(None, cells), None),
            parameters=self._select_parameters(entry, stage.params if stage else []),
            cassettes=list(self._iter_cassettes(entry)),
        )

    def _select_parameters(self, entry: ResultEntry, names: Sequence[str]) -> dict[str, Any]:
        """Notebooks share a stage, so omit the stage's studies and models that the runs of `entry` do not use."""
        if entry.runs:
            studies = [self._studies[name] for name in entry.runs if name in self._studies]
            used = {f"studies.{name}" for name in entry.runs}
            used |= {f"models.{role.model}" for study in studies for role in study.model_roles}
            names = [name for name in names if name in used or not name.startswith(("studies.", "models."))]
        return {name: get_parameter(self._params, name) for name in names}

    @cached_property
    def _studies(self) -> dict[str, Study]:
        return load_params(self._root / "params.yaml").studies

    @cached_property
    def _params(self) -> Any:
        return read_yaml(self._root / "params.yaml")

    @cached_property
    def _prose_by_path(self) -> dict[str, str]:
        paths = list_prose_files(self._root)
        return {path.relative_to(self._root).as_posix(): path.read_text(encoding="utf-8") for path in paths}

    def _find_citations(self, key: str) -> Iterator[str]:
        name = key.removeprefix("figure.")
        pattern = rf'plot\(\s*"{re.escape(name)}"' if name != key else rf'["{{]{re.escape(key)}["}}]'
        for path, text in self._prose_by_path.items():
            if name in text:
                line_numbers = {text.count("\n", 0, match.start()) + 1 for match in re.finditer(pattern, text)}
                yield from (f"{path}:{line_number}" for line_number in sorted(line_numbers))

    def _iter_cassettes(self, entry: ResultEntry) -> Iterator[CassetteSource]:
        for study, problem_counts in entry.runs.items():
            manifest = self._read_manifest(self._root / "cassettes" / study)
            problems_by_arm = {}
            for arm, count in problem_counts.items():
                completed_ids = set().union(*manifest.runs.get(arm, {}).values())
                problems_by_arm[arm] = [problem.id for problem in manifest.problems if problem.id in completed_ids][
                    :count
                ]
            hashes = {f"cassettes/{study}/{chunk.file}": chunk.sha256 for chunk in manifest.all_chunks}
            yield CassetteSource(study, hashes, problems_by_arm)


def _read_cells_by_digest(root: Path, notebook: str) -> dict[str, NotebookCell]:
    """Return the code cells of an executed notebook. Of several cells with the same source, the first is kept."""
    cells: dict[str, NotebookCell] = {}
    path = root / notebook
    for cell in json.loads(path.read_bytes())["cells"] if path.exists() else ():
        if cell["cell_type"] == "code":
            source = "".join(cell["source"])
            cells.setdefault(
                compute_cell_digest(source), NotebookCell(notebook, cell["execution_count"], cell["id"], source)
            )
    return cells
