"""The outputs of a notebook: values, tables and figures for the paper, each with its provenance."""

import copy
import json
from pathlib import Path
from typing import Any, Self

import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, SVG
from matplotlib.figure import Figure

from crucible.report import canvas, tables
from crucible.report.project import find_project_root
from crucible.report.stages import compute_cell_digest
from crucible.report.wording import EstimateText
from crucible.studies.study import Provenance


class Results:
    """Collects the entries of paper/results/NAME.json. The paper cites one as `NAME.key`, or a figure as `figure.key`.

    Args:
        name: The file's stem, by convention the notebook's.
        *evidence: The runs that the entries are computed from, unless `on` or `measured_by` overrides them.
    """

    def __init__(self, name: str, *evidence: Provenance) -> None:
        self._name, self._root = name, find_project_root()
        self._directory = self._root / "paper" / "results"
        for directory in (self._directory, self._root / "figures"):
            directory.mkdir(exist_ok=True)
        self._entries: dict[str, dict[str, Any]] = {}
        self._provenance_fields = _build_provenance_fields(evidence)

    def on(self, *evidence: Provenance) -> Self:
        """Return a view that adds entries computed from the runs in `evidence` or, with none, from settings alone."""
        return self._create_view(_build_provenance_fields(evidence))

    def measured_by(self, stage: str) -> Self:
        """Return a view that adds entries which the frozen DVC stage `stage` measured, and replay cannot recompute."""
        return self._create_view({"frozen": stage})

    def numbers(self, **texts: object) -> None:
        """Add values.

        Args:
            **texts: The values by key, stored as `str` gives them. One that `wording` formatted from an estimate also
                keeps its `estimate`, `low` and `high`.
        """
        for key, text in texts.items():
            self._add_entry(key, str(text), **(text.to_dict() if isinstance(text, EstimateText) else {}))

    def table(self, key: str, readable: pd.DataFrame) -> HTML:
        """Add a table.

        Args:
            key: The entry's key.
            readable: The formatted table. Its header and cells are stored as text, without its index.

        Returns:
            The table, for the notebook to display.
        """
        self._add_entry(key, [list(readable.columns), *readable.astype(str).to_numpy().tolist()])
        with pd.option_context("display.max_colwidth", None):
            return HTML(readable.to_html(index=False, border=0))

    def data(self, name: str, table: pd.DataFrame) -> None:
        """Write `table`, with rounded floats, to paper/results/`name`.csv."""
        tables.write_csv(table, self._directory / f"{name}.csv")

    def figure(self, name: str, figure: Figure) -> SVG:
        """Add a figure.

        Args:
            name: The stem of its file in figures/.
            figure: The figure to save as SVG.

        Returns:
            The saved file, for the notebook to display.
        """
        path = Path("figures", f"{name}.svg")
        canvas.save_figure(figure, self._root / path)
        self._add_entry(f"figure.{name}", path.as_posix())
        return SVG(filename=self._root / path)

    def save(self) -> None:
        """Write the entries, one per line."""
        lines = (f" {json.dumps(key)}: {json.dumps(entry, ensure_ascii=False)}" for key, entry in self._entries.items())
        (self._directory / f"{self._name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

    def _create_view(self, provenance_fields: dict[str, Any]) -> Self:
        """Return a copy that shares `_entries`."""
        view = copy.copy(self)
        view._provenance_fields = provenance_fields
        return view

    def _add_entry(self, key: str, value: object, **numbers: float | None) -> None:
        shell = get_ipython()
        cell_digest = compute_cell_digest(shell.history_manager.input_hist_raw[-1] if shell else "")
        self._entries[key] = {"value": value, **numbers, "cell": cell_digest, **self._provenance_fields}


def _build_provenance_fields(evidence: tuple[Provenance, ...]) -> dict[str, Any]:
    runs: dict[str, dict[str, int]] = {}
    for study_name, arms in evidence:
        runs.setdefault(study_name, {}).update(arms)
    return {"runs": runs} if runs else {}
