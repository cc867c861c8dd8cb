"""Select the quantity that a sentence asserts, by scoring its grammatical context and the preceding calculations."""

import re
from itertools import pairwise

from crucible.grading.quantities import Quantity, find_words, iter_quantities, split_sentences

MAX_PHRASE_WORDS = 4
"""The longest phrase that counts as an answer in words."""

_CALCULATOR_ANNOTATION = re.compile(r"<<[^<>]{0,200}+>>")
_NUMBERING = re.compile(r"^[ *#]*+(?:step \d++[:.]|\d++[.)](?= \S))", re.I | re.M)
_CONCLUSION_PREFIX = re.compile(r"\W*+(?:therefore|thus|so|hence|in total|in conclusion|th(?:is|at) means)\b", re.I)
_REMARK = re.compile(
    r"\W*+(?:note|(?:confidence|\w*success_probability)(?= ?[:=])"
    r"|this is because|(?:to |we can )?(?:check|verify)|let me know)\b|.*\?$",
    re.I,
)
_LIST_SEPARATOR = re.compile(r",? (?:and|or) |, ")
_CALCULATION_RESULT = re.compile(r"=\s*+\\?\$?(-?\d[\d,]*+(?:\.\d++)?)")


def _compile_suffix(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` to match at the end of a string, before any trailing whitespace or asterisks."""
    return re.compile(rf"(?:{pattern})[\s*]*+$", re.I)


_EQUALS = _compile_suffix("[=≈]")
_NEGATION = _compile_suffix(r"(?:\bnot|n['’]t|\bcannot|\bnever)(?: (?:be|equal|equal to|exactly))?|≠|!=")
_COPULA = _compile_suffix(
    r"\b(?:is|are|was|were|be|equals|equal to|total of)"
    r"(?: (?:approximately|about|around|exactly|only|just|still|now))?:?"
)

# Score increments for a quantity, by the text directly before it and directly after it.
_PREFIX_SCORES = [
    (_COPULA, 2),
    (_compile_suffix(r"\b(?:after|before|in|for|over|during|within|on|from|than|per|every|each|all|by|into|at)"), -2),
    (_compile_suffix(r"\b(?:out|each|all|one|cost|price|value|sum|rest|half) of"), -2),
    (_compile_suffix(r"\b(?:the|these|those|his|her|their|first|last|next|other|original|initial|remaining)"), -2),
    (_compile_suffix(r"\b(?:step|day|week|grade|chapter)"), -3),
    (
        _compile_suffix(r"\b(?:if|since|because|when|after|given|assuming|while|although|who)\b(?:(?! is )[^,=:])*"),
        -2,
    ),
    (_compile_suffix(r"[\d)%] ?[-+*/×÷x]"), -4),
]
_SUFFIX_SCORES = [
    (re.compile(r" ?(?:[-+*/×÷x] ?[\d$(]|=)"), -6),  # an operand
    (re.compile(r"-[a-z]|(?:st|nd|rd|th)\b"), -2),  # an adjective
    (re.compile(r" (?:more|less|fewer) than \d"), -2),  # a remark about another number
    (re.compile(r"[a-z ]{0,30}(?<! )\*\*"), 3),  # in bold
]
_LAST_RESULT_BONUS = 3
"""Added to the score of a quantity that equals the result of the last calculation."""
_REJECTION_SCORE = -2


def extract_stated_answer(sentence: str, preceding_text: str) -> str | None:
    """Return the answer in `sentence`, the text that follows a marker such as "the answer is"."""
    sentence = _CALCULATOR_ANNOTATION.sub("", sentence).rstrip(".! ")
    if bold := re.fullmatch(r"\*\*([^*]+)\*\*|([^*]+)\*\*", sentence):
        sentence = (bold[1] or bold[2]).rstrip(". ")
    if "\\boxed{" in sentence or sentence.endswith((":", "?")):
        return None
    if re.match(r"\([A-E]\)|[A-E]\)", sentence):
        return sentence
    if not find_words(sentence) and "**" not in sentence:
        return sentence
    answer = _select_quantity(sentence, preceding_text, allow_spelled=True)
    return answer or (sentence if len(sentence.split()) <= MAX_PHRASE_WORDS else None)


def extract_conclusion(text: str) -> str | None:
    """Return the quantity asserted by the last sentence of `text` that has one."""
    sentences = [
        sentence for sentence in split_sentences(_NUMBERING.sub("", _CALCULATOR_ANNOTATION.sub("", text))) if sentence
    ]
    if (
        len(sentences) == 1
        and not find_words(sentences[0])
        and re.search(r"\w", sentences[0])
        and "\\boxed" not in text
    ):
        return sentences[0]
    while sentences:
        sentence = sentences.pop()
        if _REMARK.match(sentence):
            continue
        is_conclusion = bool(_CONCLUSION_PREFIX.match(sentence))
        if answer := _extract_predicate(sentence):
            return answer
        if answer := _select_quantity(sentence, " ".join(sentences), allow_spelled=is_conclusion):
            return answer
    return None


def _extract_predicate(sentence: str) -> str | None:
    """Return an undelimited formula after "is", as in "the vertex is (1, 2)" or "the result is x^2 + 1"."""
    _, verb, rest = sentence.rpartition(" is ")
    is_compound = re.search(r"\d", rest) and re.search(r"[\w)] ?[-+^] ?[\w(]|^[(\[].*,", rest)
    return rest.rstrip(".! ") if verb and is_compound and not find_words(rest) and "=" not in rest else None


def _select_quantity(sentence: str, preceding_text: str, allow_spelled: bool) -> str | None:
    """Return the quantity that `sentence` asserts. Number words are candidates only if `allow_spelled` is true."""
    candidates = [quantity for quantity in iter_quantities(sentence) if allow_spelled or quantity.kind != "spelled"]
    candidates = [quantity for quantity in candidates if not _has_prefix(_NEGATION, quantity, sentence)]
    if not candidates:
        return None
    results = _CALCULATION_RESULT.findall(preceding_text)
    scores = {quantity: _score_quantity(quantity, sentence, results[-1] if results else "") for quantity in candidates}
    # A low-scoring symbol or number word is rejected. A low-scoring numeral is kept, as it may be the only candidate.
    candidates = [
        quantity for quantity in candidates if scores[quantity] > _REJECTION_SCORE or re.search(r"\d", quantity.text)
    ]
    if not candidates:
        return None
    computed = [
        quantity
        for quantity in candidates
        if _has_prefix(_EQUALS, quantity, sentence) and scores[quantity] > _REJECTION_SCORE * 2
    ]
    if computed:  # A calculation ends with its result, unless the sentence goes on to state another.
        later_candidates = [
            quantity for quantity in candidates if quantity.start > computed[-1].start and scores[quantity] > 0
        ]
        selected = (later_candidates or computed)[-1]
    else:
        selected = max(candidates, key=scores.__getitem__)
    return ", ".join(
        quantity.text for quantity in _get_trailing_list(candidates[candidates.index(selected) :], sentence)
    )


def _has_prefix(pattern: re.Pattern[str], quantity: Quantity, sentence: str) -> bool:
    return bool(pattern.search(sentence, max(0, quantity.start - 80), quantity.start))


def _score_quantity(quantity: Quantity, sentence: str, last_result: str) -> int:
    score = sum(increment for pattern, increment in _PREFIX_SCORES if _has_prefix(pattern, quantity, sentence))
    score += sum(increment for pattern, increment in _SUFFIX_SCORES if pattern.match(sentence, quantity.end))
    if quantity.kind == "spelled":
        return score - (2 if quantity.text.lower() == "one" else 1)  # "One" is often a pronoun.
    if not re.search(r"\d", quantity.text):
        return score - 2
    if "=" in quantity.text:
        return score + 1
    return score + _LAST_RESULT_BONUS * (_normalise_digits(quantity.text) == _normalise_digits(last_result))


def _normalise_digits(number: str) -> str:
    digits = re.sub(r"[^\d./]", "", number)
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _get_trailing_list(candidates: list[Quantity], sentence: str) -> list[Quantity]:
    """Return all `candidates` if they form a list that ends `sentence`, as in "1, 2 and 3.", or else the first."""
    is_list = all(_LIST_SEPARATOR.fullmatch(sentence, left.end, right.start) for left, right in pairwise(candidates))
    return candidates if is_list and not sentence[candidates[-1].end :].strip(".!* ") else candidates[:1]
