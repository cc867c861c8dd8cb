"""Convert LaTeX to a flat list of tokens. pylatexenc resolves groups, arguments and environments."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from pylatexenc import latexwalker
from pylatexenc.macrospec import EnvironmentSpec, LatexContextDb, MacroSpec

from crucible.grading.lexicon import COMMANDS, UNITS, is_word


class ParseError(Exception):
    """The input is outside the supported grammar. `parse_answer` then falls back to `Text`."""


class Token(NamedTuple):
    text: str
    is_word: bool = False


Tokens = list[Token]

MAX_DEPTH = 30
OPENING_BRACKETS = {"(", "[", "{", r"\{", r"\begin", r"\lfloor", r"\lceil"}
CLOSING_BRACKETS = {")", "]", "}", r"\}", r"\end", r"\rfloor", r"\rceil"}

_MACRO_ARGUMENTS = {
    "frac": "{{",
    "binom": "{{",
    "sqrt": "[",
    "text": "{",
    "mathbf": "{",
    "mathbb": "{",
    "overline": "{",
}
_CONTEXT = LatexContextDb()
_CONTEXT.add_context_category(
    "answers",
    macros=[MacroSpec(name, arguments) for name, arguments in _MACRO_ARGUMENTS.items()],
    environments=[EnvironmentSpec("array", "{")],
)
_CONTEXT.set_unknown_macro_spec(MacroSpec(""))
_CONTEXT.set_unknown_environment_spec(EnvironmentSpec(""))
_LEXEME = re.compile(
    r"""  [2-9](?=e[-+][12]\b)  # in 2e-1, e is more often Euler's number than an exponent marker
        | (?:[0-9]*\.)?[0-9]+ (?:[eE][-+]?[0-9]+)?
        | [^\W\d_]+
        | \S""",
    re.VERBOSE,
)


def tokenise_latex(latex: str) -> Tokens:
    walker = latexwalker.LatexWalker(latex, latex_context=_CONTEXT, tolerant_parsing=False)
    try:
        tokens = list(_flatten_nodes(walker.get_latex_nodes()[0], in_text=False))
    except (latexwalker.LatexWalkerError, RecursionError) as error:
        raise ParseError from error
    if max(iter_depths(tokens), default=0) > MAX_DEPTH:
        raise ParseError
    return tokens


def iter_depths(tokens: Tokens) -> Iterator[int]:
    """Yield the bracket nesting depth of each token. Any closing bracket matches any opening one, as in [0, 1)."""
    depth = 0
    for token in tokens:
        depth -= token.text in CLOSING_BRACKETS
        yield depth
        depth += token.text in OPENING_BRACKETS


def split_tokens(tokens: Tokens, separators: Container[str]) -> tuple[list[Tokens], list[str]]:
    """Split `tokens` at the `separators` that are outside all brackets. Return the parts and the matched separators."""
    parts: list[Tokens] = [[]]
    matched_separators = []
    for token, depth in zip(tokens, iter_depths(tokens), strict=True):
        if depth == 0 and token.text in separators:
            parts.append([])
            matched_separators.append(token.text)
        else:
            parts[-1].append(token)
    return parts, matched_separators


def is_enclosed(tokens: Tokens) -> bool:
    """Whether the first token is a bracket that the last one closes."""
    return len(tokens) > 1 and tokens[-1].text in CLOSING_BRACKETS and all(list(iter_depths(tokens))[1:-1])


def join_tokens(tokens: Tokens) -> str:
    return "".join(token.text for token in tokens)


def _flatten_nodes(nodes: Iterable[latexwalker.LatexNode], in_text: bool) -> Iterator[Token]:
    for node in nodes:
        if isinstance(node, latexwalker.LatexCharsNode):
            yield from _tokenise_characters(node.chars, in_text)
        elif isinstance(node, latexwalker.LatexGroupNode):
            opening_bracket, closing_bracket = node.delimiters
            yield from [Token(opening_bracket), *_flatten_nodes(node.nodelist, in_text), Token(closing_bracket)]
        elif isinstance(node, latexwalker.LatexMacroNode):
            yield from _flatten_macro(node)
        elif isinstance(node, latexwalker.LatexEnvironmentNode):
            if node.environmentname not in ("matrix", "pmatrix", "bmatrix", "smallmatrix", "array"):
                raise ParseError
            yield from [Token(r"\begin"), *_flatten_nodes(node.nodelist, in_text), Token(r"\end")]
        else:
            raise ParseError


def _flatten_macro(node: latexwalker.LatexMacroNode) -> Iterator[Token]:
    name = node.macroname
    if name in _MACRO_ARGUMENTS and node.nodeargd is None:
        raise ParseError
    arguments = [argument for argument in node.nodeargd.argnlist if argument] if node.nodeargd else []
    contents = [getattr(argument, "nodelist", [argument]) for argument in arguments]
    if name in ("text", "mathbf"):
        yield from _flatten_nodes(contents[0], in_text=name == "text")
    elif name == "mathbb":
        yield Token(r"\mathbb " + join_tokens(list(_flatten_nodes(contents[0], in_text=False))))
    else:
        yield Token("\\" + name)
        opening_bracket, closing_bracket = "[]" if name == "sqrt" else "{}"
        for content in contents:
            yield from [Token(opening_bracket), *_flatten_nodes(content, in_text=False), Token(closing_bracket)]


def _tokenise_characters(text: str, in_text: bool) -> Iterator[Token]:
    for match in _LEXEME.finditer(text):
        lexeme = match[0]
        lowercase = lexeme.lower()
        # Three letters after a digit, as in 2xyz, are variables unless they name a unit.
        is_variable_product = text[: match.start()][-1:].isdigit() and len(lexeme) == 3 and lowercase not in UNITS
        if not lexeme.isalpha():
            yield Token(lexeme)
        elif lexeme in COMMANDS and (lexeme != "sec" or text[match.end() :].strip()):
            yield Token("\\" + lexeme)
        elif (is_word(lexeme) and not is_variable_product) or (in_text and (len(lexeme) > 1 or lowercase in UNITS)):
            yield Token(lowercase, is_word=True)
        else:
            yield from map(Token, lexeme)
