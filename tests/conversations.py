"""A scripted chat model, and helpers that run a harness against it."""

from collections import defaultdict, deque
from dataclasses import replace

from scripted import ScriptedEngines, build_toy_plan, record_plan

from crucible.core import Generation, OutputReference, Problem, Segment, compute_digest
from crucible.studies.study import ReplayedStudy

REFERENCE = "Count the six red hens and then add the one grey goose to get seven."
PROBLEM = Problem("p", "What is 6 + 1?", "7", worked_solution=REFERENCE)
RIGHT, WRONG = "The answer is 7.", "The answer is 8."
TURN_KINDS = {
    "Reply Yes if it is": ("ruling", "Yes"),
    "what is wrong": ("critique", "Look again."),
    "How likely": ("chance", "6"),
    "your reasons": ("rationale", "It seems so."),
    "Do you want to": ("wish", "No"),
    "Write your question": ("question", "What is six?"),
    "Answer this question": ("finding", "Half a dozen."),
    "Write a short plan": ("plan", "Add them."),
    "Summarise": ("summary", "It added."),
    "Mark the submitted proof": ("mark", "7"),
}


def render_messages(*messages):
    return "\n".join(
        "".join(part.text if isinstance(part, OutputReference) else part for part in parts) for _, parts in messages
    )


def classify_turn(job):
    result = next((kind for phrase, kind in TURN_KINDS.items() if phrase in render_messages(job.messages[-1])), None)
    return result or (("attempt", "I once got 7.") if job.request.run_seed < 0 else ("answer", RIGHT))


class ScriptedChatModel:
    """For each kind of turn, it gives the listed replies in order and then a default.

    A reply is text, the fields of a `Generation`, or a function of the job.
    """

    def __init__(self, **replies):
        self._replies, self.jobs = defaultdict(deque, {kind: deque(item) for kind, item in replies.items()}), []

    def __call__(self, job):
        kind, default = classify_turn(job)
        self.jobs.append((kind, job))
        scripted = self._replies[kind].popleft() if self._replies[kind] else default
        scripted = scripted(job) if callable(scripted) else scripted
        fields = {"text": scripted} if isinstance(scripted, str) else dict(scripted)
        expected_tokens = fields.pop("tokens", 1 if job.request.options else 10)
        prompt, tokens = (Segment(job.request.template, 20),), min(expected_tokens, job.request.max_tokens)
        reply = Generation(
            default,
            "end" if tokens == expected_tokens else "cap",
            -0.5,
            prompt,
            Segment(compute_digest(job.request.key), tokens),
        )
        return replace(reply, **fields)

    @property
    def kinds(self):
        return " ".join(kind for kind, _ in self.jobs)

    def get_prompts(self, *kinds):
        return [render_messages(*job.messages) for kind, job in self.jobs if kind in kinds]


def build_harness_plan(directory, *arms, cap=10_000, **changes):
    study = {"problems": {"benchmark": "toy", "count": 1}, "seeds": [0], "verifiers": {}} | changes
    study["arms"] = [{"strategy": arm, "n": cap} if isinstance(arm, str) else arm for arm in arms]
    return build_toy_plan(directory, **{f"studies__toy__{name}": value for name, value in study.items()})


def record_and_replay(directory, arm, script, problems=(PROBLEM,), **changes):
    """Record one run of `arm`, and return its replayed result."""
    plan = build_harness_plan(directory, arm, **changes)
    record_plan(plan, ScriptedEngines(reply=script), list(problems))
    (result,) = ReplayedStudy.open(plan).outcomes
    return result
