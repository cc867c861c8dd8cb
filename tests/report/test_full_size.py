"""The cost of `math500-gpu` is estimated with no model or data, and the paper shows the study once it is recorded."""

import json
import re
import shutil
from random import Random

from ruamel.yaml import YAML
from scripted import TOY_PROBLEMS, ScriptedEngines, build_scripted_reply, record_plan
from toy_project import ROOT, run_shell

from crucible.core import RewardRequest, StepScores
from crucible.runtime.plan import Plan
from crucible.settings import load_params

STUDIES = ("math500-gpu", "math500-gpu-big")


def test_dry_run_needs_no_torch_model_or_data(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    command = "CRUCIBLE_DATA=nowhere python -X importtime -m crucible record math500-gpu --dry-run --json 2> imports"
    policy, verifier = json.loads(run_shell(tmp_path, command))["lacking"]
    assert not re.search(r"\| +torch$", (tmp_path / "imports").read_text(), re.MULTILINE)
    sample_count = 500 * 3 * 64
    assert policy["calls"] == verifier["calls"] > sample_count
    assert policy["tokens_generated"] > sample_count * 2048
    # Qwen2.5-1.5B has 1.31 billion weights outside its embeddings.
    assert 2 < verifier["flops"] / verifier["tokens_read"] / 1.31e9 < 2.5


def build_reply_with_rewards(job):
    if not isinstance(job.request, RewardRequest):
        return build_scripted_reply(job)
    rng, steps = Random(job.request.key), job.trace.get_steps(job.request.separator)
    return StepScores(tuple(round(rng.random(), 2) for _ in steps), job.trace.parts[-1].prompt)


def test_paper_shows_the_study_once_recorded_with_no_other_edit(tmp_path):
    for name in ("paper", "figures", "notebooks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "README.md", tmp_path)
    yaml = YAML(typ="safe", pure=True)
    settings = yaml.load(ROOT / "params.yaml")
    for name in STUDIES:
        settings["studies"][name] |= {"problems": {"benchmark": "toy", "count": 4}, "seeds": [0]}
    yaml.dump(settings, tmp_path / "params.yaml")
    # The real stage also runs other notebooks.
    stage = {"cmd": "unused", "params": ["models", "studies", "analysis"]}
    yaml.dump({"stages": {"full_size": stage}}, tmp_path / "dvc.yaml")

    def record_and_build_section(**options):
        for name in STUDIES:
            plan = Plan(name, load_params(tmp_path / "params.yaml"), tmp_path / "cassettes")
            record_plan(plan, ScriptedEngines(reply=build_reply_with_rewards), TOY_PROBLEMS, **options)
        run_shell(tmp_path, "python -m crucible.report.notebook full_size; python -m crucible.report.paper")
        html = (tmp_path / "paper/paper.html").read_text(encoding="utf-8")
        return re.search(r"At full size</h.*?Limits</h", html, re.DOTALL)[0]

    unrecorded = record_and_build_section(minutes=0)
    assert "The study is not recorded" in unrecorded
    assert "Tokens generated" in unrecorded
    assert "<img" not in unrecorded
    recorded = record_and_build_section()
    assert "not recorded" not in recorded
    assert "dry run" not in recorded
    assert all(text in recorded for text in ("<img", "mcts, Skywork PRM", "Against the big model", "Exchange rates"))
