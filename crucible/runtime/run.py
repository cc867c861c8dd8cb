"""A run: one strategy and budget on one problem, with one seed."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from crucible.core import ChatTurn, Choice, Compute, CrucibleError, GameState, ProblemRef, Trace, Verdict
from crucible.runtime.meter import Charge, sum_charges
from crucible.runtime.moves import MoveTools
from crucible.runtime.tools import RunContext, RunTools
from crucible.settings import Arm
from crucible.strategies.harnesses.trajectory import TerminationStatus, Trajectory
from crucible.verifiers.base import TraceScore

RunId = tuple[str, int, str]
"""The arm's name, the seed and the problem's id."""


@dataclass(frozen=True)
class RunResult:
    """A completed run. `verdicts` and `forms` cover each trace that the strategy chose or finished."""

    arm: Arm
    problem: ProblemRef
    seed: int
    choice: Choice
    charges: Sequence[Charge]
    verdicts: Mapping[Trace, Verdict]
    forms: Mapping[Trace, str | None]
    scores: Mapping[Trace, TraceScore]
    dialogue: Sequence[tuple[ChatTurn, Trace]]
    game_states: Mapping[Trace, GameState]
    refused_keys: Set[str]
    """The keys of the calls that an endpoint filtered or refused."""

    @property
    def id(self) -> RunId:
        return self.arm.name, self.seed, self.problem.id

    @cached_property
    def compute(self) -> Compute:
        return sum_charges(self.charges)

    @property
    def unsupported(self) -> set[Trace]:
        """The traces whose code the sandbox cannot judge."""
        return {trace for trace, verdict in self.verdicts.items() if verdict.status == "unsupported"}

    @property
    def accuracy(self) -> float:
        correct = {trace: verdict.correct for trace, verdict in self.verdicts.items()}
        return self.choice.compute_credit(correct, self.forms)


class Run:
    def __init__(self, context: RunContext, arm: Arm, problem: ProblemRef, seed: int) -> None:
        self._context, self.arm, self.problem, self.seed = context, arm, problem, seed

    @property
    def id(self) -> RunId:
        return self.arm.name, self.seed, self.problem.id

    @cached_property
    def _tools(self) -> RunTools:
        tools_type = MoveTools if self._context.study.policy.moves else RunTools
        return tools_type(self._context, self.arm, self.problem, self.seed)

    async def execute_strategy(self) -> RunResult:
        """Run the strategy, then grade its traces. Only a `Scheduler` can drive this coroutine."""
        tools = self._tools
        choice = await self._context.strategies[self.arm.strategy](tools, self.arm.n)
        if not isinstance(choice, Choice):
            raise CrucibleError(f"{self.arm.strategy} must return a Choice, and returned {type(choice).__name__}.")
        traces = list(dict.fromkeys((*(trace for trace in choice.evidence if trace.finished), *choice.chosen)))
        verdicts = dict(zip(traces, await tools._grade_traces(traces), strict=True))
        forms = dict(zip(traces, await tools.canonical(traces), strict=True))
        log = tools.scores, tools.dialogue, tools.game_states, tools.refused_keys
        return RunResult(self.arm, self.problem, self.seed, choice, tools.charges, verdicts, forms, *log)

    def build_failed_result(self) -> RunResult:
        """Return the partial result of a harness run that is suspended on a call that its engine failed."""
        choice, tools = Choice((), (), details=Trajectory(TerminationStatus.FAILED)), self._tools
        return RunResult(
            self.arm, self.problem, self.seed, choice, tools.charges, {}, {}, {}, tools.dialogue, {}, set()
        )
