"""A step verifier that is a program: it fails a step that states a false equation between numbers.

It reads sums, differences, products and quotients, in plain text or LaTeX and with units between them.
Whatever it cannot read with confidence, such as algebra, passes. Text is parsed and never run.
Raise `crucible.verifiers.programs.ARITHMETIC_VERSION` with any change that could alter a score.
"""

import ast
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from typing import Any

_MAX_SIDE_LENGTH = 200
"""Characters read on each side of an equals sign, which bounds the time and the size of the numbers.

A caret marks the cut, so that a calculation which reaches it is left unread, like a power.
"""

_REWRITES = [
    (r"\\(?:text|mathrm|textbf|mathbf)\s*\{([^{}]*)\}", r" \1 "),
    (r"(?<=\d)(?:,|\{,\})(?=\d{3}\b)", ""),
    (r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\\boxed\s*\{([^{}]*)\}", r"\1"),
    (r"\\times|\\cdot|×|·|(?<=[\w)]) x (?=[\d($])", " * "),
    (r"\\div|÷", "/"),
    (r"[−–]", "-"),
    (r"\\%", "%"),
    (r"\\left|\\right|\\?[$€£]|\\[,;! ]|&|(?<![\d)])\*\*|\*\*(?![\d(])", ""),
    (r"\\[][()]", " ; "),
    (r"\([A-Za-z][A-Za-z' ]+\)", " "),
    (r"(?<=[\d%)]) of (?=[\d(])", " * "),
    # A unit, where an operator or the end of the side follows it.
    (r"(?<=[\d%)])(?:(?: +|/)(?!(?:plus|minus|times|and|or|is|so)\b)[A-Za-z][a-z']+){1,4}(?= *(?:[-+*/)=]))", " "),
]
_NUMBER = r"(?:\d+(?:\.\d+)?|\.\d+)%?"
_TERM = rf"[( ]*-?\(*{_NUMBER}[ )]*"
_EXPRESSION = re.compile(rf"{_TERM}(?:[-+*/]{_TERM})*")
# Adjacent text which shows that an expression is only part of its side.
_CONTINUES_BEFORE = re.compile(r"(?:[-+*/^_\d)}]|\b[b-z]|\\\w+|plus|minus|times|by|of) *$|[A-Za-z{]$|\d:$")
_CONTINUES_AFTER = re.compile(
    r" *(?:[-+*/^!(\\\d]|[A-Za-z]\b|:\d|\.\.|(?:plus|minus|times|divided|remainder|and \d)\b)"
)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def score_step(step: str) -> float:
    return 0.0 if find_false_equations(step) else 1.0


def find_false_equations(step: str) -> list[str]:
    for pattern, replacement in _REWRITES:
        step = re.sub(pattern, replacement, step)
    sides = (pair for line in step.splitlines() for pair in pairwise(line.split("=")))
    equations = ((_parse_left_side(before), _parse_right_side(after)) for before, after in sides)
    return [f"{left} = {right}" for left, right in equations if left and right and not _is_plausible(left, right)]


def _parse_left_side(text: str) -> str | None:
    """Return the calculation that ends `text`. A single number is not one: "1 hour = 60 minutes" is true."""
    text = re.sub(r"^\s*[-*] ", "", text) if len(text) <= _MAX_SIDE_LENGTH else f"^{text[-_MAX_SIDE_LENGTH:]}"
    *_, match = None, *_EXPRESSION.finditer(text)
    if not match or match.end() < len(text) or not re.search(r"[\d)%] *[-+*/]", match[0]):
        return None
    side = match[0].lstrip()
    return None if _CONTINUES_BEFORE.search(text[: -len(side)]) else _strip_unbalanced_bracket(side)


def _parse_right_side(text: str) -> str | None:
    text = text if len(text) <= _MAX_SIDE_LENGTH else f"{text[:_MAX_SIDE_LENGTH]}^"
    match = _EXPRESSION.match(text)
    return _strip_unbalanced_bracket(match[0]) if match and not _CONTINUES_AFTER.match(text, match.end()) else None


def _strip_unbalanced_bracket(side: str) -> str:
    """Strip the bracket of a parenthetical that encloses the equation."""
    side, unclosed = side.strip(), side.count("(") - side.count(")")
    return side.removeprefix("(") if unclosed > 0 else side.removesuffix(")") if unclosed else side


def _is_plausible(left: str, right: str) -> bool:
    """A result may be rounded, may be a percentage, and may open the next calculation: 3 + 4 = 7 + 2 = 9."""
    stated = re.findall(rf"-?{_NUMBER}", right)[0].removesuffix("%")
    last_digit = Fraction(1, 10 ** len(stated.partition(".")[2]))
    try:
        values = [_evaluate_expression(left, percent) for percent in ("/100", "")]
        if any(value == _evaluate_expression(right, percent) for value in values for percent in ("/100", "")):
            return True
    except SyntaxError, ZeroDivisionError:
        return True
    scales = (1, 100) if "%" in right else (1,)
    return any(abs(value * scale - Fraction(stated)) < last_digit for value in values for scale in scales)


def _evaluate_expression(expression: str, percent: str) -> Fraction:
    def quote_number(number: re.Match[str]) -> str:
        return f"('{number[0].removesuffix('%')}'{percent if number[0].endswith('%') else ''})"

    def evaluate_node(node: Any) -> Fraction:
        if isinstance(node, ast.Constant):
            return Fraction(str(node.value))
        if isinstance(node, ast.UnaryOp):
            return -evaluate_node(node.operand)
        return _OPERATORS[type(node.op)](evaluate_node(node.left), evaluate_node(node.right))

    # Numbers are quoted, so that they are read exactly and not as floats.
    return evaluate_node(ast.parse(re.sub(_NUMBER, quote_number, expression).strip(), mode="eval").body)
