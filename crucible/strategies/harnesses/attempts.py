"""Earlier attempts at the same problem with their verdicts, which only the reviewer sees.

They are charged, but do not count toward the token budget, because each stands for a separate run.
"""

from typing import Literal

from crucible.core import ChatTurn, MessagePart, Placeholder, Trace
from crucible.strategies.harnesses.conversation import Conversation, quote_text, quote_with_reasoning
from crucible.strategies.harnesses.session import HarnessSession, HarnessTerminated, validate_reply
from crucible.strategies.harnesses.trajectory import TerminationStatus

AttemptFormat = Literal["solutions", "solution_summary", "thinking_summary"]
SUMMARY_TOKENS = 200
_VERDICT_LABELS = {True: "right", False: "wrong", None: "not judged"}


async def collect_earlier_attempts(session: HarnessSession, attempt_format: AttemptFormat) -> tuple[MessagePart, ...]:
    tools, seeds = session.tools, session.tools.policy_config.attempt_seeds
    max_tokens = min(session.token_budget, tools.policy_config.max_tokens)
    attempts = await tools.chat(
        [ChatTurn("attempt", session.start_conversation().messages, max_tokens, seed=seed) for seed in seeds]
    )
    if any(attempt.finish_reason == "refused" for attempt in attempts):
        raise HarnessTerminated(TerminationStatus.PROTOCOL_ERROR)
    if not all(attempt.tokens for attempt in attempts):
        raise HarnessTerminated(TerminationStatus.CONTEXT_EXHAUSTED)
    session.attempt_verdicts = tuple(await tools.check(attempts))
    if attempt_format != "solutions":
        conversations = (_build_summary_prompt(attempt, attempt_format) for attempt in attempts)
        turns = [
            ChatTurn("summariser", conversation.messages, max_tokens, text_tokens=SUMMARY_TOKENS, seed=seed)
            for conversation, seed in zip(conversations, seeds, strict=True)
        ]
        attempts = list(map(validate_reply, turns, await tools.chat(turns), strict=True))
    heading = "Earlier attempt" if attempt_format == "solutions" else "Summary of earlier attempt"
    return tuple(
        part
        for index, (trace, verdict) in enumerate(zip(attempts, session.attempt_verdicts, strict=True), 1)
        for part in (f"\n\n{heading} {index}, which was {_VERDICT_LABELS[verdict]}:\n", quote_text(trace))
    )


def _build_summary_prompt(attempt: Trace, attempt_format: AttemptFormat) -> Conversation:
    work = quote_with_reasoning(attempt) if attempt_format == "thinking_summary" else (quote_text(attempt),)
    instruction = "\n\nSummarise this attempt in a few sentences: its approach, its main steps and its conclusion."
    return Conversation().add_user_turn(
        "Problem:\n", Placeholder.QUESTION, "\n\nAn attempt at it:\n", *work, instruction
    )
