"""Generate, verify, revise."""

from collections.abc import Mapping

from crucible.core import ChatRole, MessagePart
from crucible.strategies.harnesses.conversation import quote_text
from crucible.strategies.harnesses.research import Research
from crucible.strategies.harnesses.reviewer import Reviewer
from crucible.strategies.harnesses.session import HarnessSession
from crucible.strategies.harnesses.trajectory import ReviewDecision, TerminationStatus

MAX_CANDIDATES = 3
Route = tuple[ChatRole, str]
REPAIR: Route = "reviser", "\n\nRepair that solution. Write all of it again, and end with the final answer."
RESTART: Route = "solver", "\n\nThat solution is flawed. Solve the problem afresh, and end with the final answer."
ROUTES: Mapping[ReviewDecision, Route] = {ReviewDecision.MINOR_FIX: REPAIR, ReviewDecision.CRITICAL_FLAW: RESTART}


def compute_token_reserve(session: HarnessSession, reviewer: Reviewer, candidate_count: int) -> int:
    """Return the tokens to reserve for `candidate_count` more candidates and their reviews."""
    review_calls = sum(reviewer.count_review_calls(is_last=index == 0) for index in range(candidate_count))
    return candidate_count * session.answer_reserve + review_calls * session.stage_reserve


async def run_gvr(
    session: HarnessSession,
    reviewer: Reviewer,
    research: Research | None = None,
    plan: tuple[MessagePart, ...] = (),
    routes: Mapping[ReviewDecision, Route] = ROUTES,
) -> TerminationStatus:
    role: ChatRole = "solver"
    instructions: tuple[MessagePart, ...] = plan
    for remaining_count in reversed(range(MAX_CANDIDATES)):
        reserved_tokens = compute_token_reserve(session, reviewer, remaining_count + 1)
        notes = await research.collect_notes(session, role, instructions, reserved_tokens) if research else ()
        candidate = await session.generate_candidate(
            role, session.start_conversation(*instructions, *notes), reserved_tokens - session.answer_reserve
        )
        review = await reviewer.review_candidate(
            session, candidate, compute_token_reserve(session, reviewer, remaining_count), is_last=not remaining_count
        )
        if review.decision is ReviewDecision.CORRECT:
            return TerminationStatus.ACCEPTED
        role, instruction = routes[review.decision or ReviewDecision.CRITICAL_FLAW]
        instructions = (
            *plan,
            "\n\nAn earlier solution:\n",
            quote_text(candidate),
            "\n\n",
            *review.feedback,
            instruction,
        )
    return TerminationStatus.CYCLE_LIMIT


async def run_gvr_with_research(session: HarnessSession, reviewer: Reviewer) -> TerminationStatus:
    return await run_gvr(session, reviewer, Research())
