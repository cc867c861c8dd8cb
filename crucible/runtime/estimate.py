"""Estimate the calls that a cassette lacks, by running the strategies against synthetic replies."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from statistics import fmean

from crucible.cassettes.cassette import Cassette
from crucible.cassettes.manifest import ManifestProblem
from crucible.core import (
    UNKNOWN_FLOPS_MODEL,
    ChatRequest,
    DryRunLengths,
    FlopsModel,
    GenerateRequest,
    Generation,
    ModelReply,
    ModelRequest,
    Reply,
    Request,
    Usage,
    split_steps,
)
from crucible.runtime.meter import Charge, itemise_model_call, sum_charges
from crucible.runtime.plan import Plan
from crucible.runtime.scheduler import execute_runs
from crucible.settings import Policy
from crucible.strategies import get_strategy_spec

ASSUMED_PROMPT_TOKENS = 100
"""Used until a recording gives a measured mean."""
RATED_PROOF_PROMPT_TOKENS = 5_000
"""The same for a rated proof with its reference and guidelines: about their mean, in SmolLM2's tokens."""
MIN_ASSUMED_STEPS = 5
MAX_TOKENS_PER_STEP = 128
"""A larger `max_tokens` is assumed to give more steps."""
SAMPLED_PROBLEM_COUNT = 1
"""Of the problems that have no call yet and the same arms, this many are run, and their usage is scaled."""


@dataclass(frozen=True)
class UsageEstimate:
    """The calls that a cassette lacks.

    Attributes:
        missing_usage: By model id. Its FLOPs are zero if the model's size is unknown.
        lengths: The lengths of the synthetic replies.
        is_measured: Whether `lengths` are the cassette's means, rather than the token cap and assumed values.
        has_turns: Whether the study has conversations.
    """

    missing_usage: dict[str, Usage]
    lengths: DryRunLengths
    is_measured: bool
    has_turns: bool = False

    @property
    def basis(self) -> str:
        """The assumptions, as sentences."""
        prompt, tokens, steps = self.lengths.prompt_tokens, self.lengths.tokens, self.lengths.steps
        turns = " Verdicts and tool calls are drawn at random, with no reasoning before them." * self.has_turns
        if self.is_measured:
            return f"Assuming {tokens} tokens and {steps} steps a sample, the means so far.{turns}"
        in_steps = "" if self.has_turns else f", in {steps} steps"
        return f"Assuming a prompt of {prompt:,} tokens, and every sample at its cap of {tokens:,}{in_steps}.{turns}"


def estimate_without_data(
    plan: Plan, cassette: Cassette, flops_models: Mapping[str, FlopsModel] | None = None
) -> UsageEstimate:
    """Estimate the missing calls without loading the problems: placeholders replace those that the manifest lacks.

    Args:
        plan: The study. Without `problems.count`, only the manifest's problems are estimated.
        cassette: The calls that are recorded.
        flops_models: By model id. They override those of the manifest and of params.yaml.

    Returns:
        The missing usage of each model.
    """
    recorded = cassette.manifest.problems if cassette.manifest.selection == plan.selection else []
    names = map(str, range(len(recorded), plan.study.problems.count or 0))
    problems = [*recorded, *(ManifestProblem(id=f"#{name}", digest=name, reference=name) for name in names)]
    declared = {model.id: model.declared_flops_model for model in plan.models.values() if model.declared_flops_model}
    flops_models = {**declared, **cassette.manifest.models, **(flops_models or {})}
    return estimate_missing_usage(plan, cassette, problems, flops_models)


