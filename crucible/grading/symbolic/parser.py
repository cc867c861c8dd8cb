"""Parse normalised LaTeX into a `Value`, from the lowest precedence to the highest: lists, relations, brackets."""

import re

import sympy

from crucible.grading.lexicon import NUMBER_WORD, NUMBER_WORDS
from crucible.grading.notation import MAX_ANSWER_LENGTH, remove_spaces
from crucible.grading.symbolic import intervals
from crucible.grading.symbolic.expressions import is_variable, parse_expression
from crucible.grading.symbolic.scalars import parse_scalar
from crucible.grading.symbolic.tokens import (
    ParseError,
    Token,
    Tokens,
    is_enclosed,
    join_tokens,
    split_tokens,
    tokenise_latex,
)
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

_EMPTY_SET = Unordered((), is_braced=True)
_REALS = intervals.build_interval(-sympy.oo, sympy.oo, "()")
_PHRASES: dict[str, Value] = {
    **dict.fromkeys([r"\emptyset", r"\{\}", "emptyset", "nosolution", "nosolutions"], _EMPTY_SET),
    **dict.fromkeys([r"\mathbb R", "allrealnumbers", "allreals"], _REALS),
}
_REVERSED_OPERATORS = {">": "<", r"\ge": r"\le"}
_INEQUALITIES = {"<", r"\le", r"\ne", *_REVERSED_OPERATORS}
_IGNORED_PREFIXES = {"only", "about", "approximately", "exactly", "option", "choice", r"\approx", "="}
_CHOICE = re.compile(r"(?:\(([A-E])\)|([A-E])(?:[):]|\.(?= )|$))(?! ?[-+*/^,=]\D|\(| ?(?:and|or)\b) ?(.*)")
_TIME_OF_DAY = re.compile(r"0?(\d{1,2}:\d\d) ?(?:([ap])\.? ?m)|0?(\d{1,2}:0\d)", re.I)
_QUANTIFIER = re.compile(r"for(all|any|some|each|every)|(for|where)?[a-z]\\in\\mathbb [ZN]$")
_NAME = re.compile(r"(?P<name>(?:\\angle|\\?[a-zA-Z])+'*(?:_\{?\w+\}?)?)(?:\((?P<argument>[^()]+)\))?")


def parse_answer(latex: str) -> Value:
    """Parse `latex`. An answer that is too long or is outside the grammar is returned as `Text`."""
    if len(latex) > MAX_ANSWER_LENGTH:
        return Text(latex)
    plain_text = " ".join(re.sub(r"\\(?:text|mathbf) ?\{([^{}]*)\}", r" \1 ", latex).split()).rstrip(". ")
    if time_of_day := _TIME_OF_DAY.fullmatch(plain_text.replace(" :", ":").replace(": ", ":")):
        return Text(f"{time_of_day[1]}{time_of_day[2].lower()}m" if time_of_day[1] else time_of_day[3])
    if choice := _CHOICE.fullmatch(re.sub(r"\( ?([A-E]) ?\)", r"(\1)", plain_text)):
        return Choice(choice[1] or choice[2], parse_answer(choice[3]) if choice[3] else None)
    if number := NUMBER_WORD.match(plain_text):
        rest = plain_text[number.end() :]
        if not NUMBER_WORD.search(rest) and len(rest.split()) < 2:
            latex = f"{NUMBER_WORDS[number[0].lower()]} {rest}"
    try:
        return _parse_value(_strip_quantifier(tokenise_latex(latex)))
    except ParseError, RecursionError:
        return _parse_text(plain_text)


def _parse_text(text: str) -> Text:
    """Return `text` without spaces. If it has only words, also remove its case, hyphens and leading article."""
    if re.fullmatch(r"[a-zA-Z' -]+", text):
        text = re.sub(r"^(?:a ?n|a|the) ", "", text.lower()).replace("-", "")
    return Text(remove_spaces(re.sub(r"(?<=[_^])\{(\w)\}", r"\1", text)))


def _strip_quantifier(tokens: Tokens) -> Tokens:
    """Remove a trailing "for all n" or ", k in Z"."""
    for index, token in enumerate(tokens):
        if index and token.text in ("for", "where", ",") and _QUANTIFIER.match(join_tokens(tokens[index:]).lstrip(",")):
            return tokens[:index]
    return tokens


