"""Formatted estimates, and the import cost of the reporting modules."""

import subprocess
import sys
from math import inf, nan

import pandas as pd

from crucible.report import wording


def test_formatted_estimate_keeps_its_numbers():
    text = wording.accuracy(pd.Series({"accuracy": 1 / 3, "low": 0.25, "high": 0.5}))
    assert (text, text.estimate) == ("33.3% (25.0 to 50.0)", 1 / 3)
    assert text.to_dict() == {"estimate": 0.333333, "low": 0.25, "high": 0.5}


def test_non_finite_numbers_are_stored_as_none():
    assert wording.EstimateText("", 2, nan, inf).to_dict() == {"estimate": 2, "low": None, "high": None}
    unknown = wording.format_difference(pd.Series({"difference": nan, "low": nan, "high": nan}))
    assert (unknown, unknown.to_dict()["estimate"]) == ("out of range", None)


def test_plots_and_estimators_import_neither_seaborn_nor_scipy_stats():
    modules = "crucible.report.plots, crucible.report.harnesses, crucible.report.frontier"
    code = f"import sys, {modules}; print(*{{'seaborn', 'scipy.stats'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
