"""Build a sympy expression from tokens by recursive descent.

Only sympy's constructors are called, on integers and other expressions: no text reaches an evaluator.
"""

import re
from collections.abc import Callable
from fractions import Fraction

import sympy
from sympy import Expr

from crucible.grading.symbolic.tokens import ParseError, Token, Tokens, join_tokens

_CONSTANTS = {r"\pi": sympy.pi, r"\infty": sympy.oo, "e": sympy.E, "i": sympy.I}
_GREEK_LETTERS = {
    "\\" + name
    for name in """alpha beta gamma delta epsilon varepsilon zeta eta theta kappa lambda mu nu xi rho sigma
    tau phi varphi chi psi omega Gamma Delta Theta Lambda Sigma Phi Omega ell""".split()  # noqa: SIM905
}
_INVERSE_FUNCTIONS = {
    r"\sin": sympy.asin,
    r"\cos": sympy.acos,
    r"\tan": sympy.atan,
    r"\cot": sympy.acot,
    r"\sec": sympy.asec,
    r"\csc": sympy.acsc,
}
_FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    r"\sin": sympy.sin,
    r"\cos": sympy.cos,
    r"\tan": sympy.tan,
    r"\cot": sympy.cot,
    r"\sec": sympy.sec,
    r"\csc": sympy.csc,
    r"\sinh": sympy.sinh,
    r"\cosh": sympy.cosh,
    r"\tanh": sympy.tanh,
    r"\exp": sympy.exp,
    r"\ln": sympy.log,
    r"\log": sympy.log,
    r"\lg": lambda x: sympy.log(x, 10),
    **{r"\arc" + name[1:]: inverse for name, inverse in _INVERSE_FUNCTIONS.items()},
}
_BRACKETS: dict[str, tuple[str, Callable[[Expr], Expr]]] = {
    "(": (")", lambda x: x),
    "[": ("]", lambda x: x),
    "{": ("}", lambda x: x),
    "|": ("|", sympy.Abs),
    r"\lfloor": (r"\rfloor", sympy.floor),
    r"\lceil": (r"\rceil", sympy.ceiling),
}
_PROPER_FRACTION = re.compile(r"\\frac\{([0-9]+)\}\{([0-9]+)\}")
_REPETEND = re.compile(r"\.?\\overline\{([0-9]+)\}")


def parse_expression(tokens: Tokens) -> Expr:
    """Parse all of `tokens` as one expression. Raise `ParseError` if it is malformed or its value is undefined."""
    parser = _ExpressionParser(tokens)
    value = parser.parse_sum()
    if parser.peek_token() or value.has(sympy.nan, sympy.zoo, sympy.AccumBounds):
        raise ParseError
    return value


def is_number(text: str) -> bool:
    return text.isascii() and text[-1:].isdigit() and (text[0].isdigit() or text[0] == ".")


def is_variable(token: Token) -> bool:
    return not token.is_word and (token.text in _GREEK_LETTERS or (len(token.text) == 1 and token.text.isalpha()))


def _compute_double_factorial(value: Expr) -> Expr:
    if value.is_number and not (value.is_Integer and value >= -1):
        raise ParseError
    return sympy.factorial2(value)


def _parse_decimal(text: str) -> Expr:
    return sympy.Rational(*Fraction(text).as_integer_ratio())