def _parse_value(tokens: Tokens) -> Value:
    """Parse `tokens` with the first rule that applies. A rule returns None if it does not apply."""
    while tokens and tokens[0].text in _IGNORED_PREFIXES:
        tokens = tokens[1:]
    while tokens and tokens[-1].text == ".":
        tokens = tokens[:-1]
    if not tokens:
        raise ParseError
    if (phrase := _PHRASES.get(join_tokens(tokens))) is not None:
        return phrase
    for parse_rule in (
        _parse_list,
        _parse_labelled_value,
        _parse_relation,
        _parse_plus_minus,
        _parse_set_operation,
        _parse_brackets,
        _parse_words,
    ):
        if (value := parse_rule(tokens)) is not None:
            return value
    return parse_scalar(tokens)


def _parse_list(tokens: Tokens) -> Value | None:
    parts, separators = split_tokens(tokens, {",", ";", "and", "or"})
    if not separators:
        return None
    parts = [part for part in parts if part]
    items = [_parse_value(part) for part in parts]
    bounds = [part for part in parts if split_tokens(part, _INEQUALITIES)[1]]
    variables = {token.text for part in bounds for token in part if is_variable(token)}
    if len(variables) == 1 and not any(isinstance(item, Relation) for item in items):
        is_intersection = "and" in separators or (
            any(Token(r"\ne") in part for part in bounds) and "or" not in separators
        )
        return intervals.apply_set_operators(items, [r"\cap" if is_intersection else r"\cup"] * (len(items) - 1))
    if len(variables) > 1:  # x > 0, y < 0 is not y > 0, x < 0.
        items = [
            Named(join_tokens(list(filter(is_variable, part))), item) for part, item in zip(parts, items, strict=True)
        ]
    members = [member for item in items for member in _get_members(item)]
    return members[0] if len(members) == 1 else Unordered(tuple(members))


def _get_members(value: Value) -> tuple[Value, ...]:
    """Return the individual solutions in `value`: 1 ± 2 has two."""
    if isinstance(value, Named) and len(_get_members(value.value)) > 1:
        return tuple(Named(value.name, member) for member in _get_members(value.value))
    return value.items if isinstance(value, Unordered) and not value.is_braced else (value,)


def _parse_labelled_value(tokens: Tokens) -> Value | None:
    parts, colons = split_tokens(tokens, {":"})
    if len(colons) == 1 and parts[0] and parts[0][0].is_word:
        return Named(join_tokens(parts[0]), _parse_value(parts[1]))
    return None


def _parse_relation(tokens: Tokens) -> Value | None:
    sides, operators = split_tokens(tokens, {"=", r"\approx", r"\in", *_INEQUALITIES})
    if not operators:
        return None
    if operators == [r"\in"]:
        return _parse_value(sides[1])
    if set(operators) <= _INEQUALITIES:
        return _parse_inequality(sides, operators)
    if not set(operators) <= {"=", r"\approx"}:
        raise ParseError
    if operators[-1] == r"\approx" and (len(sides) > 2 or not _is_name(sides[0])):
        return _parse_value(tokens[: -len(sides[-1]) - 1])  # Use the exact value, and drop its approximation.
    return _parse_equation(sides[0], sides[-1])


def _is_name(tokens: Tokens) -> bool:
    starts_with_word = bool(tokens) and tokens[0].is_word
    return starts_with_word or (bool(_NAME.fullmatch(join_tokens(tokens))) and Token(r"\pi") not in tokens)


def _parse_equation(left: Tokens, right: Tokens) -> Value:
    value = _parse_value(right)
    if is_enclosed(left) and isinstance(value, Ordered | Unordered):  # (x, y) = (1, 2)
        return value
    if _is_name(left):
        return _build_named_value(left, value)
    left_value = parse_scalar(left).value if not any(token.is_word for token in left) else sympy.S.One
    if left_value.is_number and not (isinstance(value, Scalar) and value.value.free_symbols):
        return value  # a calculation and its result
    return Relation(left_value, "=", parse_expression(right))


