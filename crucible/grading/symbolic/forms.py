"""Compute the keys by which answers are grouped in a vote. Keys are strings, so their equality is transitive."""

from collections.abc import Iterable

import sympy
from sympy import Expr

from crucible.core import compute_digest
from crucible.grading.lexicon import Unit
from crucible.grading.symbolic import numerics
from crucible.grading.symbolic.equality import DIMENSIONLESS_FACTORS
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

KEY_DIGITS = 30
MAX_KEY_LENGTH = 200


def compute_forms(answer: str) -> tuple[str, str | None]:
    """Return the key of a normalised `answer` without its unit and, if it has a unit, its key in base units."""
    value = parse_answer(answer)
    key = _compute_key(value)
    return key if len(key) <= MAX_KEY_LENGTH else "#" + compute_digest(key), _compute_unit_key(value)


def _compute_unit_key(value: Value) -> str | None:
    match value:
        case Named(value=inner) | Unordered(items=(inner,)):
            return _compute_unit_key(inner)
        case Scalar(expression, unit) if unit in DIMENSIONLESS_FACTORS:
            return _compute_expression_key(expression * DIMENSIONLESS_FACTORS[unit])
        case Scalar(expression, Unit(dimension, factor)):
            return f"{_compute_expression_key(expression * sympy.Rational(*factor.as_integer_ratio()))} {dimension}"
    return None


def _compute_key(value: Value) -> str:
    match value:
        case Scalar(expression, base=base):
            return _compute_expression_key(expression) + (f"_{base}" if base not in (None, 10) else "")
        case Named(value=inner) | Unordered(items=(inner,)):
            return _compute_key(inner)
        case Choice(letter):
            return letter
        case Text(text):
            return f'"{text}"'
        case Ordered(items, brackets):
            return brackets[0] + _join_keys(items) + brackets[1]
        case Matrix(items, column_count):
            return f"({_join_keys(items)})" if column_count == 1 else f"matrix{column_count}({_join_keys(items)})"
        case Union(items):
            return " U ".join(sorted(map(_compute_key, items)))
        case Unordered(items):
            names = {item.name: item for item in items if isinstance(item, Named)}
            if items and len(names) == len(items):  # x = 1, y = 2 is the point (1, 2).
                return f"({_join_keys(names[name] for name in sorted(names))})"
            return "{" + ",".join(sorted(map(_compute_key, items))) + "}"
        case Relation():
            return _compute_relation_key(value)


def _join_keys(items: Iterable[Value]) -> str:
    return ",".join(map(_compute_key, items))


def _compute_expression_key(expression: Expr) -> str:
    """Return the value of a constant `expression`, or else a digest of its values at the sample points."""
    if expression.is_Rational or expression.is_Symbol:
        return str(expression)
    points = numerics.select_sample_points(expression) if expression.free_symbols else numerics.SAMPLE_POINTS[:1]
    values = [numerics.evaluate_expression(expression, point) for point in points]
    keys = [None if value is None else _format_complex(value) for value in values]
    if not any(keys):
        return str(expression)
    return str(keys[0]) if len(set(keys)) == 1 else "f#" + compute_digest(keys)


def _format_complex(number: Expr) -> str:
    real, imaginary = number.as_real_imag()
    return _format_real(real) if imaginary == 0 else f"{_format_real(real)}+{_format_real(imaginary)}i"


def _format_real(number: Expr) -> str:
    if number.is_Rational:
        return str(number)
    if 1e-12 < abs(number) < 1e12:  # (√2 + 1)(√2 - 1) must have the same key as 1.
        nearest_rational = sympy.Rational(number).limit_denominator(10**12)
        if abs(nearest_rational - number) < abs(number) / 10**numerics.PRECISION_DIGITS:
            return str(nearest_rational)
    return str(number.evalf(KEY_DIGITS))


def _compute_relation_key(relation: Relation) -> str:
    """Return a digest of `relation` divided by its first nonzero sample, so that its multiples have the same key."""
    difference = relation.left - relation.right
    samples = [numerics.evaluate_expression(difference, point) for point in numerics.SAMPLE_POINTS]
    scale = next((sample for sample in samples if sample is not None and sample != 0), None)
    if scale is None or not difference.free_symbols:
        return _compute_expression_key(relation.left) + relation.operator + _compute_expression_key(relation.right)
    scale = scale if relation.operator in ("=", r"\ne") else abs(scale)
    keys = [None if sample is None else _format_complex(sympy.expand(sample / scale)) for sample in samples]
    return f"f#{compute_digest(keys)}{relation.operator}0"
