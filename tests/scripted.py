"""A stub engine whose replies are a function of their requests, and a small study that runs on it."""

import copy
import random
from pathlib import Path

import psutil

from crucible.core import Engine, FlopsModel, GenerateRequest, Generation, JudgeScore, Problem, Segment, compute_digest
from crucible.recording.recorder import record_study
from crucible.recording.writer import open_writer
from crucible.runtime.plan import Plan
from crucible.settings import Params
from crucible.studies.study import ReplayedStudy

TOY_PROBLEMS = [Problem(f"p{number}", f"What is {number} + 1?", str(number + 1)) for number in range(12)]
TOY_SETTINGS = {
    "models": {
        "small": {"name": "small", "revision": "a" * 40},
        "large": {"name": "large", "revision": "b" * 40},
    },
    "studies": {
        "toy": {
            "problems": {"benchmark": "toy", "count": 4},
            "seeds": [0, 1],
            "policy": {"model": "small", "user": "{question}", "temperature": 0.7, "max_tokens": 50},
            "verifiers": {
                "judge": {"model": "large", "user": "{question} {solution}"},
                "self": {"model": "small", "user": "{question} {solution}"},
            },
            "arms": [
                {"strategy": "majority", "n": 8},
                {"strategy": "oracle", "n": 8},
                {"strategy": "best_of_n", "verifier": "judge", "n": 4},
                {"strategy": "weighted", "verifier": "judge", "n": 4},
                {"strategy": "weighted", "verifier": "self", "n": 4},
            ],
        }
    },
}
MODEL_CALL_COUNT = 4 * 2 * (8 + 4 + 4)


def build_toy_settings(**overrides):
    """Return a copy of `TOY_SETTINGS` with overrides such as `studies__toy__seeds=[0]`."""
    settings = copy.deepcopy(TOY_SETTINGS)
    for path, value in overrides.items():
        *parent_names, field_name = path.split("__")
        section = settings
        for name in parent_names:
            section = section[name]
        section[field_name] = value
    return settings


def build_toy_plan(directory, strategies=None, **overrides):
    return Plan("toy", Params.model_validate(build_toy_settings(**overrides)), Path(directory), strategies or {})


def build_scripted_reply(job):
    """Answer or judge a question of the form "What is N + 1?", with a pseudo-random error."""
    question = Segment(compute_digest(job.question), 5)
    steps = tuple(part.output for part in job.trace.parts)
    if not isinstance(job.request, GenerateRequest):
        is_correct = job.trace.text.endswith(f" {int(job.question.split()[2]) + 1}.")
        return JudgeScore(random.Random(job.request.key).randint(2, 7) / 10 + 0.2 * is_correct, (question, *steps))
    rng = random.Random(job.request.seed)
    if job.request.stop and not steps:
        return Generation("Think.\n\n", "stop", -0.5, (question,), Segment("think", 3), (7, 8, 9))
    answer = int(job.question.split()[2]) + rng.choice([1, 1, 2, 3])
    text, finish_reason = (f"The answer is {answer}.", "end") if rng.random() < 0.85 else ("Well, 1 + ", "cap")
    output = Segment(compute_digest([question, steps, text]), 10)
    return Generation(text, finish_reason, -0.5, (question, *steps), output)


class ScriptedEngines(Engine):
    """A factory to pass as `engines`. It answers with `reply(job)`, in an order that the seed `order` shuffles."""

    def __init__(self, order=0, reply=build_scripted_reply):
        self.served_requests = []
        self._rng, self._reply = random.Random(order), reply

    def __call__(self, model):
        engine = copy.copy(self)
        engine.flops_model = FlopsModel(1000, 3, 200) if model.name == "small" else FlopsModel(5000, 7, 400)
        engine.provenance = {"engine": "scripted", "hardware": "none"}
        return engine

    def serve(self, queue):
        while queue:
            queue.rotate(self._rng.randrange(len(queue)))
            job = queue.popleft()
            self.served_requests.append(job.request)
            yield job, self._reply(job)


def patch_engines(monkeypatch, engines):
    """Make `record`, `solve`, `crux` and `measure` use `engines`, and look up no model on the hub."""
    monkeypatch.setattr("crucible.recording.progress.open_engine", engines)
    monkeypatch.setattr("crucible.recording.progress.load_flops_model", lambda model: None)
    monkeypatch.setattr("crucible.recording.pinning.resolve_revision", lambda name: "1" * 40)


def record_plan(plan, engines=None, problems=TOY_PROBLEMS, **options):
    """Record `plan`, and return the engines that answered."""
    engines = engines or ScriptedEngines()
    with open_writer(plan.directory) as writer:
        record_study(plan, problems[: plan.study.problems.count], writer, engines=engines, **options)
    return engines


def replay_plan(plan):
    """Return the result of each run as a tuple that can be compared."""
    results = ReplayedStudy.open(plan).outcomes
    return [(run.arm, run.problem, run.seed, run.choice, run.compute, run.accuracy) for run in results]


def get_listening_addresses():
    """Return the IP addresses on which this process and its descendants listen."""
    pids = {process.pid for process in (psutil.Process(), *psutil.Process().children(recursive=True))}
    connections = (connection for connection in psutil.net_connections() if connection.pid in pids)
    return {connection.laddr.ip for connection in connections if connection.status == "LISTEN"}
