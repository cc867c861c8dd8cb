"""Split English text into sentences, and find its words, numbers and formulas."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from crucible.grading.lexicon import COMMANDS, NUMBER_WORD, SCALES, UNITS, is_word

_FORMULA = re.compile(
    r"""  \$\$ [^$]{1,600}+ \$\$
        | \\\[ [\s\S]{1,600}? \\\]
        | \\\( .{1,600}? \\\)
        | (?<!\\)\$ (?P<inline> (?:\\. | [^$\n\\]){1,600}+ ) \$(?!\d)""",
    re.VERBOSE,
)
_TEXT_OR_COMMAND = re.compile(r"\\(?:text\w{0,6}|mathrm|mbox|begin|end)\{[^{}]{0,200}+\}|\\[a-zA-Z]++")
# Accented Latin, Greek words, and the scripts from Cyrillic to Hangul that have no mathematical letters.
_LETTER_RUN = re.compile(
    "[a-zA-Z]*+[à-öø-ž][a-zà-öø-ž]*+|[a-zA-Z]++|[ά-ώ]{4,}|[\u0400-\u0e7f]++|[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]++"
)

_DIGITS = r"(?: \d{1,3}(?:,\d{3})++(?!\d) | [1-9]\d{0,2}(?:[ ]\d{3})++(?![-\d]) | \d++ ) (?:\.\d++)? | \.\d++"
_GROUP = r"\{ (?: [^{}] | \{[^{}]{0,80}+\} ){0,80}+ \}"
_SYMBOL = rf"\\[dt]?frac{_GROUP}{_GROUP} | (?:\\sqrt|√)(?:{_GROUP}|\d++) | \\pi\b | [π½¼¾]"
_NUMERAL = rf"(?:{_DIGITS}) (?: [ ]\d++/\d++ | :\d++ | e-?\d++ )?"  # 2, 2 1/2, 2:30, 2e-5
_TERM = rf"(?:{_NUMERAL}|{_SYMBOL}) (?: {_SYMBOL} | \^(?:{_GROUP}|-?\d++|\\circ) )*+"
_SIGN = r"(?:(?<![)%])[-−])? (?:\\?\$|[€£])? -?"
_UNIT = "|".join(name for name in [*SCALES, *UNITS] if len(name) > 1 and name != "in")
_QUANTITY = re.compile(
    rf"""(?<![\w.^])
         (?: (?P<number> {_SIGN} {_TERM} (?:/{_TERM})? ) | (?P<spelled> (?i:{NUMBER_WORD.pattern}) ) )
         (?: [ ]?\\?% | ° | [ ]?(?i:[ap]\.?m)\b | [ ]?(?:{_UNIT})\b (?![/^²³]|[ ]per\b) )?""",
    re.VERBOSE,
)


class Quantity(NamedTuple):
    """A delimited formula, a numeral or a number word, with its offsets in the text."""

    kind: Literal["formula", "number", "spelled"]
    text: str
    start: int
    end: int


def find_words(text: str) -> list[str]:
    """Return the words of `text`, except LaTeX commands, their text arguments, "and" and "or"."""
    letter_runs = _LETTER_RUN.findall(_TEXT_OR_COMMAND.sub(" ", text))
    return [
        letter_run
        for letter_run in letter_runs
        if not letter_run.isascii() or (is_word(letter_run) and letter_run not in (*COMMANDS, "and", "or"))
    ]


def iter_formulas(text: str) -> Iterator[Quantity]:
    """Yield the delimited formulas of `text`. Two dollar signs with words between them are currency symbols."""
    position = 0
    while match := _FORMULA.search(text, position):
        if match["inline"] and (find_words(match["inline"]) or re.search(r" (?:and|or) ", match["inline"])):
            position = match.start() + 1
        else:
            yield Quantity("formula", match[0], *match.span())
            position = match.end()


def iter_quantities(text: str) -> Iterator[Quantity]:
    """Yield the formulas of `text` and the numbers between them, in order."""
    position = 0
    for formula in iter_formulas(text):
        yield from _iter_numbers(text, position, formula.start)
        yield formula
        position = formula.end
    yield from _iter_numbers(text, position, len(text))


def _iter_numbers(text: str, start: int, end: int) -> Iterator[Quantity]:
    for match in _QUANTITY.finditer(text, start, end):
        yield Quantity("number" if match["number"] else "spelled", match[0], *match.span())


def split_sentences(text: str) -> list[str]:
    """Split at newlines, sentence punctuation and a capital after display math, but never inside a formula."""
    masked = list(text)
    for formula in iter_formulas(text):
        masked[formula.start : formula.end - 2] = "_" * (len(formula.text) - 2)
    boundaries = re.finditer(r"\n|(?<=[.!?]) |(?<=\\\]|\$\$) (?=[A-Z])", "".join(masked))
    ends = [boundary.end() for boundary in boundaries]
    return [text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True)]
