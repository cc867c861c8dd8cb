"""A complete project on the scripted engines, which DVC builds in the same way as the paper."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from scripted import ScriptedEngines, build_scripted_reply, build_toy_plan, build_toy_settings, record_plan

from crucible.core import JudgeScore

ROOT = Path(__file__).parents[1]
MARKUP = '<img src=x onerror="document.title=`ran`"></script><script>document.title="ran"</script> **bold**'
OVERRIDES = {
    "studies__toy__arms": [
        {"strategy": "majority", "n": 8},
        {"strategy": "oracle", "n": 8},
        {"strategy": "best_of_n", "verifier": "judge", "n": 4},
        {"strategy": "beam", "verifier": "judge", "n": 3},
    ]
}
CELLS = [
    """from crucible.analysis.intervals import curve
from crucible.report import plots, wording
from crucible.report.project import open_study, section
from crucible.report.results import Results
from crucible.settings import Params""",
    'models = section("models")\nstudies = section("studies")',
    """study = open_study("toy", Params(models=models, studies=studies))
points = curve(study.sampling_runs, 0.95)
results = Results("toy", study.evidence(points))
results.figure("toy", plots.curve(points))""",
    """voting = points[points["strategy"] == "majority"]
results.on(study.evidence(voting)).numbers(vote=wording.accuracy(voting.iloc[-1]))""",
    """results.table("said", study.get_samples()[["response"]].drop_duplicates())""",
    """results.measured_by("record").numbers(hardware=next(iter(study.cassette.manifest.engines.values()))["hardware"])
print(study.get_samples()["response"][0])
results.save()""",
]
PAPER = """#import "style.typ": *
#show: paper.with[Toy]
A vote gets #num("toy.vote") in #num("timing.seconds") seconds.
#plot("toy", "A curve")[A curve.]
#tabled("toy.said")[What was said.]
"""


def build_stage(command, deps, outs, **fields):
    out_entries = [{out: {"cache": False, "persist": out == "README.md"}} for out in outs]
    return {"cmd": f"python -m crucible.{command}", "deps": deps, "outs": out_entries, **fields}


def build_frozen_stage(out):
    return {"cmd": "false", "frozen": True, "outs": [{out: {"cache": False, "persist": True}}]}


STAGES = {
    "record": build_frozen_stage("cassettes/toy"),
    "time": build_frozen_stage("paper/results/timing.json") | {"deps": ["timer.txt"], "params": ["studies.toy.seeds"]},
    "toy": build_stage(
        "report.notebook toy",
        ["notebooks/toy.ipynb", "cassettes"],
        ["notebooks/executed/toy.ipynb", "figures/toy.svg", "paper/results/toy.json"],
        params=["models", "studies"],
    ),
    "paper": build_stage(
        "report.paper",
        [*(f"paper/{name}" for name in ("main.typ", "style.typ", "style.css", "finding.md", "results")), "figures"],
        ["paper/paper.pdf", "paper/paper.html", "README.md"],
    ),
}


def build_markup_reply(job):
    """Prefix each sample with `MARKUP`, and score at random, so that the judge sometimes prefers a wrong answer."""
    reply = build_scripted_reply(job)
    if isinstance(reply, JudgeScore):
        return replace(reply, score=round(Random(job.request.key).random(), 2))
    return replace(reply, text=f"{MARKUP} {reply.text}")


def run_shell(directory, script):
    """Run `script` in `directory` with this environment's programs, and return its standard output."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    author = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    environment = os.environ | author | {"PATH": path, "DVC_NO_ANALYTICS": "1"}
    return subprocess.check_output(["sh", "-ec", script], cwd=directory, env=environment, text=True)


def build_toy_project(directory):
    record_plan(build_toy_plan(directory / "cassettes", **OVERRIDES), ScriptedEngines(reply=build_markup_reply))
    files = {
        "params.yaml": json.dumps(build_toy_settings(**OVERRIDES), indent=1),
        "dvc.yaml": json.dumps({"stages": STAGES}, indent=1),
        "README.md": "# Toy\n\nIt needs Python 3.11.\n\n<!-- finding: here -->\n<!-- end of finding -->\n",
        "timer.txt": "a stopwatch",
        "paper/main.typ": PAPER,
        "paper/finding.md": "A vote gets {toy.vote}.\n",
        "paper/results/timing.json": '{"seconds": {"value": "12"}}',
    }
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    for name in ("paper/style.typ", "paper/style.css", ".dvcignore"):
        shutil.copy(ROOT / name, directory / name)
    cells = [new_markdown_cell("# Does voting pay?"), *map(new_code_cell, CELLS)]
    cells[2].metadata["tags"] = ["parameters"]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    (directory / "notebooks").mkdir()
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), directory / "notebooks/toy.ipynb")
    run_shell(directory, "dvc init --no-scm; dvc config core.check_update false; dvc commit -f record time; dvc repro")
    return directory
