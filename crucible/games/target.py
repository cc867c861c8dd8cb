"""The game `target`: compute a target value from given numbers, using each exactly once."""

import ast
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random

from crucible.core import CrucibleError

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_OPERATOR_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_NOTATION_REPLACEMENTS = {
    r"\\(times|cdot)|×|(?<=[\d)]) ?x ?(?=[\d(])": "*",
    r"\\div|÷": "/",
    "−": "-",
    r"\\[()]|\\left|\\right": " ",
}
_EXPRESSION = r"(?:-(?=\d))?[(\d](?:[\d ()+*/^!-]|\.(?=\d))*"


@dataclass(frozen=True)
class Target:
    """A `Game` state. The class name and the field names are hashed into request keys, through `repr`."""

    numbers: tuple[int, ...]
    """The remaining operands. An action replaces two of them by their result."""
    target: int

    def question(self) -> str:
        return (
            f"Make {self.target} from the numbers {self._numbers_text} with +, - and *. Use each number exactly once. "
            "No step may give a negative number."
        )

    def state(self) -> str:
        return f"Numbers left: {self._numbers_text}. Combine two of them, on the way to {self.target}."

    def actions(self) -> list[str]:
        pairs = combinations(sorted(self.numbers, reverse=True), 2)
        actions = (_format_action(left, symbol, right) for left, right in pairs for symbol in _OPERATIONS)
        return list(dict.fromkeys(actions))

    def apply(self, action: str) -> Target:
        left, right, result = map(int, re.findall(r"\d+", action))
        numbers = [*self.numbers, result]
        numbers.remove(left)
        numbers.remove(right)
        return replace(self, numbers=tuple(numbers))

    def feedback(self) -> float:
        """Score an unfinished game by the ratio between `target` and the closest number, with no lookahead."""
        if len(self.numbers) == 1:
            return float(self.numbers[0] == self.target)
        return (1 + max(min(number, self.target) / max(number, self.target) for number in self.numbers)) / 4

    def actions_in(self, text: str) -> list[str]:
        """Return the operations of the last expression with enough operands, or else of the last expressions.

        Each result is recomputed, so the results that `text` states are ignored.
        """
        for pattern, replacement in _NOTATION_REPLACEMENTS.items():
            text = re.sub(pattern, replacement, text)
        action_count, matches = len(self.numbers) - 1, re.findall(_EXPRESSION, text)
        expressions = [match.strip(" *") for match in matches if re.search(r"\d\D*[-+*/]\D*\d", match)]
        complete = [source for source in expressions if len(re.findall(r"[\d.]+", source)) > action_count]
        try:
            trees = [ast.parse(source, mode="eval").body for source in complete[-1:] or expressions[-action_count:]]
            return [action for tree in trees for action in _iter_actions(tree)]
        except SyntaxError, ValueError, RecursionError, MemoryError:
            return []

    @property
    def _numbers_text(self) -> str:
        return ", ".join(map(str, self.numbers))


def _format_action(left: int, symbol: str, right: int) -> str:
    """Format an operation with its result. A commutative operation has its larger operand first."""
    if symbol in "+*" and left < right:
        left, right = right, left
    return f"{left} {symbol} {right} = {_OPERATIONS[symbol](left, right)}"


def _evaluate_expression(node: ast.expr) -> int:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATOR_SYMBOLS:
        raise ValueError(f"node must be an integer or an operation with +, - or *; got {type(node).__name__}")
    operation = _OPERATIONS[_OPERATOR_SYMBOLS[type(node.op)]]
    return operation(_evaluate_expression(node.left), _evaluate_expression(node.right))


def _iter_actions(node: ast.expr) -> Iterator[str]:
    """Yield the operations of `node` in evaluation order. Raise ValueError if it has any that the game lacks."""
    _evaluate_expression(node)
    if isinstance(node, ast.BinOp):
        yield from (*_iter_actions(node.left), *_iter_actions(node.right))
        symbol = _OPERATOR_SYMBOLS[type(node.op)]
        yield _format_action(_evaluate_expression(node.left), symbol, _evaluate_expression(node.right))


def new(random: Random, size: int) -> Target:
    """Return `size` distinct digits, with the result of a random rollout as the target."""
    if not 2 <= size <= 6:
        raise CrucibleError(f"The game target requires a size of 2 to 6 numbers; got problems.size={size}.")
    while True:
        game = initial = Target(tuple(sorted(random.sample(range(1, 10), size))), 0)
        while actions := game.actions():
            game = game.apply(random.choice(actions))
        if game.numbers[0] not in (0, *initial.numbers):
            return replace(initial, target=game.numbers[0])
