"""Write the projects in this directory with the code of commit fd112da, the first release of cassette format 1.

PYTHONPATH=CHECKOUT:CHECKOUT/tests python write_projects.py
"""

import json
from pathlib import Path

from crucible.problems import load_tasks
from crucible.recording.plan import Plan
from scripted import ScriptedEngines, reply_to, settings

from crucible.core import CrucibleError
from crucible.recording.recorder import record
from crucible.recording.writer import writing_to
from crucible.settings import load_params

NUMBERS = "id,question,answer\n" + "".join(f"p{n},What is {n} + 1?,{n + 1}\n" for n in range(5))
WORDS = NUMBERS + "w,What is 6 + 1 in words?,seven\n"
FILES = {
    "numbers": NUMBERS,
    "words": WORDS,
    "interrupted": WORDS,
    "placeholder": NUMBERS + "x,What is 7 + 1?,n/a\n",
    "columns": "id,question,answer,choices,answer_type\n"
    + "".join(f'p{n},What is {n} + 1?,{n + 1},"[{n}, {n + 1}]",integer\n' for n in range(5)),
}

for name, text in FILES.items():
    project = Path(__file__).parent / name
    project.mkdir()
    arms = [{"strategy": "majority", "n": 2}, {"strategy": "adaptive", "n": 4}]
    content = settings(
        studies__toy__problems={"file": "problems.csv"},
        studies__toy__seeds=[0],
        studies__toy__verifiers={},
        studies__toy__arms=arms,
    )
    (project / "params.yaml").write_text(json.dumps(content) + "\n")
    (project / "problems.csv").write_text(text)
    plan = Plan("toy", load_params(project / "params.yaml"), project / "cassettes")
    remaining = iter(range(8 if name == "interrupted" else 1000))

    def reply_until_failure(job, remaining=remaining):
        if next(remaining, None) is None:
            raise CrucibleError("The server is gone.")
        return reply_to(job)

    try:
        with writing_to(plan.folder) as writer:
            tasks = load_tasks(plan.study.problems, project)
            record(plan, tasks, writer, engines=ScriptedEngines(reply=reply_until_failure))
    except CrucibleError:
        # Git ignores the name spool.jsonl.
        (plan.folder / "spool.jsonl").rename(project / "unsealed.jsonl")
