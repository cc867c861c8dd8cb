"""The `text` answer type: a word or a short phrase."""

import re
import unicodedata

from crucible.core import CanonicalAnswer
from crucible.grading.answer_types.protocol import AnswerHandler, GradingContext
from crucible.grading.markers import SEARCH_WINDOW_LENGTH, find_last_box, find_statements, get_complete_sentence
from crucible.grading.notation import MAX_ANSWER_LENGTH
from crucible.grading.quantities import split_sentences
from crucible.grading.transliteration import transliterate_text

MAX_PHRASE_WORDS = 8
"""A longer sentence is searched for its answer, and is not the answer itself."""

_MARKUP = re.compile(r"\\(?:text\w*|math(?:rm|bf|it)|mbox|boxed|ce)\b|\\[()\[\],;! ]|[{}$*_`\"“”«»]")
_EXPLANATION = re.compile(
    r"(?i),? (?:because|since|given that|due to)\b|, (?:as|which|so|but|and it|although|though|not|meaning)\b"
    r"|, (?:of course|an?(?!.* and ))\b|,? (?:at|with) (?!.* is )(?=.*\d)|;| [-–—] |—| \("
)
_BOOLEAN = re.compile(
    r"(?i)[\s*\"']*(yes|no|true|false)[*\"']*(?:[.,;:!\n]| [-–—(]| (?:it|there|they|s?he|that|this)\b|\s*\Z)"
)
_HEDGE = re.compile(r"(?i)[\s*]*(?:or|maybe|perhaps|possibly)\b")
_CONNECTIVE = re.compile(r"(?i)^(?:(?:therefore|thus|so|hence|in conclusion|actually|indeed|simply|clearly),? )+")
_COPULA = re.compile(r"(?: (?:is|are|was|were|would be|will be)|'s)(?: called| named| known as|:)? ")
_BOLD = re.compile(r"\*\*([^*\n]{1,200}?)(?<!:)\*\*(?!:)")
_REMARK = re.compile(r"(?i)\W*(?:note|let me know|i hope|hope this|feel free)\b|.*[?:]$")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|St|Dr|Mrs?|Ms|Mt)\.$")
_SHORT_WORDS = frozenset({"no", "ok", "on", "up", "go", "it", "is", "to", "of", "or", "we", "my", "me"})


class TextHandler(AnswerHandler):
    """Compares answers by their normalised text."""

    def extract_answer(self, text: str, context: GradingContext, *, truncated: bool, bare: bool) -> str | None:
        box = find_last_box(text)
        for statement in find_statements(text, box.end if box else 0):
            if (statement.kind == "initial" and statement.start) or (box and statement.kind == "modal"):
                continue
            sentence = get_complete_sentence(statement, truncated=truncated)
            if not sentence or sentence.endswith((":", "?")) or "\\boxed{" in sentence:
                continue
            sentence = _join_abbreviation_splits(sentence, statement.rest)
            answer = _get_clause(sentence) if statement.kind in ("verb", "modal") else _get_asserted_phrase(sentence)
            if box and statement.kind == "verb" and not text[: statement.start].lower().endswith("final "):
                continue  # It may be a remark about the boxed answer.
            if get_text_form(answer):
                return answer
        if box:
            return box.answer
        if truncated:
            return None
        answer = text.strip() if bare else _extract_unmarked_answer(text)
        return answer if get_text_form(answer) else None

    def is_correct(self, gold: str, answer: str, context: GradingContext) -> bool:
        gold_form = get_text_form(transliterate_text(gold))
        return get_text_form(answer) in (gold_form, gold_form.lower())

    def canonicalise_answer(self, answer: str, context: GradingContext) -> CanonicalAnswer:
        return CanonicalAnswer(answer, get_text_form(answer))