def _build_named_value(left: Tokens, value: Value) -> Named:
    name = _NAME.fullmatch(join_tokens(left))
    if name and len(left) >= 4 and name["argument"] == left[-2].text and is_variable(left[-2]):
        return Named(name["name"], value, parameter=sympy.Symbol(name["argument"]))
    if all(map(is_variable, left)) and isinstance(value, Scalar):
        return Named(join_tokens(left), value, equation=Relation(parse_expression(left), "=", value.value))
    return Named(join_tokens(left).replace("{", "").replace("}", ""), value)


def _parse_inequality(sides: list[Tokens], operators: list[str]) -> Value:
    terms = [parse_scalar(side).value for side in sides]
    if set(operators) <= _REVERSED_OPERATORS.keys():
        terms, operators = terms[::-1], [_REVERSED_OPERATORS[operator] for operator in reversed(operators)]
    if set(operators) & _REVERSED_OPERATORS.keys():
        raise ParseError
    relations = [Relation(*operands) for operands in zip(terms, operators, terms[1:], strict=False)]
    if len(relations) == 1:
        return intervals.convert_inequality(relations[0])
    if len(relations) == 2 and terms[1].is_Symbol and r"\ne" not in operators and not terms[0].is_Symbol:
        return intervals.build_interval(terms[0], terms[2], "(["[operators[0] != "<"] + ")]"[operators[1] != "<"])
    return Ordered(tuple(relations), "<>")


def _parse_plus_minus(tokens: Tokens) -> Value | None:
    if not any(token.text in (r"\pm", r"\mp") for token in tokens) or tokens[0].text == r"\{":
        return None
    signs = [{r"\pm": Token(first), r"\mp": Token(second)} for first, second in ("+-", "-+")]
    return Unordered(tuple(_parse_value([sign.get(token.text, token) for token in tokens]) for sign in signs))


def _parse_set_operation(tokens: Tokens) -> Value | None:
    tokens = [
        Token(r"\setminus") if token.text == "-" and join_tokens(tokens[index + 1 : index + 2]) == r"\{" else token
        for index, token in enumerate(tokens)
    ]
    parts, operators = split_tokens(tokens, {r"\cup", r"\cap", r"\setminus"})
    return intervals.apply_set_operators([_parse_value(part) for part in parts], operators) if operators else None


def _parse_brackets(tokens: Tokens) -> Value | None:
    if not is_enclosed(tokens):
        return None
    brackets, inner_tokens = tokens[0].text + tokens[-1].text, tokens[1:-1]
    if brackets == r"\begin\end":
        return _parse_matrix(inner_tokens)
    if brackets == r"\{\}":
        return _parse_set(inner_tokens)
    parts, commas = split_tokens(inner_tokens, {",", ";"})
    if brackets == "{}" and commas:
        return _parse_set(inner_tokens)
    if not commas:
        return _parse_value(inner_tokens) if brackets in ("()", "[]", "{}") else None
    items = tuple(map(_parse_value, parts))
    if brackets not in ("()", "[]", "(]", "[)"):
        raise ParseError
    return Ordered(items, brackets if len(items) == 2 else "()")


def _parse_matrix(tokens: Tokens) -> Matrix:
    rows = [split_tokens(row, {"&"})[0] for row in split_tokens(tokens, {"\\\\"})[0] if row]
    if len({len(row) for row in rows}) != 1:
        raise ParseError
    return Matrix(tuple(_parse_value(cell) for row in rows for cell in row), len(rows[0]))


def _parse_set(tokens: Tokens) -> Value:
    if len(tokens) > 2 and is_variable(tokens[0]):  # {x | x > 0}
        start = 3 if join_tokens(tokens[1:3]) == r"\in\mathbb R" else 1
        if join_tokens(tokens[start : start + 1]) in ("|", ":"):
            return _parse_value(tokens[start + 1 :])
    members = _get_members(_parse_value(tokens))
    if any(isinstance(member, Union) for member in members):
        raise ParseError
    return Unordered(tuple(dict.fromkeys(members)), is_braced=True)


def _parse_words(tokens: Tokens) -> Value | None:
    if any(token.is_word for token in tokens) and all(token.text.isalpha() for token in tokens):
        return _parse_text(" ".join(token.text for token in tokens))
    return None
