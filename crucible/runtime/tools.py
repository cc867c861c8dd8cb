"""The implementation of `Tools`: it turns a strategy's operations into keyed requests, and charges them."""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import MISSING, dataclass, replace
from functools import partial
from random import Random
from typing import Any

from crucible.core import (
    Call,
    CanonicaliseRequest,
    ChatRequest,
    ChatTurn,
    CrucibleError,
    FlopsModel,
    GameState,
    GenerateRequest,
    Generation,
    GradeRequest,
    ModelRequest,
    ProblemRef,
    Request,
    Strategy,
    Trace,
    Verdict,
    compute_digest,
)
from crucible.core.votes import group_votes
from crucible.runtime.conversations import build_chat_request
from crucible.runtime.meter import Charge, CostRole, itemise_model_call
from crucible.settings import Arm, Model, Study
from crucible.strategies import get_strategy_spec
from crucible.strategies.harnesses.conversation import quote_text
from crucible.strategies.harnesses.proof_judge import build_judge_turn, parse_verdict
from crucible.verifiers.base import ScoringContext, TraceScore

_VERIFIER_ROLES = frozenset({"verifier", "attempt", "summariser"})
"""The chat roles that are charged to the verifier. Earlier attempts are generated only for it."""
_PRIVILEGED_FIELDS = frozenset({"reference", "game"})
"""A request with one of these fields reads the reference."""


@dataclass(frozen=True)
class CallBatch:
    """Calls that are awaited together. The run resumes only when all have replies, so their order cannot matter."""

    calls: Sequence[Call]

    def __await__(self) -> Generator[CallBatch, list[Any], list[Any]]:
        return (yield self)


@dataclass(frozen=True)
class RunContext:
    """What the runs of a study share."""

    study: Study
    models: Mapping[str, Model]
    strategies: Mapping[str, Strategy]
    reference_digests: Mapping[str, str]
    """By problem id."""
    flops_models: Mapping[str, FlopsModel]
    """By model id. While recording, entries are added as models load."""


