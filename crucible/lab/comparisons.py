"""Comparisons such as `left <= right` between outputs and numbers: the only assertion an experiment can declare."""

import math
import re
from collections.abc import Mapping

NAME_PATTERN = r"[a-z][a-z0-9_]{0,29}"
_NUMBER_PATTERN = r"-?[0-9]{1,12}(\.[0-9]{1,12})?(e-?[0-9]{1,2})?"
COMPARISON_PATTERN = rf"^{NAME_PATTERN} (<|<=|==|>=|>) ({NAME_PATTERN}|{_NUMBER_PATTERN})$"
CONSTANTS = {"true": True, "false": False}
TOLERANCE = 1e-9
"""The relative and the absolute tolerance within which two operands are equal."""


def list_variables(comparison: str) -> list[str]:
    operands = comparison.split()[::2]
    return [operand for operand in operands if re.fullmatch(NAME_PATTERN, operand) and operand not in CONSTANTS]


def evaluate_comparison(comparison: str, values: Mapping[str, float]) -> bool:
    first, operator, second = comparison.split()
    scope = {**values, **CONSTANTS}
    left, right = (scope[operand] if operand in scope else float(operand) for operand in (first, second))
    if math.isclose(left, right, rel_tol=TOLERANCE, abs_tol=TOLERANCE):
        return "=" in operator
    return ("<" if left < right else ">") in operator


def format_value(value: float) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:.12g}"


def substitute_values(comparison: str, values: Mapping[str, float]) -> str:
    return " ".join(format_value(values[token]) if token in values else token for token in comparison.split())
