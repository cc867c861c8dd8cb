"""Plan, solve by the plan, and repair after each review that fails."""

from crucible.core import Placeholder
from crucible.strategies.harnesses.conversation import Conversation, quote_text
from crucible.strategies.harnesses.gvr import MAX_CANDIDATES, REPAIR, ROUTES, compute_token_reserve, run_gvr
from crucible.strategies.harnesses.reviewer import Reviewer
from crucible.strategies.harnesses.session import HarnessSession
from crucible.strategies.harnesses.trajectory import TerminationStatus

_PLAN_INSTRUCTION = "\n\nWrite a short plan for solving this problem. Do not carry it out."


async def run_plan_work_review(session: HarnessSession, reviewer: Reviewer) -> TerminationStatus:
    plan_prompt = Conversation().add_user_turn("Problem:\n", Placeholder.QUESTION, _PLAN_INSTRUCTION)
    plan = quote_text(
        await session.generate_turn("planner", plan_prompt, compute_token_reserve(session, reviewer, MAX_CANDIDATES))
    )
    plan_parts = ("\n\nA plan:\n", plan, "\n\nSolve the problem by that plan, and end with the final answer.")
    return await run_gvr(session, reviewer, plan=plan_parts, routes=dict.fromkeys(ROUTES, REPAIR))
