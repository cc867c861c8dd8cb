"""The harness arms, under the published manifest's ids.

Every word of their prompts is hashed into request keys, so rewording one makes its recorded calls unreachable.
"""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from itertools import product

from crucible.core import Choice, Tools
from crucible.strategies.harnesses.attempts import AttemptFormat, collect_earlier_attempts
from crucible.strategies.harnesses.direct import run_direct
from crucible.strategies.harnesses.gvr import run_gvr, run_gvr_with_research
from crucible.strategies.harnesses.plan_work_review import run_plan_work_review
from crucible.strategies.harnesses.reviewer import Reviewer
from crucible.strategies.harnesses.session import HarnessSession, HarnessTerminated
from crucible.strategies.harnesses.trajectory import TerminationStatus
from crucible.strategies.harnesses.value_tool import run_value_tool

HarnessLoop = Callable[[HarnessSession, Reviewer], Awaitable[TerminationStatus]]


@dataclass(frozen=True)
class Harness:
    """A strategy whose budget is a limit on generated tokens.

    The reviewer reads the reference if `reference` is set, adds a probability and reasons to its feedback if
    `rationale` is set, and sees earlier attempts in the format `evidence`.
    """

    label: str
    description: str
    run_loop: HarnessLoop
    reference: bool = False
    rationale: bool = False
    evidence: AttemptFormat | None = None

    @property
    def privileged(self) -> bool:
        """Whether it reads the reference, directly or through the verdicts on earlier attempts."""
        return self.reference or self.evidence is not None

    async def __call__(self, tools: Tools, n: int) -> Choice:
        session = HarnessSession(tools, n)
        try:
            evidence = await collect_earlier_attempts(session, self.evidence) if self.evidence else ()
            status = await self.run_loop(session, Reviewer(self.reference, self.rationale, evidence))
        except HarnessTerminated as termination:
            status = termination.status
        return session.build_choice(status)


_BASE_HARNESSES = {
    "direct": Harness("direct", "The solver answers once.", run_direct),
    "gvr": Harness("verify and revise", "A rejected answer is repaired or redone, twice at most.", run_gvr),
    "gvr_subagents": Harness(
        "verify and revise, with research",
        "As gvr; the writers may put three questions to others.",
        run_gvr_with_research,
    ),
    "gvr_reference": Harness(
        "verify and revise, with reference", "As gvr; the verifier reads the reference.", run_gvr, reference=True
    ),
    "gvr_rationale_score": Harness(
        "verify and revise, with reasons", "As gvr; feedback adds a probability and reasons.", run_gvr, rationale=True
    ),
    "gvr_reference_rationale_score": Harness(
        "verify and revise, with reference and reasons",
        "As gvr_reference; feedback adds a probability and reasons.",
        run_gvr,
        reference=True,
        rationale=True,
    ),
    "value_tool": Harness(
        "second opinion", "The solver may ask three times how likely it is to succeed.", run_value_tool
    ),
    "value_tool_rationale_score": Harness(
        "second opinion, with reasons",
        "As value_tool; each probability comes with reasons.",
        run_value_tool,
        rationale=True,
    ),
    "cch_plan_work_review": Harness(
        "plan, solve and review", "A plan comes first, and every rejection leads to a repair.", run_plan_work_review
    ),
}
_ATTEMPT_DESCRIPTIONS: dict[AttemptFormat, str] = {
    "solutions": "earlier solutions",
    "solution_summary": "summaries of earlier solutions",
    "thinking_summary": "summaries of earlier reasoning",
}


def _iter_conditioned_harnesses() -> Iterator[tuple[str, Harness]]:
    for name, evidence, rationale, gold in product(
        ("gvr", "value_tool"), _ATTEMPT_DESCRIPTIONS, (False, True), (False, True)
    ):
        base = f"{name}_rationale_score" if rationale else name
        context = _ATTEMPT_DESCRIPTIONS[evidence] + " and the reference" * gold
        label = f"{_BASE_HARNESSES[base].label}, given {context}"
        description = f"As {base}; the verifier reads marked {context}."
        id_ = f"attempt_{evidence}_{name}_{'rationale' if rationale else 'legacy'}_{'gold' if gold else 'no_gold'}"
        yield id_, Harness(label, description, _BASE_HARNESSES[base].run_loop, gold, rationale, evidence)


HARNESSES = _BASE_HARNESSES | dict(_iter_conditioned_harnesses())
