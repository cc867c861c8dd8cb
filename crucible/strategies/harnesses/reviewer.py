"""A harness's verifier. Each review has a new context, and feedback is generated only if a later turn reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from crucible.core import MessagePart, OutputReference, Placeholder, Trace
from crucible.strategies.harnesses.conversation import Conversation, quote_text, quote_with_reasoning
from crucible.strategies.harnesses.redaction import redact_feedback
from crucible.strategies.harnesses.session import HarnessSession
from crucible.strategies.harnesses.trajectory import Review, ReviewDecision

CRITIQUE_CHARACTERS, RATIONALE_CHARACTERS = 600, 1200
CHARACTERS_PER_TOKEN = 4

_SYSTEM = "You are a teacher who checks answers."
_DECISIONS: dict[str, ReviewDecision] = {
    "Yes": ReviewDecision.CORRECT,
    "Almost": ReviewDecision.MINOR_FIX,
    "No": ReviewDecision.CRITICAL_FLAW,
}
_DECISION_INSTRUCTION = (
    "\n\nIs this answer correct? Reply Yes if it is, Almost if a small repair would make it correct, "
    "or No if it has a critical flaw."
)
_CRITIQUE_INSTRUCTION = "In one or two sentences, tell its writer what is wrong."
_DIGITS = tuple("0123456789")
_DIGIT_INSTRUCTION = "Reply with one digit, from 0 for almost no chance to 9 for almost certain."
_PROBABILITY_INSTRUCTION = f"How likely is the proposed answer to be correct? {_DIGIT_INSTRUCTION}"
_VALUE_INSTRUCTION = f"\n\nHow likely is this work to end in a correct answer? {_DIGIT_INSTRUCTION}"
_RATIONALE_INSTRUCTION = "In a few sentences, give your reasons for that estimate."


@dataclass(frozen=True)
class Reviewer:
    reference: bool = False
    rationale: bool = False
    evidence: tuple[MessagePart, ...] = ()

    async def review_candidate(
        self, session: HarnessSession, candidate: Trace, reserved_tokens: int, *, is_last: bool
    ) -> Review:
        conversation = self._start_review("Proposed answer:", quote_text(candidate), _DECISION_INSTRUCTION)
        reply = await session.generate_turn(
            "verifier",
            conversation,
            reserved_tokens + self._count_follow_up_calls(is_last) * session.stage_reserve,
            options=_DECISIONS,
        )
        conversation, review = conversation.add_assistant_turn(reply), Review(candidate, _DECISIONS[reply.text])
        session.reviews.append(review)
        needs_feedback = review.decision is not ReviewDecision.CORRECT and not is_last
        if needs_feedback:
            critique_reserve = reserved_tokens + 2 * self.rationale * session.stage_reserve
            conversation, critique = await self._generate_explanation(
                session, conversation, _CRITIQUE_INSTRUCTION, CRITIQUE_CHARACTERS, [candidate], critique_reserve
            )
            review = replace(review, feedback=("Critique: ", critique, "\n" * self.rationale))
        if self.rationale:
            review = await self._estimate_probability(
                session,
                conversation.add_user_turn(_PROBABILITY_INSTRUCTION),
                review,
                [candidate] * needs_feedback,
                reserved_tokens,
            )
        session.reviews[-1] = review
        return review

    async def estimate_value(self, session: HarnessSession, reserved_tokens: int) -> Review:
        """Estimate the probability of success from all of the solver's turns so far, reasoning included."""
        work = [part for turn in session.candidates for part in ("\n\n", *quote_with_reasoning(turn))][1:]
        conversation = self._start_review("Work so far:", *work, _VALUE_INSTRUCTION)
        explained = session.candidates if self.rationale else []
        session.reviews.append(
            await self._estimate_probability(
                session, conversation, Review(session.candidates[-1]), explained, reserved_tokens
            )
        )
        return session.reviews[-1]

    def count_review_calls(self, *, is_last: bool) -> int:
        return 1 + self._count_follow_up_calls(is_last)

    def _count_follow_up_calls(self, is_last: bool) -> int:
        return self.rationale if is_last else 1 + 2 * self.rationale

    def _start_review(self, title: str, *work: MessagePart) -> Conversation:
        reference = ("\n\nReference solution:\n", Placeholder.REFERENCE) if self.reference else ()
        return Conversation.from_system_prompt(_SYSTEM).add_user_turn(
            "Question: ", Placeholder.QUESTION, *reference, *self.evidence, f"\n\n{title}\n", *work
        )

    async def _estimate_probability(
        self,
        session: HarnessSession,
        conversation: Conversation,
        review: Review,
        work: Sequence[Trace],
        reserved_tokens: int,
    ) -> Review:
        """Add a probability to `review` and, unless `work` is empty, a rationale about `work`."""
        reply = await session.generate_turn(
            "verifier", conversation, reserved_tokens + bool(work) * session.stage_reserve, options=_DIGITS
        )
        probability = (int(reply.text) + 0.5) / len(_DIGITS)
        feedback = (*review.feedback, f"Estimated chance of success: {probability:.0%}.")
        if work:
            _, reasons = await self._generate_explanation(
                session,
                conversation.add_assistant_turn(reply),
                _RATIONALE_INSTRUCTION,
                RATIONALE_CHARACTERS,
                work,
                reserved_tokens,
            )
            feedback += ("\nReasons: ", reasons)
        return replace(review, probability=probability, feedback=feedback)

    async def _generate_explanation(
        self,
        session: HarnessSession,
        conversation: Conversation,
        instruction: str,
        max_characters: int,
        work: Sequence[Trace],
        reserved_tokens: int,
    ) -> tuple[Conversation, OutputReference]:
        conversation = conversation.add_user_turn(instruction)
        reply = await session.generate_turn(
            "verifier", conversation, reserved_tokens, text_tokens=max_characters // CHARACTERS_PER_TOKEN
        )
        text = await redact_feedback(session.tools, reply, work) if self.reference else reply.text
        return conversation.add_assistant_turn(reply), OutputReference(reply.keys[-1], text.strip()[:max_characters])
