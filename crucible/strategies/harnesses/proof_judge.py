"""The judge of proofs. It sees the final proof and nothing of how it was made."""

from crucible.core import ChatTurn, Choice, MessagePart, Placeholder, Tools, Trace, Verdict
from crucible.strategies.harnesses.conversation import Conversation

FULL_MARKS = 7
MARKS = tuple(map(str, range(FULL_MARKS + 1)))
_SYSTEM = "You mark proofs at a mathematical olympiad."
_INSTRUCTION = (
    "\n\nMark the submitted proof from 0 to 7. Give 7 only if it is complete and correct, 6 if it has a small gap, "
    "1 to 5 for partial progress by the guidelines, and 0 for none. Reply with the digit alone."
)


def build_judge_turn(proof: MessagePart, max_tokens: int) -> ChatTurn:
    conversation = Conversation.from_system_prompt(_SYSTEM).add_user_turn(
        *("Problem:\n", Placeholder.QUESTION, "\n\nReference solution:\n", Placeholder.REFERENCE),
        *("\n\nMarking guidelines:\n", Placeholder.GUIDELINES, "\n\nSubmitted proof:\n", proof, _INSTRUCTION),
    )
    return ChatTurn("judge", conversation.messages, max_tokens, MARKS, seed=0)


def parse_mark(reply: Trace) -> int | None:
    """Return None if the input exceeded the judge's context window, or the judge gave no mark."""
    return int(reply.text) if reply.text in MARKS else None


def parse_verdict(reply: Trace) -> Verdict:
    if (mark := parse_mark(reply)) is None:
        return Verdict(None, "unjudged")
    return Verdict(str(mark), "right" if mark == FULL_MARKS else "wrong")


async def rate_proof(tools: Tools, n: int) -> Choice:
    """Have the policy mark a rated proof. It is correct if both it and the rating give full marks, or neither does."""
    replies = tuple(
        await tools.chat([build_judge_turn(Placeholder.RATED_PROOF, min(n, tools.policy_config.max_tokens))])
    )
    return Choice(replies, replies)
