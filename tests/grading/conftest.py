import pytest

from crucible.grading import Grader


@pytest.fixture(scope="session")
def grader():
    with Grader(time_limit=60) as shared_grader:
        yield shared_grader