class _ExpressionParser:
    def __init__(self, tokens: Tokens) -> None:
        if any(token.is_word for token in tokens):
            raise ParseError
        self.tokens = tokens
        self.position = 0
        self.in_absolute_value = False

    def peek_token(self) -> str:
        return self.peek_tokens(1)

    def peek_tokens(self, count: int) -> str:
        return join_tokens(self.tokens[self.position : self.position + count])

    def consume_token(self) -> str:
        text = self.peek_token()
        self.position += 1
        return text

    def accept_token(self, *texts: str) -> str:
        """Consume and return the next token if it is one of `texts`. Otherwise return an empty string."""
        return self.consume_token() if self.peek_token() in texts else ""

    def parse_sum(self) -> Expr:
        terms = [self.parse_product()]
        while self.peek_token() in ("+", "-"):
            terms.append(self.parse_product())
        value = sympy.Add(*terms)
        return sympy.binomial(value, self.parse_sum()) if self.accept_token(r"\choose") else value

    def parse_product(self) -> Expr:
        value = self.parse_signed_operand(self.parse_power)
        while True:
            if self.accept_token("*"):
                value *= self.parse_signed_operand(self.parse_power)
            elif self.accept_token("/"):
                value /= self.parse_signed_operand(self.parse_power)
            elif self.has_implicit_factor():
                value *= self.parse_power()
            else:
                return value

    def parse_signed_operand(self, parse_operand: Callable[[], Expr]) -> Expr:
        sign = 1
        while operator := self.accept_token("+", "-"):
            sign *= -1 if operator == "-" else 1
        return sign * parse_operand()

    def has_implicit_factor(self) -> bool:
        """Whether the next token starts a factor with no multiplication operator before it, as in 2x."""
        text = self.peek_token()
        if is_number(text):  # "2 3" is not 6, but "(x + 1) 2" is a product.
            return not is_number(self.tokens[self.position - 1].text)
        if text == "|":
            return not self.in_absolute_value
        starts_atom = text in _BRACKETS or text in _CONSTANTS or text in _FUNCTIONS
        return starts_atom or text in (r"\frac", r"\sqrt", r"\binom") or is_variable(Token(text))

    def parse_power(self) -> Expr:
        value = self.parse_atom()
        while True:
            if self.accept_token("!"):
                value = _compute_double_factorial(value) if self.accept_token("!") else sympy.factorial(value)
            elif self.accept_token(r"\degree"):
                value *= sympy.pi / 180
            elif self.accept_token(r"\percent"):
                value /= 100
            elif self.accept_token("^"):
                value **= self.parse_exponent()
            else:
                return value

    def parse_exponent(self) -> Expr:
        value = self.parse_signed_operand(
            lambda: _parse_decimal(self.consume_token()) if is_number(self.peek_token()) else self.parse_atom()
        )
        return value ** self.parse_exponent() if self.accept_token("^") else value

    def parse_atom(self) -> Expr:
        text = self.consume_token()
        if is_number(text):
            return self.parse_numeral(text)
        if text in _BRACKETS:
            return self.parse_group(text)
        if text in _FUNCTIONS:
            return self.parse_function(text)
        if text == r"\frac":
            return self.parse_atom() / self.parse_atom()
        if text == r"\binom":
            return sympy.binomial(self.parse_atom(), self.parse_atom())
        if text == r"\sqrt":
            index = self.parse_atom() if self.peek_token() == "[" else sympy.Integer(2)
            radicand = self.parse_atom()
            is_odd_root_of_negative = index.is_odd and radicand.is_negative
            return -sympy.root(-radicand, index) if is_odd_root_of_negative else sympy.root(radicand, index)
        if is_variable(Token(text)) and self.accept_token("_"):
            return sympy.Symbol(f"{text}_{self.parse_subscript()}")
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        if is_variable(Token(text)):
            return sympy.Symbol(text)
        raise ParseError

    def parse_numeral(self, text: str) -> Expr:
        """Parse the number `text`, with the repeating decimal digits or the mixed-number fraction after it."""
        value = _parse_decimal(text)
        token_count = 4 if "." in text else 5
        if repetend := _REPETEND.fullmatch(self.peek_tokens(token_count)):
            self.position += token_count
            shift = 10 ** len(text.partition(".")[2])
            return value + sympy.Rational(int(repetend[1]), (10 ** len(repetend[1]) - 1) * shift)
        fraction = _PROPER_FRACTION.fullmatch(self.peek_tokens(7))
        if fraction and text.isdigit() and int(fraction[1]) < int(fraction[2]):
            return value + self.parse_atom()
        return value

    def parse_group(self, opening_bracket: str) -> Expr:
        closing_bracket, function = _BRACKETS[opening_bracket]
        was_in_absolute_value, self.in_absolute_value = self.in_absolute_value, opening_bracket == "|"
        value = self.parse_sum()
        self.in_absolute_value = was_in_absolute_value
        if not self.accept_token(closing_bracket):
            raise ParseError
        return function(value)

    def parse_subscript(self) -> str:
        if not self.accept_token("{"):
            return self.consume_token()
        start = self.position
        while self.consume_token() not in ("}", ""):
            pass
        return join_tokens(self.tokens[start : self.position - 1])

    def parse_function(self, name: str) -> Expr:
        base = self.parse_exponent() if name == r"\log" and self.accept_token("_") else None
        power = self.parse_exponent() if self.accept_token("^") else 1
        if self.peek_token() in ("(", "{", "["):
            argument = self.parse_atom()
        else:  # In "\sin 2x \cos x" the first argument is 2x.
            argument = self.parse_signed_operand(self.parse_power)
            while self.has_implicit_factor() and self.peek_token() not in _FUNCTIONS and self.peek_token() != "(":
                argument *= self.parse_power()
        if power == -1 and name in _INVERSE_FUNCTIONS:
            return _INVERSE_FUNCTIONS[name](argument)
        return (_FUNCTIONS[name](argument) if base is None else sympy.log(argument, base)) ** power