def get_text_form(answer: str) -> str:
    """Return `answer` without markup, articles, accents, spacing, punctuation and case.

    A two-letter item keeps its case, because Co and CO are different chemical formulas.
    """
    text = re.sub("(?<=[a-zA-Z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", answer[:MAX_ANSWER_LENGTH]))
    text = _MARKUP.sub("", unicodedata.normalize("NFC", text)).lstrip(" \n\t'‘").rstrip(" \n\t.!'’")
    items = [re.sub(r"(?i)^(?:an?|the) (?=\S)", "", item.strip()) for item in re.split(r",? and |,", text)]
    items = [re.sub(r"[\s'’]|(?<=[^\W\d])[-.]", "", item) for item in items]
    items = [item if len(item) == 2 and item.lower() not in _SHORT_WORDS else item.casefold() for item in items]
    return "".join(sorted(items) if " and " in text else items)


def _extract_unmarked_answer(text: str) -> str:
    if boolean := _match_boolean(text):
        return boolean
    candidates = [
        sentence
        for sentence in split_sentences(text[-SEARCH_WINDOW_LENGTH:])
        if re.search(r"\w", sentence) and not _REMARK.match(sentence)
    ]
    if not candidates:
        return ""
    first_sentence, last_sentence = candidates[0], re.sub(r"^.*, (?=so )|^\w+: ", "", candidates[-1])
    if _CONNECTIVE.match(last_sentence) or _is_phrase(last_sentence):
        return _get_asserted_phrase(last_sentence)
    # A response that does not end on a conclusion usually opens with its answer, and then explains it.
    return _get_asserted_phrase(
        last_sentence if _BOLD.search(last_sentence) and not _BOLD.search(first_sentence) else first_sentence
    )


def _join_abbreviation_splits(sentence: str, rest: str) -> str:
    """Rejoin a name that was split at a full stop, as in "St. Louis" or "John F. Kennedy"."""
    for fragment in split_sentences(rest.partition("\n")[0])[1:]:
        if not _ABBREVIATION.search(sentence) or len(fragment.partition(",")[0].split()) > 2:
            break
        sentence = f"{sentence} {fragment}"
    return sentence


def _is_phrase(sentence: str) -> bool:
    return len(sentence.split()) <= 3 and not _COPULA.search(sentence)


def _get_asserted_phrase(sentence: str) -> str:
    """Return the answer in a complete `sentence`: its boolean, its bold text, or one side of its copula."""
    sentence = _CONNECTIVE.sub("", sentence)
    if boolean := _match_boolean(sentence):
        return boolean
    clause = _EXPLANATION.split(sentence, maxsplit=1)[0]
    if _BOLD.search(clause) or not (copulas := list(_COPULA.finditer(clause))):
        phrase = _get_clause(sentence)
        return phrase if len(phrase.split()) <= MAX_PHRASE_WORDS or "," in phrase else ""
    subject, predicate = clause[: copulas[-1].start()], clause[copulas[-1].end() :]
    is_subject_answer = re.match(r"the [a-z]", predicate) and not re.match(r"(?i)(?:the|it|this|that|they)\b", subject)
    return _get_clause(subject if is_subject_answer else sentence[copulas[-1].end() :])


def _get_clause(sentence: str) -> str:
    """Return `sentence` up to its explanation. A hedge ("X or Y") is not shortened, so it matches no gold."""
    sentence = _CONNECTIVE.sub("", sentence)
    if boolean := _match_boolean(sentence):
        return boolean
    clause, *explanation = _EXPLANATION.split(sentence, maxsplit=1)
    if explanation and _HEDGE.match(explanation[0]):
        clause = sentence
    bold = _BOLD.findall(clause)
    is_bold_answer = len(bold) == 1 and not re.search(r"(?i)\b(?:or|not|never)\b|n't", _BOLD.sub("", clause))
    return (bold[0] if is_bold_answer else clause).strip(" .!*")


def _match_boolean(text: str) -> str | None:
    """Return the "yes", "no", "true" or "false" that `text` starts with, unless an alternative follows it."""
    match = _BOOLEAN.match(text)
    return match[1] if match and not _HEDGE.match(text, match.end()) else None
