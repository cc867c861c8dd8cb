"""The inputs of a notebook: its project's settings and studies."""

import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from crucible.core import CrucibleError
from crucible.runtime.plan import Plan
from crucible.settings import Params, load_params
from crucible.studies.study import ReplayedStudy

TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "template"


def find_project_root() -> Path:
    """Return the nearest directory with a params.yaml. JupyterLab starts a kernel in notebooks/, and DVC above it."""
    for directory in (Path.cwd(), *Path.cwd().parents):
        if (directory / "params.yaml").exists():
            return directory
    raise CrucibleError(f"There is no params.yaml in {Path.cwd()} or above it.")


def section(name: str) -> Any:
    """Read a section of params.yaml, as a notebook parameter's default. In a DVC stage, papermill overrides it.

    Args:
        name: A top-level key, such as `studies`.

    Returns:
        The section as plain dictionaries and lists, with defaults filled in.
    """
    path = find_project_root() / "params.yaml"
    return _load_params_once(path, path.read_bytes()).model_dump()[name]


@lru_cache(maxsize=1)
def _load_params_once(path: Path, content: bytes) -> Params:
    """`content` is part of the cache key, so an edited file is parsed again."""
    return load_params(path)


def open_study(name: str, params: Params) -> ReplayedStudy:
    """Open a study of the current project, from its stored tables if they are current, and otherwise by replay.

    Warnings about outdated verdicts and unsealed runs are printed to standard error, which a notebook shows.

    Args:
        name: A key of `params.studies`.
        params: The validated settings.

    Returns:
        The study. One that is not recorded has empty tables.

    Raises:
        CrucibleError: `name` is unknown, or its cassette is damaged or was recorded on other problems.
    """
    study = ReplayedStudy.open(Plan(name, params, find_project_root() / "cassettes"))
    for warning in study.snapshot_warnings:
        print(f"{name}: {warning}", file=sys.stderr)
    return study
