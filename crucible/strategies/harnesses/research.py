"""Research calls. Each is a fresh context that sees the problem and one question, and can start no other."""

from crucible.core import ChatRole, MessagePart, Placeholder
from crucible.strategies.harnesses.conversation import Conversation, quote_text
from crucible.strategies.harnesses.session import HarnessSession

MAX_RESEARCH_CALLS = 3
STAGES_PER_CALL = 3
"""The tool call, the question and its answer."""
QUESTION_TOKENS = 100

_OFFER = "\n\nBefore you answer, you may put one question to a research assistant. Do you want to? Reply Yes or No."
_QUESTION_INSTRUCTION = "Write your question for the assistant, and nothing else."
_ANSWER_INSTRUCTION = "\n\nAnswer this question briefly:\n"
_SOLVE_INSTRUCTION = "\n\nNow write the solution, and end with the final answer."


class Research:
    """The research calls of one trajectory. Every later solver and reviser sees their findings."""

    def __init__(self) -> None:
        self._call_count = 0
        self._findings: tuple[MessagePart, ...] = ()

    async def collect_notes(
        self, session: HarnessSession, role: ChatRole, instructions: tuple[MessagePart, ...], reserved_tokens: int
    ) -> tuple[MessagePart, ...]:
        stage = session.stage_reserve
        while self._call_count < MAX_RESEARCH_CALLS:
            if session.remaining_tokens - reserved_tokens < STAGES_PER_CALL * stage:
                break
            offer = session.start_conversation(*instructions, *self._findings, _OFFER)
            if not (tool_call := await session.request_tool_call(role, offer, reserved_tokens + 2 * stage)):
                break
            prompt = offer.add_assistant_turn(tool_call).add_user_turn(_QUESTION_INSTRUCTION)
            reply = await session.generate_turn(role, prompt, reserved_tokens + stage, text_tokens=QUESTION_TOKENS)
            question = quote_text(reply)
            prompt = Conversation().add_user_turn("Background:\n", Placeholder.QUESTION, _ANSWER_INSTRUCTION, question)
            finding = quote_text(await session.generate_turn("researcher", prompt, reserved_tokens))
            self._call_count += 1
            self._findings += ("\n\nA question for the assistant: ", question, "\nIts answer: ", finding)
        return (*self._findings, _SOLVE_INSTRUCTION) if self._call_count else ()
