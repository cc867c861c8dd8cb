import json
import re
import shutil

import pytest
import typst
from toy_project import ROOT

from crucible.core import CrucibleError
from crucible.report.paper import build_paper, fill_readme


@pytest.fixture
def project(tmp_path):
    for name in ("paper", "figures"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "README.md", tmp_path)
    return tmp_path


def test_paper_and_readme_show_stored_values_and_html_is_self_contained(project):
    path = project / "paper/results/curve.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"one_sample": {"value": "<b>edited</b>"}}))
    build_paper(project)
    fill_readme(project)
    html = (project / "paper/paper.html").read_text()
    assert "&lt;b>edited" in html
    assert "<b>edited" in (project / "README.md").read_text()
    assert "<script" not in html
    assert "<link" not in html
    assert {source[:5] for source in re.findall(r'src="([^"]*)"', html)} == {"data:"}


@pytest.mark.parametrize(
    ("addition", "error_type"),
    [('#num("curve.nothing")', typst.TypstError), ("#align(center)[Lost]", CrucibleError)],
)
def test_missing_key_or_dropped_content_fails_the_build(project, addition, error_type):
    with (project / "paper/sections/limits.typ").open("a") as section:
        section.write(addition)
    with pytest.raises(error_type):
        build_paper(project)
