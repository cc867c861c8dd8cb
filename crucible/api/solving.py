"""Run one strategy on one question."""

import tempfile
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

from crucible.core import UNSCORED, CrucibleError, Problem, Strategy, Usage, get_by_name
from crucible.core.limits import MAX_QUESTION_LENGTH, validate_text
from crucible.engines import get_unsupported_capabilities
from crucible.grading.formats import resolve_format, validate_gold
from crucible.recording.capabilities import require_capabilities
from crucible.recording.pinning import pin_revisions
from crucible.recording.progress import record_with_progress
from crucible.recording.writer import open_writer
from crucible.report.project import TEMPLATE_DIRECTORY, find_project_root
from crucible.runtime.plan import Plan
from crucible.runtime.replay import Replay
from crucible.runtime.run import RunResult
from crucible.settings import Params, load_params, validate_params
from crucible.strategies import get_strategy_spec
from crucible.strategies.harnesses.trajectory import STATUS_NAMES, get_trajectory

DEFAULT_N = 8
MAX_N = 1000
DEFAULT_CAP_MULTIPLE = 32
"""A harness's default token cap is the policy's `max_tokens` times this."""
_USAGE_KEYS = ("calls", "submitted", "computed", "generated", "flops", "flops_submitted")
"""The JSON key of each field of `Usage`, in order."""


@dataclass(frozen=True)
class Solution:
    """The result of `solve`, whose fields are those of `crucible solve --json`.

    Attributes:
        policy: The policy model's name.
        arm: The strategy, verifier and budget, such as `weighted(judge)@8`.
        answers: The chosen answer. There are several in a tie, and none if no trace has an answer.
        evidence: A row for each trace: `text`, `reasoning`, `ending`, `answer`, `form`, `score`, `chosen`, `correct`
            (None without a gold) and, for a step that continues another, the index in this list of its `parent`.
        bill: The cost of the roles `policy` and `verifier`: `calls`, the token counts `submitted`, `computed` and
            `generated`, and `flops` and `flops_submitted`, which are None for a model of unknown size.
        status: How a harness ended, such as `accepted`. None for any other strategy.
        dialogue: A harness's turns, each with `role`, `text` and `tokens`.
    """

    policy: str
    arm: str
    answers: list[str]
    evidence: list[dict[str, Any]]
    bill: dict[str, dict[str, int | None]]
    status: str | None = None
    dialogue: list[dict[str, Any]] = field(default_factory=list)


def solve(
    question: str,
    strategy: str = "majority",
    n: int | None = None,
    *,
    study: str | None = None,
    verifier: str | None = None,
    model: str | None = None,
    seed: int = 0,
    gold: str | None = None,
) -> Solution:
    """Run one strategy on one question, as `crucible solve` does. No cassette is kept.

    Args:
        question: The question's text.
        strategy: The name of a built-in strategy or harness arm.
        n: The number of samples, beams, particles or simulations: 8 by default, and at most 1,000. For a harness, the
            cap on generated tokens: by default, 32 times the policy's `max_tokens`.
        study: The study in params.yaml whose models and prompts to use. The default is the first one or, outside a
            project, that of the `crucible init` template.
        verifier: A verifier of that study. The default, for a strategy that needs one, is its first.
        model: Another policy model: a name in params.yaml or on the Hugging Face hub, or a directory.
        seed: The run's seed.
        gold: The correct answer, to grade the traces against. A privileged strategy needs it.

    Returns:
        The answer, every trace, and the cost.

    Raises:
        CrucibleError: If an argument is invalid, or an engine cannot serve the strategy.
    """
    validate_text("question", question, MAX_QUESTION_LENGTH)
    if not question.strip():
        raise CrucibleError("The question is empty.")
    spec = get_strategy_spec(strategy)
    if spec.is_probe:
        raise CrucibleError(f"The strategy {strategy} is a probe, which chooses no answer. Name another --strategy.")
    if spec.is_privileged and not gold:
        raise CrucibleError(f"The strategy {strategy} reads the reference, so it needs --gold.")
    if n and n > MAX_N and not spec.is_harness:
        raise CrucibleError(f"n is {n}, and the limit is {MAX_N}.")
    plan, result = record_question(question, gold, *build_single_run_params(strategy, n, study, verifier, model, seed))
    has_flops = all(model.size != "unknown" for model in plan.models.values())
    answers_by_form = {result.forms[trace]: result.verdicts[trace].answer for trace in result.choice.chosen}
    trajectory = get_trajectory(result.choice)
    return Solution(
        policy=plan.models[plan.study.policy.model].name,
        arm=result.arm.name,
        answers=[answer for answer in answers_by_form.values() if answer],
        evidence=_build_evidence_rows(result, has_gold=bool(gold)),
        bill={role: _serialise_usage(usage, has_flops) for role, usage in vars(result.compute).items()},
        status=STATUS_NAMES[trajectory.status] if trajectory else None,
        dialogue=[{"role": turn.role, "text": trace.text, "tokens": trace.tokens} for turn, trace in result.dialogue],
    )


