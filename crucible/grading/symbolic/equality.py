"""Compare an answer with the gold. Units and names may be omitted and decimals rounded, so this is not transitive."""

import re
from collections.abc import Sequence

import sympy
from sympy import Expr

from crucible.grading.lexicon import DEGREE, PERCENT, Unit
from crucible.grading.notation import remove_spaces
from crucible.grading.symbolic.numerics import are_expressions_equal, evaluate_expression, find_constant_ratio
from crucible.grading.symbolic.parser import parse_answer
from crucible.grading.symbolic.values import (
    Choice,
    Matrix,
    Named,
    Ordered,
    Relation,
    Scalar,
    Text,
    Union,
    Unordered,
    Value,
)

DIMENSIONLESS_FACTORS: dict[Unit | None, Expr] = {PERCENT: sympy.Rational(1, 100), DEGREE: sympy.pi / 180}
"""The units that are equivalent to a numeric factor."""
MIN_GOLD_DIGITS = 3
MIN_ANSWER_DIGITS = 6
"""The significant digits that a rounded decimal needs to match a value with a non-terminating expansion."""


def are_answers_equal(gold: str, answer: str) -> bool:
    """Whether the normalised `answer` matches the normalised `gold`, as a string or as a parsed value."""
    if _get_literal_text(gold) == _get_literal_text(answer):
        return True
    return match_values(parse_answer(gold), parse_answer(answer))


def _get_literal_text(text: str) -> str:
    """Return `text` without spaces or the markup of a trailing one-letter unit, so that "2 m" matches "2m"."""
    return remove_spaces(re.sub(r"\\text\{ (\w)\}$", r"\1", text))


def match_values(gold: Value, answer: Value) -> bool:
    match gold, answer:
        case Scalar(), Scalar():
            return _match_scalars(gold, answer)
        case Choice(), Choice():
            return gold.letter == answer.letter
        case Choice(), _:
            return any(match_values(option, answer) for option in _get_interpretations(gold))
        case _, Choice():
            return any(match_values(gold, option) for option in _get_interpretations(answer))
        case Named(), Named():
            return _match_named_values(gold, answer)
        case Relation(), Relation():
            return _match_relations(gold, answer)
        case Named(equation=Relation() as equation), Relation():
            return _match_curves(equation, answer)
        case Relation(), Named(equation=Relation() as equation):
            return _match_curves(gold, equation)
        case Named(), _:
            return match_values(gold.value, answer)
        case _, Named():
            return match_values(gold, answer.value)
        case Scalar(), Relation():
            return _is_solved_equation(answer) and _match_scalars(gold, Scalar(answer.right))
        case Ordered(), Ordered():
            return gold.brackets == answer.brackets and _match_sequences(gold.items, answer.items)
        case Matrix(), Matrix():
            return gold.column_count == answer.column_count and _match_sequences(gold.items, answer.items)
        case (Unordered(gold_items), Unordered(answer_items)) | (Union(gold_items), Union(answer_items)):
            return _match_multisets(gold_items, answer_items)
        case Unordered(items=(item,)), _:
            return match_values(item, answer)
        case _, Unordered(items=(item,)):
            return match_values(gold, item)
        case Text(), Text():
            return gold == answer
    gold_components = _get_components(gold)
    return bool(gold_components) and _match_sequences(gold_components, _get_components(answer))


def _get_interpretations(choice: Choice) -> list[Value]:
    """Return the other values that `choice` may denote: the option's value, or else its letter as a variable."""
    if choice.value:
        return [choice.value]
    return [Scalar(sympy.Symbol(letter)) for letter in (choice.letter, choice.letter.lower())]


def _is_solved_equation(relation: Relation) -> bool:
    """Whether `relation` states a result: a + b = 5 states 5, but 2x = 6 and x^2 - 4 = 0 are unsolved."""
    if relation.operator != "=" or not relation.right.is_number or relation.right == 0:
        return False
    variables = relation.left.free_symbols
    return len(variables) != 1 or not relation.left.diff(*variables).is_number


def _get_components(value: Value) -> Sequence[Value]:
    """Return the entries of a tuple, a vector or a list without brackets. These three are interchangeable."""
    match value:
        case Ordered(items, "()") | Unordered(items, False):
            return items
        case Matrix(items, column_count) if column_count in (1, len(items)):
            return items
    return ()


