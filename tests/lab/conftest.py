import os
import shutil

import pytest
from mock_codex import run_mock_server


@pytest.fixture(autouse=True)
def require_sandbox():
    if not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")


@pytest.fixture
def codex(tmp_path, monkeypatch):
    if not (executable := shutil.which("codex")):
        pytest.skip("The Codex CLI is not on the PATH.")
    with run_mock_server(executable, tmp_path) as state:
        monkeypatch.setenv("PATH", f"{state.bin}{os.pathsep}{os.environ['PATH']}")
        yield state