def record_question(
    question: str,
    gold: str | None,
    study_name: str,
    params: Params,
    custom_strategies: Mapping[str, Strategy] | None = None,
) -> tuple[Plan, RunResult]:
    """Record a study of one run on `question` in a temporary cassette, and return its plan and that run's result."""
    with tempfile.TemporaryDirectory() as directory:
        plan = Plan(study_name, params, Path(directory), custom_strategies or {})
        require_capabilities(plan, {model: get_unsupported_capabilities(model) for model in plan.models.values()})
        answer_format = plan.study.answer_format
        # Every run is graded, so a missing gold gets a placeholder. Its verdicts are not shown.
        gold = gold or ("A" if answer_format.answer_type == "choice" else "0")
        validate_gold(gold, resolve_format(answer_format, gold))
        problem = Problem("question", question, gold, answer_format=answer_format)
        plan = replace(plan, params=pin_revisions(params, study_name))
        with open_writer(plan.directory) as writer:
            record_with_progress(plan, [problem], writer)
        (result,) = Replay(plan, writer).get_results(plan.study.arms[0])
    return plan, result


def build_single_run_params(
    strategy: str, n: int | None, study: str | None, verifier: str | None, model: str | None, seed: int
) -> tuple[str, Params]:
    """Return a study's name, and settings that reduce it to one run. The arguments are those of `solve`."""
    try:
        project = find_project_root()
    except CrucibleError:
        project = TEMPLATE_DIRECTORY
    settings = load_params(project / "params.yaml").model_dump(exclude_unset=True)
    studies = settings.get("studies", {})
    study_name = study or next(iter(studies), "")
    study_settings, models = get_by_name("study", study_name, studies), settings["models"]
    if study_settings["problems"].get("game"):
        raise CrucibleError(f"The study {study_name} plays a game, and cannot take a question. Name another --study.")
    spec, policy, verifiers = get_strategy_spec(strategy), study_settings["policy"], study_settings.get("verifiers", {})
    verifier = verifier or (next(iter(verifiers), None) if spec.needs_verifier else None)
    if n is None:
        n = DEFAULT_CAP_MULTIPLE * policy["max_tokens"] if spec.is_harness else DEFAULT_N
    study_settings |= {
        "proof_judge": None,
        "problems": {"benchmark": "question", "count": 1},
        "seeds": [seed],
        "verifiers": {verifier: get_by_name("verifier", verifier, verifiers)} if verifier else {},
        "arms": [{"strategy": strategy, "n": n, "verifier": verifier}],
    }
    if model:
        models[policy["model"]] = models.get(model, {"name": model})
    return study_name, validate_params({"models": models, "studies": {study_name: study_settings}}, "Solving")


def _serialise_usage(usage: Usage, has_flops: bool) -> dict[str, int | None]:
    counts = zip(_USAGE_KEYS, astuple(usage), strict=True)
    return {key: None if "flops" in key and not has_flops else count for key, count in counts}


def _build_evidence_rows(result: RunResult, *, has_gold: bool) -> list[dict[str, Any]]:
    index_by_trace = {trace: index for index, trace in enumerate(result.choice.evidence)}
    rows = []
    for trace in index_by_trace:
        verdict, trace_score = result.verdicts.get(trace), result.scores.get(trace)
        rows.append(
            {
                "parent": index_by_trace.get(trace.parent),
                "text": trace.text,
                "reasoning": "".join(part.reasoning or "" for part in trace.parts) or None,
                "ending": trace.finish_reason,
                "answer": verdict and verdict.answer,
                "form": result.forms.get(trace),
                "score": trace_score.score if trace_score and trace_score.score != UNSCORED else None,
                "chosen": trace in result.choice.chosen,
                "correct": verdict.correct if verdict and has_gold else None,
            }
        )
    return rows