class RunTools:
    """The tools of one run, and a log of their use. `crucible.core.Tools` documents the methods."""

    def __init__(self, context: RunContext, arm: Arm, problem: ProblemRef, seed: int) -> None:
        self.problem, self.policy_config = problem, context.study.policy_config
        self.charges: list[Charge] = []
        self.scores: dict[Trace, TraceScore] = {}
        self.dialogue: list[tuple[ChatTurn, Trace]] = []
        self.game_states: dict[Trace, GameState] = {}
        self.refused_keys: set[str] = set()
        self._context, self._arm, self._seed = context, arm, seed
        self._policy, self._reference_digest = context.study.policy, context.reference_digests[problem.id]
        self._sample_counts: Counter[tuple[str, ...]] = Counter()
        self._verifier_calls: dict[Trace, list[Call]] = {}
        self._verifier_replies: dict[str, Any] = {}
        self.random = Random(compute_digest([seed, problem.digest]))

    async def sample(self, n: int) -> list[Trace]:
        return await self._extend_traces([Trace()] * n, stop=None)

    async def step(self, traces: Sequence[Trace]) -> list[Trace]:
        return await self._extend_traces(traces, self._policy.separator)

    async def reprompt(self, traces: Sequence[Trace]) -> list[Trace]:
        return await self._extend_traces(traces, self._policy.separator, closed_turn=True)

    async def score(self, traces: Sequence[Trace]) -> list[float]:
        if self._arm.verifier is None:
            raise CrucibleError(f"The arm {self._arm.name} needs a verifier, because it calls tools.score.")
        verifier, replies = self._context.study.verifiers[self._arm.verifier], self._verifier_replies
        trace_calls = [self._get_verifier_calls(trace) for trace in traces]
        # A step's score is charged once, however many traces begin with that step.
        new = {call.request.key: call for calls in trace_calls for call in calls if call.request.key not in replies}
        replies.update(zip(new, await self._submit_and_charge("verifier", list(new.values())), strict=True))
        for trace, calls in zip(traces, trace_calls, strict=True):
            self.scores[trace] = verifier.aggregate_replies([replies[call.request.key] for call in calls])
        return [self.scores[trace].score for trace in traces]

    async def canonical(self, traces: Sequence[Trace]) -> list[str | None]:
        if self._context.study.proof_judge:
            return [None] * len(traces)
        calls = [Call(CanonicaliseRequest.build_shared(trace=trace.keys), self.problem, trace) for trace in traces]
        replies = await CallBatch(calls)
        return group_votes([reply.form for reply in replies], [reply.unit_form for reply in replies])

    async def check(self, traces: Sequence[Trace]) -> list[bool | None]:
        self._require_privilege()
        verdicts = await self._grade_traces(traces)
        return [None if verdict.status == "unjudged" else verdict.correct for verdict in verdicts]

    async def chat(self, turns: Sequence[ChatTurn]) -> list[Trace]:
        calls = []
        for turn in turns:
            if turn.is_privileged:
                self._require_privilege()
            temperature = 0.0 if turn.greedy else self._policy.temperature
            call = self._build_chat_call(turn, self._policy.model, temperature, self._policy.top_p)
            assert isinstance(call.request, ChatRequest)
            if index := self._count_sample((call.request.key,)):
                call = call._replace(request=replace(call.request, index=index))
            calls.append(call)
        traces = []
        for turn, call, reply in zip(turns, calls, await CallBatch(calls), strict=True):
            self._charge_call("verifier" if turn.role in _VERIFIER_ROLES else "policy", call, reply)
            traces.append(Trace((call.request.key,), (reply,)))
        self.dialogue += zip(turns, traces, strict=True)
        return traces

    async def submit_requests(self, request_type: type[Request], traces: Sequence[Trace], **fields: Any) -> list[Any]:
        model_name, template = self._policy.model, self._policy.template
        known = {"problem": self.problem.digest, "reference": self._reference_digest, "template": template.digest}
        known |= self._context.models[model_name].request_fields
        required = {name for name, field in request_type.__dataclass_fields__.items() if field.default is MISSING}
        fields = {name: known[name] for name in known.keys() & required} | fields
        if fields.keys() & _PRIVILEGED_FIELDS:
            self._require_privilege()
        model_context = (model_name, template) if issubclass(request_type, ModelRequest) else (None, None)
        calls = [Call(request_type(**fields | {"trace": t.keys}), self.problem, t, *model_context) for t in traces]
        return await self._submit_and_charge("policy", calls)

    async def _grade_traces(self, traces: Sequence[Trace]) -> list[Verdict]:
        """Grading is the measurement, so it is not charged even where a model does it."""
        problem, judge = self.problem, self._context.study.proof_judge
        if judge is None:
            build_request = partial(GradeRequest.build_shared, problem=problem.digest, reference=self._reference_digest)
            return await CallBatch([Call(build_request(trace=trace.keys), problem, trace) for trace in traces])
        turns = (build_judge_turn(quote_text(trace), judge.max_tokens) for trace in traces)
        calls = [self._build_chat_call(turn, judge.model, judge.temperature) for turn in turns]
        replies = await CallBatch(calls)
        for call, reply in zip(calls, replies, strict=True):
            self._log_refusal(call, reply)
        return [parse_verdict(Trace(parts=(reply,))) for reply in replies]

    async def _extend_traces(
        self, traces: Sequence[Trace], stop: str | None, closed_turn: bool | None = None
    ) -> list[Trace]:
        if any(trace.finished for trace in traces):
            raise CrucibleError(f"{self._arm.strategy} tried to continue a trace that has ended. Check trace.finished.")
        policy, calls = self._policy, []
        for trace in traces:
            request = GenerateRequest.build_shared(
                **self._context.models[policy.model].request_fields,
                template=policy.template.digest,
                problem=self.problem.digest,
                trace=trace.keys,
                run_seed=self._seed,
                index=self._count_sample(trace.keys),
                temperature=policy.temperature,
                max_tokens=policy.max_tokens - trace.tokens,
                top_p=policy.top_p,
                stop=stop,
                closed_turn=closed_turn,
            )
            calls.append(Call(request, self.problem, trace, policy.model, policy.template))
        return [
            Trace((*call.trace.keys, call.request.key), (*call.trace.parts, reply))
            for call, reply in zip(calls, await self._submit_and_charge("policy", calls), strict=True)
        ]

    def _count_sample(self, prefix: tuple[str, ...]) -> int:
        """Return the index of a new sample among this run's samples from `prefix`."""
        self._sample_counts[prefix] += 1
        return self._sample_counts[prefix] - 1

    def _build_chat_call(self, turn: ChatTurn, model_name: str, temperature: float, top_p: float | None = None) -> Call:
        model = self._context.models[model_name]
        request = build_chat_request(
            turn, model, self.problem, self._reference_digest, seed=self._seed, temperature=temperature, top_p=top_p
        )
        return Call(request, self.problem, Trace(), model_name, messages=turn.messages)

    def _get_verifier_calls(self, trace: Trace) -> list[Call]:
        if trace not in self._verifier_calls:
            context = ScoringContext(
                self.problem,
                self._reference_digest,
                self._policy.separator,
                self._context.models,
                self._get_verifier_calls,
            )
            verifier = self._context.study.verifiers[self._arm.verifier or ""]
            self._verifier_calls[trace] = verifier.build_calls(trace, context)
        return self._verifier_calls[trace]

    def _require_privilege(self) -> None:
        if not get_strategy_spec(self._arm.strategy).is_privileged:
            raise CrucibleError(f"{self._arm.strategy} is not privileged, so it may not consult the reference.")

    async def _submit_and_charge(self, role: CostRole, calls: Sequence[Call]) -> list[Any]:
        replies = await CallBatch(calls)
        for call, reply in zip(calls, replies, strict=True):
            self._charge_call(role, call, reply)
        return replies

    def _charge_call(self, role: CostRole, call: Call, reply: Any) -> None:
        self._log_refusal(call, reply)
        request = call.request
        subject = (request.key,) if isinstance(reply, Generation) else call.trace.keys
        if isinstance(request, ModelRequest):
            model_id = request.model_id
            self.charges.append(
                itemise_model_call(role, subject, model_id, self._context.flops_models[model_id], reply)
            )
        elif request.is_charged:
            self.charges.append(Charge(role, subject, round(self._context.study.program_flops)))

    def _log_refusal(self, call: Call, reply: Any) -> None:
        if isinstance(reply, Generation) and reply.finish_reason == "refused":
            self.refused_keys.add(call.request.key)
