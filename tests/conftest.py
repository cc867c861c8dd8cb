import shutil
import sys
from types import SimpleNamespace

import pytest
import toy_project

from crucible.cli import main


@pytest.fixture
def crucible(tmp_path, monkeypatch, capsys):
    """Return a function that runs the command line in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["crucible", *arguments])
        with pytest.raises(SystemExit) as exit_info:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=exit_info.value.code, out=out, err=err)

    return run_command


@pytest.fixture(scope="session")
def built_project(tmp_path_factory):
    return toy_project.build_toy_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
