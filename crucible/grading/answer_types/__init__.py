"""The answer types. To add one, implement `AnswerHandler`, list it below, and add its name to `core.AnswerType`."""

from crucible.core import AnswerType, CrucibleError
from crucible.grading.answer_types.choice import ChoiceHandler
from crucible.grading.answer_types.mathematics import MathHandler
from crucible.grading.answer_types.protocol import AnswerHandler
from crucible.grading.answer_types.text import TextHandler

ANSWER_HANDLERS: dict[AnswerType, AnswerHandler] = {
    "math": MathHandler(),
    "choice": ChoiceHandler(),
    "text": TextHandler(),
}


def get_answer_handler(answer_type: AnswerType | None) -> AnswerHandler:
    """Return the handler of `answer_type`, or raise `CrucibleError` if it has none."""
    if answer_type is None or answer_type not in ANSWER_HANDLERS:
        raise CrucibleError(
            f"answer_type must have a handler in ANSWER_HANDLERS ({', '.join(ANSWER_HANDLERS)}); got {answer_type!r}."
        )
    return ANSWER_HANDLERS[answer_type]
