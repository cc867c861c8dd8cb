"""The state of one harness run, whose roles share one budget of generated tokens."""

from collections.abc import Collection

from crucible.core import ChatRole, ChatTurn, Choice, MessagePart, Tools, Trace
from crucible.strategies.harnesses.conversation import Conversation
from crucible.strategies.harnesses.trajectory import GRADED_STATUSES, Review, TerminationStatus, Trajectory

ANSWER_DIVISOR, STAGE_DIVISOR = 8, 16
"""The budget divided by these is reserved for each later answer, and for each other later stage."""


class HarnessTerminated(Exception):
    def __init__(self, status: TerminationStatus) -> None:
        self.status = status


def validate_reply(turn: ChatTurn, reply: Trace) -> Trace:
    """Return `reply`, or terminate if it is blank or not among `turn.options`. Truncated free text is accepted."""
    if reply.finish_reason == "full":
        raise HarnessTerminated(TerminationStatus.CONTEXT_EXHAUSTED)
    if reply.text not in turn.options if turn.options else not reply.text.strip():
        is_truncated = reply.finish_reason == "cap"
        raise HarnessTerminated(
            TerminationStatus.BUDGET_EXHAUSTED if is_truncated else TerminationStatus.PROTOCOL_ERROR
        )
    return reply


class HarnessSession:
    """In each method, `reserved_tokens` is the part of the remaining budget that later stages need."""

    def __init__(self, tools: Tools, token_budget: int) -> None:
        self.tools = tools
        self.token_budget = self.remaining_tokens = token_budget
        self.answer_reserve, self.stage_reserve = (
            max(min(tools.policy_config.max_tokens, token_budget // divisor), 1)
            for divisor in (ANSWER_DIVISOR, STAGE_DIVISOR)
        )
        self.candidates: list[Trace] = []
        self.reviews: list[Review] = []
        self.attempt_verdicts: tuple[bool | None, ...] | None = None
        self._truncated_by_budget: set[Trace] = set()

    def start_conversation(self, *suffix: MessagePart) -> Conversation:
        return Conversation.from_template(self.tools.policy_config.template, *suffix)

    async def generate_turn(
        self,
        role: ChatRole,
        conversation: Conversation,
        reserved_tokens: int,
        *,
        options: Collection[str] = (),
        text_tokens: int | None = None,
    ) -> Trace:
        available_tokens = self.remaining_tokens - reserved_tokens
        if available_tokens < 1:
            raise HarnessTerminated(TerminationStatus.BUDGET_EXHAUSTED)
        max_tokens = min(available_tokens, self.tools.policy_config.max_tokens)
        turn = ChatTurn(role, conversation.messages, max_tokens, tuple(options), text_tokens)
        (reply,) = await self.tools.chat([turn])
        self.remaining_tokens -= reply.tokens
        if reply.finish_reason == "cap" and reply.tokens >= available_tokens:
            self._truncated_by_budget.add(reply)
        return validate_reply(turn, reply)

    async def generate_candidate(self, role: ChatRole, conversation: Conversation, reserved_tokens: int) -> Trace:
        self.candidates.append(await self.generate_turn(role, conversation, reserved_tokens))
        return self.candidates[-1]

    async def request_tool_call(self, role: ChatRole, conversation: Conversation, reserved_tokens: int) -> Trace | None:
        """Ask whether the model calls the tool that `conversation` offers. Return its reply if that is yes."""
        reply = await self.generate_turn(role, conversation, reserved_tokens, options=("Yes", "No"))
        return reply if reply.text == "Yes" else None

    def build_choice(self, status: TerminationStatus) -> Choice:
        if status in GRADED_STATUSES and self.candidates[-1] in self._truncated_by_budget:
            status = TerminationStatus.BUDGET_EXHAUSTED
        chosen = tuple(self.candidates[-1:] if status in GRADED_STATUSES else ())
        trajectory = Trajectory(status, tuple(self.reviews), self.attempt_verdicts)
        return Choice(chosen, tuple(self.candidates), details=trajectory)
