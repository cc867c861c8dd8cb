import shutil

import pytest

from crucible.sandbox import CodeChecker


@pytest.fixture(scope="session")
def checker():
    if not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    return CodeChecker()
