"""Test expressions for equality: exactly if sympy cancels their difference, or else at fixed sample points."""

import zlib
from typing import NamedTuple

import sympy
from sympy import Expr

PRECISION_DIGITS = 50


class SamplePoint(NamedTuple):
    """Assigns each variable one of `value_count` fractions from `start / denominator` up, by a hash of its name."""

    start: int
    value_count: int
    denominator: int


SAMPLE_POINTS = (
    SamplePoint(100, 800, 1009),  # Values in (0, 1) are in the real domain of roots and inverse sines.
    SamplePoint(50, 400, 1013),
    SamplePoint(1100, 4000, 1019),
    SamplePoint(-3000, 2900, 1021),  # Negative values distinguish |x| from x.
    SamplePoint(-2000, 4000, 1031),
    SamplePoint(3, 9, 1),  # Consecutive integers give (-1)^n both signs.
    SamplePoint(4, 9, 1),
)
_LARGE_SAMPLE_POINTS = (SamplePoint(10**6, 10**6, 7), SamplePoint(-2 * 10**6, 10**6, 11))


def select_sample_points(*expressions: Expr) -> tuple[SamplePoint, ...]:
    """Return the points at which to compare `expressions`.

    A piecewise function may have breakpoints far from zero, so it also gets large points, unless it has a term such as
    2^n that is too expensive to evaluate there.
    """
    combined = sympy.Tuple(*expressions)
    is_piecewise = combined.has(sympy.Abs, sympy.floor, sympy.ceiling)
    grows_exponentially = combined.has(sympy.exp, sympy.factorial, sympy.factorial2, sympy.binomial) or any(
        power.exp.free_symbols for power in combined.atoms(sympy.Pow)
    )
    return SAMPLE_POINTS + _LARGE_SAMPLE_POINTS if is_piecewise and not grows_exponentially else SAMPLE_POINTS


def evaluate_expression(expression: Expr, point: SamplePoint = SAMPLE_POINTS[0]) -> Expr | None:
    """Return the value of `expression` at `point`, exact or to `PRECISION_DIGITS` digits, or None if undefined."""
    try:
        low_precision_parts, high_precision_parts = (
            _evaluate_parts(expression, point, digits) for digits in (PRECISION_DIGITS, 2 * PRECISION_DIGITS)
        )
    except ValueError, TypeError, ZeroDivisionError, sympy.PrecisionExhausted:
        return None  # sympy and mpmath raise these for a point outside a function's domain.
    if not all(part.is_Float or part.is_Rational for part in low_precision_parts + high_precision_parts):
        return None
    # A part that changes with the precision is the rounding error of an exact cancellation, so it is set to 0.
    real, imaginary = (
        high_precision if abs(low_precision - high_precision) < abs(high_precision) / 10**10 else 0
        for low_precision, high_precision in zip(low_precision_parts, high_precision_parts, strict=True)
    )
    return real + imaginary * sympy.I


def _evaluate_parts(expression: Expr, point: SamplePoint, digits: int) -> tuple[Expr, Expr]:
    """Return the real and imaginary parts of `expression` at `point`, to `digits` digits."""
    values = {}
    for symbol in expression.free_symbols:
        offset = zlib.crc32(f"{symbol.name}/{point.denominator}".encode()) % point.value_count
        value = sympy.Rational(point.start + offset, point.denominator)
        # With an exact fraction in an exponent, sympy would try to simplify a root of degree about 1,000.
        values[symbol] = value if point.denominator == 1 else value.evalf(digits)
    number = expression.xreplace(values)
    return (number if number.is_Rational else number.evalf(digits)).as_real_imag()


def are_expressions_equal(left: Expr, right: Expr) -> bool:
    if left == right:
        return True
    difference = left - right
    if not (left.free_symbols or right.free_symbols):
        return evaluate_expression(difference) == 0
    match_count = 0
    for point in select_sample_points(left, right):
        residual = evaluate_expression(difference, point)
        if residual == 0:
            match_count += 1
        # Identities of roots and inverse functions need hold only where both sides are real.
        elif residual is not None and _is_real(left, point) and _is_real(right, point):
            return False
    return match_count >= 2


def _is_real(expression: Expr, point: SamplePoint) -> bool:
    """Whether every power and function in `expression` is real at `point`, and not only their product."""
    values = (evaluate_expression(part, point) for part in expression.atoms(sympy.Pow, sympy.Function))
    return all(value is not None and value.is_real for value in values)


def find_constant_ratio(left: Expr, right: Expr) -> Expr | None:
    """Return the nonzero constant k for which `left` = k * `right`, or None if there is none."""
    ratios = [ratio for point in SAMPLE_POINTS if (ratio := evaluate_expression(left / right, point)) is not None]
    if len(ratios) < 2 or ratios[0] == 0:
        return None
    tolerance = abs(ratios[0]) / 10 ** (PRECISION_DIGITS - 10)
    return ratios[0] if all(abs(ratio - ratios[0]) < tolerance for ratio in ratios) else None
