"""The types of value that the parser produces."""

from dataclasses import dataclass

from sympy import Expr

from crucible.grading.lexicon import Unit


@dataclass(frozen=True)
class Scalar:
    """A number or an expression, with an optional unit or numeral base."""

    value: Expr
    unit: Unit | None = None
    base: int | None = None
    decimal: str | None = None
    """The source text, if it is a plain decimal, which may have been rounded."""


@dataclass(frozen=True)
class Ordered:
    """A tuple or an interval: (0, 1) may be either."""

    items: tuple[Value, ...]
    brackets: str = "()"


@dataclass(frozen=True)
class Unordered:
    """A set, or a list of solutions."""

    items: tuple[Value, ...]
    is_braced: bool = False


@dataclass(frozen=True)
class Union:
    """A union of subsets of the real line."""

    items: tuple[Value, ...]


@dataclass(frozen=True)
class Matrix:
    """A matrix, with `items` in row-major order."""

    items: tuple[Value, ...]
    column_count: int


@dataclass(frozen=True)
class Relation:
    """An equation or inequality. Its operator is one of =, \\ne, < and \\le."""

    left: Expr
    operator: str
    right: Expr


@dataclass(frozen=True)
class Named:
    """A value given a name, as in x = 3, f(x) = 2x or "Maximum: 2"."""

    name: str
    value: Value
    parameter: Expr | None = None
    """The x of f(x)."""
    equation: Relation | None = None
    """The equivalent equation, if there is one: y = 2x + 1 also describes a line."""


@dataclass(frozen=True)
class Choice:
    """A multiple-choice letter, and the option's value if the answer includes it."""

    letter: str
    value: Value | None = None


@dataclass(frozen=True)
class Text:
    """Words, or any other answer that is compared as a string."""

    text: str


Value = Scalar | Ordered | Unordered | Union | Matrix | Relation | Named | Choice | Text
