"""Scripted search trees. A test defines which step follows each path, and the score of each path."""

import random
import tempfile

from scripted import ScriptedEngines, build_toy_plan, record_plan

from crucible.core import GenerateRequest, Generation, JudgeScore, Segment, compute_digest
from crucible.studies.study import ReplayedStudy

JUDGE_QUERY_TOKENS = 2
"""Tokens that follow the solution in the judge's prompt."""


def build_tree_engines(choose_step, score_path, order=0):
    """`choose_step(path, request)` returns a step's name or a final answer, optionally with a mean log-probability."""

    def build_segments(job, path):
        return [
            Segment(compute_digest([job.question, path[:depth]]), 3 if depth else 5) for depth in range(len(path) + 1)
        ]

    def build_reply(job):
        path = get_path(job.trace)
        if not isinstance(job.request, GenerateRequest):
            path = path[: job.request.steps]
            return JudgeScore(
                score_path(path),
                (*build_segments(job, path), Segment(compute_digest([job.question, path, "?"]), JUDGE_QUERY_TOKENS)),
            )
        start = len(path)
        while len(path) == start or not (job.request.stop or isinstance(path[-1], int)):
            step = choose_step(path, job.request)
            step, mean_logprob = step if isinstance(step, tuple) else (step, -0.5)
            path += (step,)
        text = "".join(f"The answer is {step}." if isinstance(step, int) else f"{step}\n\n" for step in path[start:])
        finish_reason = "cap" if path[-1] == "long" else "end" if isinstance(path[-1], int) else "stop"
        output = Segment(build_segments(job, path)[-1].prefix_hash, 3 * (len(path) - start))
        return Generation(text, finish_reason, mean_logprob, tuple(build_segments(job, path[:start])), output)

    return ScriptedEngines(order, build_reply)


def get_path(trace):
    words = (step.split()[-1].rstrip(".") for step in trace.text.split("\n\n") if step)
    return tuple(int(word) if word.isdigit() else word for word in words)


def build_step_lookup(children):
    """Return a `choose_step` under which the k-th sample from a path is the k-th of its `children`."""
    return lambda path, request: children[path][request.index]


def create_rng(path, request):
    return random.Random(f"{request.seed} {path}")


def build_tree_plan(directory, arms, problems=1, seeds=(0,), combine="last", **changes):
    arm_settings = [{"strategy": name, "n": n, "verifier": None if name == "adaptive" else "judge"} for name, n in arms]
    return build_toy_plan(
        directory,
        studies__toy__arms=arm_settings,
        studies__toy__problems__count=problems,
        studies__toy__seeds=list(seeds),
        studies__toy__policy__max_tokens=500,
        studies__toy__verifiers__judge__combine=combine,
        **changes,
    )


def run_arms(engines, arms, **settings):
    """The right answer to the first problem is 1."""
    with tempfile.TemporaryDirectory() as directory:
        plan = build_tree_plan(directory, arms, **settings)
        record_plan(plan, engines)
        return ReplayedStudy.open(plan).outcomes


def run_search(strategy, n, children, scores, **settings):
    (result,) = run_arms(
        build_tree_engines(build_step_lookup(children), lambda path: scores[path[-1]]), [(strategy, n)], **settings
    )
    return result


def get_paths(traces):
    return [get_path(trace) for trace in traces]
