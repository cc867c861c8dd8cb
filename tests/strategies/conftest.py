from contextlib import nullcontext

import pytest

from crucible import grading


@pytest.fixture(scope="module")
def grader():
    with grading.Grader() as shared:
        yield shared


@pytest.fixture(autouse=True)
def share_grader(grader, monkeypatch):
    """Starting its worker would be most of each test's time."""
    monkeypatch.setattr(grading, "Grader", lambda: nullcontext(grader))
