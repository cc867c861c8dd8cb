"""The `choice` answer type: a selection of options, such as "B" or "A, C"."""

from functools import lru_cache, partial

from crucible.core import CanonicalAnswer, CrucibleError
from crucible.core.answer_formats import OPTION_LETTERS
from crucible.grading.answer_types.choice_extraction import SELECTION, ChoiceExtractor
from crucible.grading.answer_types.mathematics import compute_math_forms, extract_marked_answer
from crucible.grading.answer_types.protocol import AnswerHandler, GradingContext
from crucible.grading.answer_types.text import get_text_form


class ChoiceHandler(AnswerHandler):
    """Compares sets of option letters. An answer that selects no option abstains from votes."""

    def extract_answer(self, text: str, context: GradingContext, *, truncated: bool, bare: bool) -> str | None:
        extractor = ChoiceExtractor(context.choices, partial(_match_option_value, context))
        answer = extractor.extract_selection(text, truncated=truncated)
        answer = answer or extract_marked_answer(text, truncated=truncated)
        if not answer and bare and not truncated:
            answer = text.strip()
        return answer or None

    def is_correct(self, gold: str, answer: str, context: GradingContext) -> bool:
        if SELECTION.fullmatch(answer):
            return answer == _parse_gold_selection(gold, context.choices)
        # A gold such as "(B) ellipse" also gives its option's text.
        return get_text_form(gold.partition(") ")[2]) == get_text_form(answer) != ""

    def canonicalise_answer(self, answer: str, context: GradingContext) -> CanonicalAnswer:
        is_selection = SELECTION.fullmatch(answer) and ChoiceExtractor(context.choices).parse_selection(answer)
        return CanonicalAnswer(answer, answer if is_selection else None)

    def validate_gold(self, gold: str, choices: tuple[str, ...]) -> None:
        _parse_gold_selection(gold, choices)


@lru_cache(maxsize=4096)
def _parse_gold_selection(gold: str, choices: tuple[str, ...]) -> str:
    """Return the options that `gold` names by their letters or by an option's text, as "B" or "A, C"."""
    selection = ChoiceExtractor(choices).parse_selection(gold)
    if selection is None or " or " in selection:
        last_letter = OPTION_LETTERS[len(choices) - 1]
        raise CrucibleError(
            f"The gold of a choice problem must be letters from A to {last_letter}, or an option's text; got {gold!r}."
        )
    return selection


def _match_option_value(context: GradingContext, answer: str) -> str | None:
    """Return the letter of the only option that has the mathematical value of `answer`, or None."""
    if not context.choices:
        return None
    form, unit_form = compute_math_forms(answer, context.worker)
    letters = []
    for letter, option in zip(OPTION_LETTERS, context.choices, strict=False):
        option_form, option_unit_form = compute_math_forms(option, context.worker)
        if unit_form == option_unit_form if unit_form and option_unit_form else form == option_form:
            letters.append(letter)
    return letters[0] if len(letters) == 1 else None
