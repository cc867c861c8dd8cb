"""Parse one number or expression, with its unit or numeral base."""

import re

from crucible.grading.lexicon import DEGREE, DOLLAR, PERCENT, SCALES, UNITS, Unit
from crucible.grading.symbolic.expressions import parse_expression
from crucible.grading.symbolic.tokens import ParseError, Token, Tokens, iter_depths, join_tokens, split_tokens
from crucible.grading.symbolic.values import Scalar

_UNIT_SYMBOLS = {r"\degree": DEGREE, r"\percent": PERCENT}
_POWERS = {"square": 2, "sq": 2, "squared": 2, "cubic": 3, "cubed": 3}
_BASE = re.compile(r"\(?(-?[0-9.]+)\)?(?:_|\(?base)[{(]*([0-9]+)[})]*")
_DECIMAL = re.compile(r"-?[0-9]*\.[0-9]+")
_ARITHMETIC_WORDS = {"plus", "minus", "root", "factorial", "halves", "thirds", "fourths", "fifths", "tenths"}


def parse_scalar(tokens: Tokens) -> Scalar:
    if numeral := _BASE.fullmatch(join_tokens(tokens)):
        digits = parse_expression([Token(lexeme) for lexeme in re.findall("-|[0-9.]+", numeral[1])])
        return Scalar(digits, base=int(numeral[2]))
    has_dollar_sign = Token(r"\dollar") in tokens
    tokens = [token for token in tokens if token.text != r"\dollar"]
    tokens, words = _split_trailing_words(tokens)
    unit = DOLLAR if has_dollar_sign else _parse_unit(words)
    if len(tokens) > 2 and tokens[-2].text == r"\degree" and tokens[-1].text in ("C", "F"):
        tokens, unit = tokens[:-2], Unit("temperature " + tokens[-1].text)
    elif tokens and tokens[-1].text in _UNIT_SYMBOLS and _is_unit_suffix(tokens):
        tokens, unit = tokens[:-1], _UNIT_SYMBOLS[tokens[-1].text]
    terms, _ = split_tokens(tokens, {":"})
    if len(terms) > 2:
        raise ParseError
    value = (
        parse_expression(terms[0])
        if len(terms) == 1
        else parse_expression([*_add_parentheses(terms[0]), Token("/"), *_add_parentheses(terms[1])])
    )
    if words and words[0].text in SCALES:
        return Scalar(value * SCALES[words[0].text], unit)
    return Scalar(value, unit, decimal=join_tokens(tokens) if _DECIMAL.fullmatch(join_tokens(tokens)) else None)


def _add_parentheses(tokens: Tokens) -> Tokens:
    return [Token("("), *tokens, Token(")")]


def _is_unit_suffix(tokens: Tokens) -> bool:
    r"""Whether the final ° or % is the unit of the entire expression. It is not in "\sin 30°" or "20% + 5%"."""
    excluded_tokens = {r"\sin", r"\cos", r"\tan", r"\cot", r"\sec", r"\csc", *_UNIT_SYMBOLS}
    return not any(token.text in excluded_tokens for token in tokens[:-1])


def _split_trailing_words(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Split "5" from "red apples" or "cm^2". Raise `ParseError` if the words would change the value."""
    tokens_with_depths = zip(tokens, iter_depths(tokens), strict=True)
    start = next(
        (index for index, (token, depth) in enumerate(tokens_with_depths) if token.is_word and depth == 0), len(tokens)
    )
    head, words = tokens[:start], tokens[start:]
    if words and join_tokens(head[-1:]) == "/":  # $5/hour
        head, words = head[:-1], [head[-1], *words]
    has_quantity = re.search(r"[0-9\\]", join_tokens(head))
    has_trailing_math = re.search(r"[0-9\\+=]", re.sub(r"\^\{?-?[0-9]\}?", "", join_tokens(words)))
    changes_value = any(word.text in _ARITHMETIC_WORDS for word in words) or join_tokens(words) in _POWERS
    if words and (not has_quantity or has_trailing_math or changes_value):
        raise ParseError
    return head, words


def _parse_unit(words: Tokens) -> Unit | None:
    """Return the unit that `words` name, or None for a count noun such as "apples"."""
    names = [word.text for word in words if word.text not in SCALES and word.text not in "{}."]
    power = next((_POWERS[name] for name in names if name in _POWERS), 1)
    names = [name for name in names if name not in _POWERS]
    if names[1:2] == ["^"] and names[-1].isdigit() and len(names) == 3:
        names, power = names[:1], int(names[-1])
    if len(names) == 3 and names[1] in ("/", "per") and names[0] in UNITS and names[2] in UNITS:
        numerator, denominator = UNITS[names[0]], UNITS[names[2]]
        return Unit(
            f"{numerator.dimension}^{power}/{denominator.dimension}", numerator.factor**power / denominator.factor
        )
    if len(names) != 1 or names[0] not in UNITS:
        return None
    unit = UNITS[names[0]]
    return unit if power == 1 else Unit(f"{unit.dimension}^{power}", unit.factor**power)