class DryRunReplies:
    """Answers a request from the cassette, or else synthetically. `on_miss` gets each new model call once."""

    def __init__(self, plan: Plan, cassette: Cassette, on_miss: Callable[[ModelRequest, ModelReply], None]) -> None:
        policy = plan.study.policy
        measured_lengths = _measure_lengths(policy, cassette)
        self.is_measured = measured_lengths is not None
        self.lengths = measured_lengths or DryRunLengths(
            policy.separator,
            policy.max_tokens,
            steps=max(MIN_ASSUMED_STEPS, policy.max_tokens // MAX_TOKENS_PER_STEP),
            prompt_tokens=RATED_PROOF_PROMPT_TOKENS if _has_proof_ratings(plan) else ASSUMED_PROMPT_TOKENS,
        )
        self._cassette, self._on_miss = cassette, on_miss
        self._synthetic_replies: dict[str, Reply] = {}

    def get_reply(self, request: Request) -> Reply:
        cassette, synthetic = self._cassette, self._synthetic_replies
        if reply := cassette.get_reply(request) or synthetic.get(request.key):
            return reply
        earlier_replies = [synthetic.get(key) or cassette.records[key].reply for key in getattr(request, "trace", ())]
        reply = request.build_dry_run_reply(
            self.lengths, [part.output for part in earlier_replies if isinstance(part, Generation)]
        )
        if isinstance(request, ModelRequest) and isinstance(reply, ModelReply):
            self._on_miss(request, reply)
        return synthetic.setdefault(request.key, reply)


def _has_proof_ratings(plan: Plan) -> bool:
    return any(arm.strategy == "rate_proof" for arm in plan.study.arms)


def estimate_missing_usage(
    plan: Plan, cassette: Cassette, problems: Sequence[ManifestProblem], flops_models: Mapping[str, FlopsModel]
) -> UsageEstimate:
    """Estimate the model calls that recording would make.

    Args:
        plan: The study, or the shard of it, to estimate.
        cassette: The calls that are recorded.
        problems: The study's problems, in order.
        flops_models: By model id. A model that is absent gets zero FLOPs.

    Returns:
        The missing usage of each model. It is exact in calls unless a strategy's calls depend on the replies.
    """
    flops_models = defaultdict(lambda: UNKNOWN_FLOPS_MODEL, flops_models)
    charges: dict[str, list[Charge]] = defaultdict(list)

    def charge_call(request: ModelRequest, reply: ModelReply) -> None:
        model_id = request.model_id
        charges[model_id].append(itemise_model_call("policy", (), model_id, flops_models[model_id], reply))

    replies = DryRunReplies(plan, cassette, charge_call)
    missing_usage: dict[str, Usage] = defaultdict(Usage)
    for sampled_digests, scale in _iter_problem_groups(plan, cassette, problems):
        charges.clear()
        for _ in execute_runs(plan.iter_runs(problems, flops_models, only=sampled_digests), replies.get_reply):
            pass
        for model_id, model_charges in charges.items():
            missing_usage[model_id] += Usage(
                *(round(amount * scale) for amount in astuple(sum_charges(model_charges).total))
            )
    has_turns = _has_proof_ratings(plan) or any(get_strategy_spec(arm.strategy).is_harness for arm in plan.study.arms)
    return UsageEstimate(dict(missing_usage), replies.lengths, replies.is_measured, has_turns)


def _iter_problem_groups(
    plan: Plan, cassette: Cassette, problems: Sequence[ManifestProblem]
) -> Iterator[tuple[set[str], float]]:
    """Yield the digests of problems to run, with the number of problems that each of them represents."""
    started_digests = {
        record.request.problem for record in cassette.records.values() if isinstance(record.request, GenerateRequest)
    }
    yield started_digests, 1
    digests_by_arm_count: dict[int, dict[str, None]] = defaultdict(dict)
    for index, problem in plan.enumerate_problems(problems):
        if problem.digest not in started_digests:
            digests_by_arm_count[sum(index < plan.study.get_problem_limit(arm) for arm in plan.study.arms)][
                problem.digest
            ] = None
    for digests in digests_by_arm_count.values():
        sampled_digests = set(list(digests)[:SAMPLED_PROBLEM_COUNT])
        yield sampled_digests, len(digests) / len(sampled_digests)


def _measure_lengths(policy: Policy, cassette: Cassette) -> DryRunLengths | None:
    """Return the mean lengths of the complete samples and first turns in `cassette`, or None if it has none."""
    samples = [
        reply
        for request, reply, _ in cassette.records.values()
        if isinstance(request, GenerateRequest) and isinstance(reply, Generation) and reply.finish_reason != "refused"
        if (request.stop, request.template, request.max_tokens) == (None, policy.template.digest, policy.max_tokens)
        or (isinstance(request, ChatRequest) and not (request.trace or request.options) and reply.output.tokens)
    ]
    if not samples:
        return None
    return DryRunLengths(
        policy.separator,
        tokens=round(fmean(reply.output.tokens for reply in samples)),
        steps=max(round(fmean(len(split_steps(reply.text, policy.separator)) for reply in samples)), 1),
        prompt_tokens=round(fmean(sum(segment.tokens for segment in reply.prompt) for reply in samples)),
    )
