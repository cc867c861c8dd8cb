"""The `math` answer type: a number, expression or other mathematical object in a box, a statement or the prose."""

import re

from crucible.core import CanonicalAnswer
from crucible.grading import prose
from crucible.grading.answer_types.protocol import AnswerHandler, GradingContext
from crucible.grading.lexicon import UNITS
from crucible.grading.markers import (
    SEARCH_WINDOW_LENGTH,
    Box,
    Statement,
    find_last_box,
    find_statements,
    get_complete_sentence,
)
from crucible.grading.notation import is_integer, normalise_notation
from crucible.grading.quantities import find_words, iter_quantities, split_sentences
from crucible.grading.symbolic.client import WorkerClient
from crucible.grading.transliteration import transliterate_text

_CONDITION = re.compile(r"(?i)\b(?:if|otherwise|unless|without|had)\b[^.\n]*\Z")
_APPROXIMATION = re.compile(r"(?i)approx|≈|\b(?:about|roughly|around|nearly|decimal|rounded)\b")
_LIST_ITEM = re.compile(r"[-*•] |1\. [^\n]*\n\s*2\. |\(?[a-z]\) ")
_CLAUSE_START = re.compile(
    r"(?i)(?:[.\n!,:;}$]|\b(?:so|thus|therefore|hence|and|but|then))\W*(?:(?:the|my|our) )?"
    r"(?:(?:final|correct|corrected|right|actual|exact|revised) )?\Z"
)
_OTHER_NOTATION = re.compile(r"\W*[A-J]\W*\Z|\W*[A-J][).] |.*\d ?[kKMB]\b")
"""An option's letter, or an abbreviated amount such as $2.5M, restates a box."""
_UNIT_AFTER_BOX = re.compile(r"(?:[ $]|\\[)\] ,])*+([a-z]{2,12})\**(?=[.\n]|\Z)")


class MathHandler(AnswerHandler):
    """Compares answers by value. Plain integers are handled in this process, and all other answers in the worker."""

    def extract_answer(self, text: str, context: GradingContext, *, truncated: bool, bare: bool) -> str | None:
        answer = extract_marked_answer(text, truncated=truncated)
        if answer is None and not truncated:
            answer = text if bare else prose.extract_conclusion(text[-SEARCH_WINDOW_LENGTH:])
        return answer.strip() if answer and normalise_notation(answer) else None

    def is_correct(self, gold: str, answer: str, context: GradingContext) -> bool:
        expected, actual = normalise_notation(transliterate_text(gold)), normalise_notation(answer)
        if is_integer(expected) and is_integer(actual):
            return expected == actual
        return context.worker.are_answers_equal(expected, actual)

    def canonicalise_answer(self, answer: str, context: GradingContext) -> CanonicalAnswer:
        return CanonicalAnswer(answer, *compute_math_forms(answer, context.worker))


def compute_math_forms(answer: str, worker: WorkerClient) -> tuple[str, str | None]:
    """Return the `form` and `unit_form` of `answer`, as `CanonicalAnswer` defines them."""
    text = normalise_notation(answer)
    return (text, None) if is_integer(text) else worker.compute_forms(text)


def extract_marked_answer(text: str, *, truncated: bool) -> str | None:
    """Return the answer of the last box or statement, or None if `text` marks none."""
    box = find_last_box(text)
    fallback_phrase = None
    for statement in find_statements(text, box.end if box else 0):
        sentence = get_complete_sentence(statement, truncated=truncated)
        preceding_text = text[max(0, statement.start - SEARCH_WINDOW_LENGTH) : statement.start]
        if not sentence or _is_solution_heading(statement, preceding_text):
            continue
        answer = prose.extract_stated_answer(sentence, preceding_text)
        if not answer or (box and not _should_override_box(statement, sentence, answer, preceding_text, box)):
            continue
        if not (find_words(answer) and answer.islower() and not any(iter_quantities(answer))):
            return answer
        # A remark such as "the answer is submitted" has the same grammar as "the answer is even".
        if not answer.endswith("ed") and answer != "valid":
            fallback_phrase = fallback_phrase or answer
    return _append_unit(box, text) if box else fallback_phrase


def _append_unit(box: Box, text: str) -> str:
    r"""Return the boxed answer, with the unit that ends its sentence if it is a number: `\boxed{5} hours.`"""
    unit = _UNIT_AFTER_BOX.match(text, box.end)
    has_unit = unit and unit[1] in UNITS and re.fullmatch(r"-?[\d.,]+", box.answer)
    return f"{box.answer} {unit[1]}" if unit and has_unit else box.answer


def _is_solution_heading(statement: Statement, preceding_text: str) -> bool:
    """Whether `statement` is a label, such as "Answer:", that precedes solution steps and not the result."""
    if statement.kind in ("verb", "modal"):
        return False
    # After a calculation, "Final answer:" and a one-sentence line give the result, even if later text has digits.
    first_line = statement.rest.partition("\n")[0].strip()
    if statement.kind == "final" and re.search(r"\d", preceding_text) and len(split_sentences(first_line)) == 1:
        return False
    sentence, *later_sentences = split_sentences(statement.rest)
    is_numbered = sentence == "1." and "2." in later_sentences
    return is_numbered or (len(find_words(sentence)) > 2 and any(map(str.isdigit, "".join(later_sentences))))


def _should_override_box(statement: Statement, sentence: str, answer: str, preceding_text: str, box: Box) -> bool:
    """Whether a statement after `box` gives another answer, and is not a restatement, an estimate or a remark."""
    is_remark = _CONDITION.search(preceding_text[-200:]) or not _CLAUSE_START.search(preceding_text[-60:])
    if statement.kind in ("modal", "initial") or (is_remark and statement.kind != "final"):
        return False
    if _APPROXIMATION.search(sentence) or _OTHER_NOTATION.match(sentence) or _LIST_ITEM.match(statement.rest):
        return False
    if not find_words(sentence):
        return True
    if len(list(iter_quantities(answer))) > 1:  # "2 hours and 15 minutes" restates 135.
        return False
    mentioned_digits = {_get_digits(quantity.text) for quantity in iter_quantities(sentence)}
    if not re.search(r"\d", answer) or _get_digits(box.answer) in mentioned_digits or not _get_digits(box.answer):
        return False
    return statement.kind != "verb" or sentence.strip("*$ ").startswith(answer.strip("*$ "))


def _get_digits(answer: str) -> str:
    r"""Return the digits of `answer`, which are the same across notations: 1/2 and \frac{1}{2} both give 12."""
    return re.sub(r"\D", "", re.sub(r"\.0+\b|\^\{?[23]\}?\W*$", "", answer))
