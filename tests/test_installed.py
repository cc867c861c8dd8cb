"""Crucible outside its checkout: from a wheel, from a git URL, and through the tutorial."""

import json
import shutil
import site
import sys
from pathlib import Path

import nbformat
import pytest
import tiny_models
from toy_project import ROOT, run_shell

from crucible.report import notebook

PIP = "python -m pip --disable-pip-version-check --quiet"
OFFLINE_FLAGS = "--no-deps --no-index --no-build-isolation"
ACTIVATE = ". env/bin/activate"
INSTALL_SCRIPTS = {
    "wheel": f"{PIP} wheel {OFFLINE_FLAGS} -w dist ./source; {ACTIVATE}; {PIP} install {OFFLINE_FLAGS} dist/*",
    "git": f'{ACTIVATE}; {PIP} install {OFFLINE_FLAGS} "git+file://$PWD/source"',
}


@pytest.mark.parametrize("route", INSTALL_SCRIPTS)
def test_installed_package_builds_a_paper_from_a_problems_file(tmp_path, monkeypatch, route):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    for name in ("crucible", "paper"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, symlinks=True)
    for name in ("pyproject.toml", "LICENSE", ".dvcignore", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "source")
    run_shell(tmp_path, "cd source; git init -q; git add -A; git commit -qm all; python -m venv --without-pip ../env")
    # Reuse the installed dependencies. The .pth files in their directory, which point to the checkout, are not read.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    (tmp_path / "env/bin/dvc").symlink_to(Path(sys.executable).with_name("dvc"))
    (tmp_path / "env/share").symlink_to(Path(sys.prefix, "share"))
    run_shell(tmp_path, f"{INSTALL_SCRIPTS[route]}; rm -rf source; crucible init mine")
    project, model = tmp_path / "mine", tiny_models.build_model("llama", tmp_path / "model")

    def run_in_project(script):
        return run_shell(project, f". ../env/bin/activate; {script}")

    assert run_in_project("python -c 'import crucible; print(crucible.__file__)'").startswith(str(tmp_path))
    assert "is not recorded" in run_in_project("make paper >&2; cat README.md")
    settings = (project / "params.yaml").read_text().replace("HuggingFaceTB/SmolLM2-360M-Instruct", model.name)
    settings = settings.replace("max_tokens: 320", "max_tokens: 8").replace(
        "      judge:\n", "      judge:\n        yes: y\n        no: n\n"
    )
    # The section analysis is optional.
    settings = settings.partition("\nanalysis:")[0].replace("  mine:\n", "  mine: &mine\n") + "  big: *mine\n"
    (project / "params.yaml").write_text(settings)
    (project / "problems.csv").write_text("id;question;answer\n" + "".join(f"{n};{n} + 0?;{n}\n" for n in range(11)))
    assert "big: 0 of 66 runs" in run_in_project("make record STUDY=big MINUTES=0")
    run_in_project("make record paper")
    assert "On 11 problems, model under majority" in (project / "paper/paper.html").read_text(encoding="utf-8")
    assert json.loads(run_in_project("crucible plan mine --json"))["advice"][0]["scored_on"] == 6
    assert "The audit passed" in run_in_project("crucible audit")
    assert json.loads(run_in_project("crucible solve '1 + 1?' -n 2 --json"))["bill"]["policy"]["calls"] == 2


def test_tutorial_runs_on_a_real_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook.execute_notebook(ROOT / "docs/tutorial.ipynb", tmp_path / "out.ipynb", {})
    outputs = [output for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert all(
        text in printed for text in ("Chosen on 6 problems", "filed under the wrong problems", "The study is whole")
    )
    assert (tmp_path / "my-paper/paper/paper.pdf").exists()
