"""The recipe in docs/cassettes.md, for a cassette that is too large for git."""

import json
import re

import pytest
from scripted import build_toy_plan, build_toy_settings, record_plan, replay_plan
from toy_project import ROOT, run_shell

from crucible.core import CrucibleError


def build_dvc_yaml(is_cached):
    out = {"cassettes/toy": {"cache": is_cached, "persist": True}}
    return json.dumps({"stages": {"record-toy": {"cmd": "false", "frozen": True, "outs": [out]}}})


def test_cassette_pushed_to_a_remote_replays_in_a_fresh_clone(tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    plan = build_toy_plan(origin / "cassettes")
    record_plan(build_toy_plan(origin / "cassettes"), minutes=0)
    (origin / "params.yaml").write_text(json.dumps(build_toy_settings()))
    (origin / "dvc.yaml").write_text(build_dvc_yaml(is_cached=False))
    (origin / ".dvc").mkdir()
    for name in (".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"):
        (origin / name).write_bytes((ROOT / name).read_bytes())
    run_shell(origin, "git init -q; git add .; git commit -qm empty")
    record_plan(plan)

    (origin / "dvc.yaml").write_text(build_dvc_yaml(is_cached=True))
    (recipe,) = re.findall(r"```sh\n(.*?dvc push.*?)```", (ROOT / "docs/cassettes.md").read_text(), re.DOTALL)
    run_shell(origin, recipe.replace("math500-gpu", "toy").replace("/mnt/store", str(tmp_path / "store")))
    assert "cassettes/toy" not in run_shell(origin, "git ls-files")

    run_shell(tmp_path, "git clone -q origin clone")
    with pytest.raises(CrucibleError, match="dvc pull"):
        replay_plan(build_toy_plan(clone / "cassettes"))
    with pytest.raises(CrucibleError, match="dvc pull"):
        record_plan(build_toy_plan(clone / "cassettes"))
    run_shell(clone, "dvc pull")
    assert replay_plan(build_toy_plan(clone / "cassettes")) == replay_plan(plan) != []