def _match_sequences(gold: Sequence[Value], answer: Sequence[Value]) -> bool:
    return len(gold) == len(answer) and all(map(match_values, gold, answer, strict=True))


def _match_multisets(gold: Sequence[Value], answer: Sequence[Value]) -> bool:
    if len(gold) != len(answer):
        return False
    unmatched = list(answer)
    for item in gold:
        index = next((item_index for item_index, other in enumerate(unmatched) if match_values(item, other)), None)
        if index is None:
            return False
        del unmatched[index]
    return True


def _match_named_values(gold: Named, answer: Named) -> bool:
    value = answer.value
    if gold.parameter is not None and answer.parameter is not None and isinstance(value, Scalar):
        substitutions = {answer.parameter: gold.parameter, gold.parameter: answer.parameter}
        value = Scalar(value.value.xreplace(substitutions), value.unit)
    if gold.name == answer.name:
        return match_values(gold.value, value)
    if gold.equation and answer.equation:  # x = 3 is not y = 3, but y = 2x is x = y/2.
        return _match_curves(gold.equation, answer.equation)
    # Names of different classes, such as y, f(x) and "Maximum", may denote the same quantity.
    return _classify_name(gold) != _classify_name(answer) and match_values(gold.value, value)


def _classify_name(named: Named) -> tuple[bool, bool]:
    """Return whether the name has no parameter, and whether it is a single letter."""
    return named.parameter is None, len(named.name) == 1


def _match_curves(gold: Relation, answer: Relation) -> bool:
    """Match equations in several variables, such as y = 2x and 2x - y = 0.

    Equations in one variable are excluded, because 2x = 6 is an unsolved form of x = 3.
    """
    return len((gold.left - gold.right).free_symbols) > 1 and _match_relations(gold, answer)


def _match_relations(gold: Relation, answer: Relation) -> bool:
    if gold.operator != answer.operator:
        return False
    if are_expressions_equal(gold.left, answer.left) and are_expressions_equal(gold.right, answer.right):
        return True
    difference = gold.left - gold.right
    factor = find_constant_ratio(difference, answer.left - answer.right) if difference.free_symbols else None
    return factor is not None and (gold.operator in ("=", r"\ne") or bool(factor.is_positive))


def _match_scalars(gold: Scalar, answer: Scalar) -> bool:
    if gold.base and answer.base and gold.base != answer.base:
        return False
    return any(
        are_expressions_equal(gold.value, answer.value * factor)
        or _is_correctly_rounded(answer.value * factor, gold, MIN_GOLD_DIGITS)
        or _is_correctly_rounded(gold.value / factor, answer, MIN_ANSWER_DIGITS)
        for factor in _get_conversion_factors(gold, answer)
    )


def _get_conversion_factors(gold: Scalar, answer: Scalar) -> list[Expr]:
    """Return the candidate factors that convert `answer` to the unit of `gold`. An omitted unit matches any unit."""
    if gold.unit and answer.unit:
        ratio = answer.unit.factor / gold.unit.factor
        return [sympy.Rational(*ratio.as_integer_ratio())] if gold.unit.dimension == answer.unit.dimension else []
    for unit, factor in DIMENSIONLESS_FACTORS.items():
        if unit in (gold.unit, answer.unit):
            return [sympy.S.One, factor if answer.unit else 1 / factor]
    return [sympy.S.One]


def _is_correctly_rounded(exact: Expr, rounded: Scalar, min_digits: int) -> bool:
    """Whether `rounded` is a decimal of at least `min_digits` significant digits to which `exact` rounds."""
    if not rounded.decimal or len(rounded.decimal.replace(".", "").lstrip("-0")) < min_digits or not exact.is_number:
        return False
    # A terminating decimal must match exactly.
    if exact.is_Rational and pow(10, exact.q.bit_length(), exact.q) == 0:
        return False
    error = evaluate_expression(exact - rounded.value)
    decimal_places = len(rounded.decimal.partition(".")[2])
    return error is not None and bool(2 * abs(error) * 10**decimal_places < 1)
