"""Once every domain is recorded, the paper renders the complete frontier section with no other edit."""

import re
import shutil
from random import Random

import pytest
from ruamel.yaml import YAML
from scripted import TOY_PROBLEMS, ScriptedEngines, build_scripted_reply, record_plan
from toy_project import ROOT, run_shell

from crucible.core import FlopsModel, Generation, JudgeRequest, JudgeScore, Segment, compute_digest
from crucible.datasets import load_problems
from crucible.engines import open_engine
from crucible.games import generate_problems
from crucible.runtime.plan import Plan
from crucible.settings import load_params
from crucible.studies.study import ReplayedStudy
from support.frontier_domains import collect_complete_regrets, open_domains
from support.games import generate_game

PROBLEM_COUNT = 7
FREE_TEXT_ANSWERS = {"target": "{} + {} * {}", "floorplan": "A: 1, {}\nB: 2, {}\nC: 3, {}"}


def build_reply(job):
    rng, prompt = Random(job.request.key), (Segment(compute_digest(job.question), 20),)
    if isinstance(job.request, JudgeRequest):
        return JudgeScore(round(rng.random(), 2), prompt)
    if job.question.startswith("What"):
        return build_scripted_reply(job)
    if job.messages:
        text = rng.choice(job.request.options)
    elif job.question.startswith("Make"):
        text = FREE_TEXT_ANSWERS["target"].format(*rng.sample(re.findall(r"\d+", job.question)[1:], 3))
    else:
        text = FREE_TEXT_ANSWERS["floorplan"].format(*rng.choices("12", k=3))
    return Generation(text, "end", -0.2, prompt, Segment(job.request.key, 4))


def open_stub_engine(model):
    if model.is_uniform:
        return open_engine(model)
    engine = ScriptedEngines(reply=build_reply)(model)
    engine.flops_model = FlopsModel(10**9 if "1.7B" in model.name else 2 * 10**8, 10, 100)
    return engine


def test_paper_renders_the_complete_frontier_section(tmp_path):
    for name in ("paper", "figures", "notebooks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("README.md", "dvc.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    yaml = YAML(typ="safe", pure=True)
    settings = yaml.load(ROOT / "params.yaml")
    design = settings["frontier"]
    design |= {"pilot": 4, "scored": PROBLEM_COUNT - 4}
    del design["domains"]["code"]
    settings["analysis"]["resamples"] = 100
    for domain in (domain for domain in design["domains"].values() if "budget" in domain):
        domain["budget"] = 20
    studies = {domain.get(field) for domain in design["domains"].values() for field in ("study", "bigger")} - {None}
    studies |= {"target-random", "floorplan-random"}
    for name in studies:
        study = settings["studies"][name]
        problems = study["problems"] if "game" in study["problems"] else {"benchmark": "toy"}
        study |= {"problems": problems | {"count": PROBLEM_COUNT}, "seeds": [0]}
    yaml.dump(settings, tmp_path / "params.yaml")
    params = load_params(tmp_path / "params.yaml")

    def open_study(name, params):
        return ReplayedStudy.open(Plan(name, params, tmp_path / "cassettes"))

    for name in sorted(studies):
        assert name == "target-random" or collect_complete_regrets(open_domains(params, open_study)) is None
        plan = Plan(name, params, tmp_path / "cassettes")
        problems = load_problems(plan.study.problems) if plan.study.problems.game else TOY_PROBLEMS
        record_plan(plan, open_stub_engine, problems)
    regrets = collect_complete_regrets(open_domains(params, open_study))
    assert list(regrets.index) == ["facts", "floorplan, as a game", "target, as a game", "word problems"]
    run_shell(tmp_path, "python -m crucible.report.notebook claims frontier; python -m crucible.report.paper")
    html = (tmp_path / "paper/paper.html").read_text(encoding="utf-8")
    section = re.search(r"Where search pays</h.*?(?=<h2)", html, re.DOTALL)[0]
    assert "<td>not recorded" not in section
    assert section.count("<img") == 3
    assert section.count('class="hint"') >= 8
    assert all(part in section for part in ("always voting", "beam(checker)@16", "voting at equal FLOPs"))


@pytest.mark.parametrize("name", ["target", "floorplan"])
def test_game_generated_from_a_problem_id_equals_the_recorded_game(name):
    for problem in generate_problems(name, 3, ROOT)[::25]:
        assert generate_game(problem.id, 3) == problem.game
