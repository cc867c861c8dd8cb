"""Convert a `ChatTurn` to a keyed request, and substitute a problem's text for its placeholders."""

from collections.abc import Sequence

from crucible.core import (
    ChatRequest,
    ChatTurn,
    CrucibleError,
    Message,
    MessagePart,
    OutputReference,
    Placeholder,
    Problem,
    ProblemRef,
    compute_digest,
)
from crucible.settings import Model


def compute_conversation_digest(messages: Sequence[Message]) -> str:
    def encode_part(part: MessagePart) -> object:
        return {"slot": part.value} if isinstance(part, Placeholder) else part

    return compute_digest([(speaker, list(map(encode_part, parts))) for speaker, parts in messages], 16)


def build_chat_request(
    turn: ChatTurn,
    model: Model,
    problem: ProblemRef,
    reference_digest: str,
    *,
    seed: int,
    temperature: float,
    top_p: float | None,
) -> ChatRequest:
    """Return the request for the first sample (index 0) from the conversation of `turn`."""
    return ChatRequest.build_shared(
        **model.request_fields,
        template=compute_conversation_digest(turn.messages),
        problem=problem.digest,
        trace=tuple(dict.fromkeys(part.key for part in turn.parts if isinstance(part, OutputReference))),
        run_seed=seed if turn.seed is None else turn.seed,
        index=0,
        temperature=temperature,
        max_tokens=turn.max_tokens,
        top_p=top_p,
        options=turn.options,
        text_tokens=turn.text_tokens,
        reference=reference_digest if turn.is_privileged else None,
    )


def fill_placeholders(messages: Sequence[Message], problem: Problem) -> tuple[Message, ...]:
    texts = {Placeholder.QUESTION: problem.question, Placeholder.REFERENCE: problem.reference_text}
    if problem.proof_spec:
        texts[Placeholder.GUIDELINES] = problem.proof_spec.guidelines
    if problem.proof_spec and problem.proof_spec.rated_proof:
        texts[Placeholder.RATED_PROOF] = problem.proof_spec.rated_proof

    def fill_part(part: MessagePart) -> MessagePart:
        if not isinstance(part, Placeholder):
            return part
        if part not in texts:
            raise CrucibleError(f"The problem {problem.id} has no {part.value}, which the conversation shows.")
        return OutputReference(part.value, texts[part])

    return tuple(Message(speaker, tuple(map(fill_part, parts))) for speaker, parts in messages)
