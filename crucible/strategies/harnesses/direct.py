"""One call to the solver."""

from crucible.strategies.harnesses.reviewer import Reviewer
from crucible.strategies.harnesses.session import HarnessSession
from crucible.strategies.harnesses.trajectory import TerminationStatus


async def run_direct(session: HarnessSession, reviewer: Reviewer) -> TerminationStatus:
    await session.generate_candidate("solver", session.start_conversation(), reserved_tokens=0)
    return TerminationStatus.COMPLETED
