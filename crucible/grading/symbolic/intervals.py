"""Convert inequalities and set operations on the real line to interval notation."""

import sympy
from sympy import Expr, Set

from crucible.grading.symbolic.tokens import ParseError
from crucible.grading.symbolic.values import Named, Ordered, Relation, Scalar, Union, Unordered, Value

_SET_OPERATIONS = {r"\cup": sympy.Union, r"\cap": sympy.Intersection, r"\setminus": sympy.Complement}


def build_interval(low: Expr, high: Expr, brackets: str) -> Ordered:
    """Return the interval from `low` to `high` with the two `brackets`. An infinite endpoint is always open."""
    opening_bracket = "(" if low.is_infinite else brackets[0]
    closing_bracket = ")" if high.is_infinite else brackets[1]
    return Ordered((Scalar(low), Scalar(high)), opening_bracket + closing_bracket)


def convert_inequality(relation: Relation) -> Value:
    """Convert an inequality such as "x < 3" to an interval. Return `relation` itself if it is not solved."""
    left, right = relation.left, relation.right
    is_closed = relation.operator == r"\le"
    if relation.operator == r"\ne" and left.is_Symbol and right.is_number:
        return Union((build_interval(-sympy.oo, right, "()"), build_interval(right, sympy.oo, "()")))
    if relation.operator in ("<", r"\le") and left.is_Symbol and right.is_number:
        return build_interval(-sympy.oo, right, "(]" if is_closed else "()")
    if relation.operator in ("<", r"\le") and right.is_Symbol and left.is_number:
        return build_interval(left, sympy.oo, "[)" if is_closed else "()")
    return relation


def apply_set_operators(parts: list[Value], operators: list[str]) -> Value:
    """Combine `parts` from left to right, with one of `operators` between each pair."""
    try:
        real_set = _build_sympy_set(parts[0])
        for operator, part in zip(operators, parts[1:], strict=True):
            real_set = _SET_OPERATIONS[operator](real_set, _build_sympy_set(part))
        return _convert_sympy_set(real_set)
    except ParseError:
        if set(operators) != {r"\cup"}:
            raise
        return Union(tuple(parts))  # Intervals with symbolic endpoints can be compared, but not merged.


def _get_real_number(value: Value) -> Expr:
    if isinstance(value, Scalar) and value.value.is_number and value.value.is_extended_real:
        return value.value
    raise ParseError


def _build_sympy_set(value: Value) -> Set:
    match value:
        case Ordered((low, high), brackets) if _get_real_number(low) <= _get_real_number(high):
            return sympy.Interval(_get_real_number(low), _get_real_number(high), brackets[0] == "(", brackets[1] == ")")
        case Unordered(items):
            return sympy.FiniteSet(*map(_get_real_number, items))
        case Union(items):
            return sympy.Union(*map(_build_sympy_set, items))
        case Named(_, point):
            return sympy.FiniteSet(_get_real_number(point))
    raise ParseError


def _convert_sympy_set(real_set: Set) -> Value:
    if isinstance(real_set, sympy.Interval):
        return build_interval(
            real_set.start, real_set.end, "[("[bool(real_set.left_open)] + "])"[bool(real_set.right_open)]
        )
    if isinstance(real_set, sympy.Union):
        return Union(tuple(map(_convert_sympy_set, real_set.args)))
    if isinstance(real_set, sympy.FiniteSet) or real_set is sympy.EmptySet:
        return Unordered(tuple(map(Scalar, real_set.args)), is_braced=True)
    raise ParseError
