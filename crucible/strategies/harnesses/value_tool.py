"""One conversation, in which the solver may ask how likely its work is to succeed."""

from crucible.strategies.harnesses.reviewer import Reviewer
from crucible.strategies.harnesses.session import HarnessSession
from crucible.strategies.harnesses.trajectory import TerminationStatus

MAX_QUERIES = 3
TOOL_NAME = "query_success_probability"
_NOTICE = (
    "\n\nShow your work, and end with the final answer. Whenever you stop, you will be offered "
    f"{TOOL_NAME}, a second opinion on your work so far."
)
_OFFER = f"Do you want to call {TOOL_NAME} before your answer is submitted? Reply Yes or No."
_CONTINUE = "\nKeep or correct your work. Write the solution, and end with the final answer."
_LIMIT_NOTICE = f" You cannot call {TOOL_NAME} again."


async def run_value_tool(session: HarnessSession, reviewer: Reviewer) -> TerminationStatus:
    query_reserve = (2 + reviewer.rationale) * session.stage_reserve + session.answer_reserve

    def can_query() -> bool:
        return len(session.reviews) < MAX_QUERIES and session.remaining_tokens >= session.answer_reserve + query_reserve

    conversation = session.start_conversation(_NOTICE * can_query())
    while can_query():
        candidate = await session.generate_candidate("solver", conversation, query_reserve)
        conversation = conversation.add_assistant_turn(candidate).add_user_turn(_OFFER)
        if not (call := await session.request_tool_call("solver", conversation, query_reserve - session.stage_reserve)):
            return TerminationStatus.COMPLETED
        review = await reviewer.estimate_value(session, reserved_tokens=session.answer_reserve)
        notice = "" if can_query() else _LIMIT_NOTICE
        conversation = conversation.add_assistant_turn(call).add_user_turn(*review.feedback, _CONTINUE, notice)
    await session.generate_candidate("solver", conversation, reserved_tokens=0)
    return TerminationStatus.COMPLETED
