"""Normalise the notation of an answer to one subset of LaTeX, without changing its value."""

import re
import unicodedata
from functools import lru_cache

MAX_ANSWER_LENGTH = 2_000
"""A longer answer is not rewritten or parsed: it is compared as text."""

_CHARACTER_REPLACEMENTS = {
    **dict.fromkeys("−–—", "-"),
    **dict.fromkeys("×·⋅∗", "*"),
    **dict.fromkeys("÷⁄", "/"),
    **dict.fromkeys("€£¥", ""),
    "°": r"\degree ",
    "π": r"\pi ",
    "∞": r"\infty ",
    "√": r"\sqrt ",
    "∛": r"\sqrt[3]",
    "≤": r"\le ",
    "⩽": r"\le ",
    "≥": r"\ge ",
    "⩾": r"\ge ",
    "≠": r"\ne ",
    "≈": r"\approx ",
    "±": r"\pm ",
    "∓": r"\mp ",
    "∪": r"\cup ",
    "∩": r"\cap ",
    "∈": r"\in ",
    "∀": r"\forall ",
    "∅": r"\emptyset ",
    "ℝ": r"\mathbb{R}",
    "α": r"\alpha ",
    "β": r"\beta ",
    "γ": r"\gamma ",
    "θ": r"\theta ",
    "λ": r"\lambda ",
    "φ": r"\phi ",
    "ω": r"\omega ",
    "~": " ",
}

# Each entry maps a replacement to the commands that it stands for.
_SYNONYMS = {
    "": """left right big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr
        displaystyle textstyle boxed fbox rm bf""",
    " ": "quad qquad",
    "*": "cdot times ast",
    "/": "div",
    "|": "mid vert lvert rvert",
    "<": "lt",
    ">": "gt",
    "(": "langle",
    ")": "rangle",
    r"\{": "lbrace",
    r"\}": "rbrace",
    r"\frac": "dfrac tfrac cfrac",
    r"\binom": "dbinom tbinom",
    r"\le": "leq leqslant",
    r"\ge": "geq geqslant",
    r"\ne": "neq",
    r"\dots": "ldots cdots",
    r"\emptyset": "varnothing",
    r"\setminus": "backslash",
    r"\text": "textbf textit textrm textnormal mbox mathrm operatorname",
    r"\mathbf": "boldsymbol mathit bm",
}
_COMMAND_REPLACEMENTS = {name: replacement for replacement, names in _SYNONYMS.items() for name in names.split()}

# Text that passed through a string literal has lost the backslash of \frac, \text or \begin, or gained one.
_ESCAPE_RULES = [
    (r"\f(?=rac)", r"\\f"),
    (r"\t(?=ext|imes|heta)", r"\\t"),
    (r"\x08(?=egin|inom|oxed)", r"\\b"),
    (r"(?s)\\{2,4}(?=[a-z]{2})(?!.*\\end)", r"\\"),
    (r"(?<!\\)\\(?=\d)", ""),
]
_QUOTES = "\"'`“”‘’"
"""A pair is removed only at word boundaries, because primes and inch marks use the same characters."""
_NOTATION_RULES = [
    (r"<sup>(\w+)</sup>", r"^{\1}"),
    (r"<sub>(\w+)</sub>", r"_{\1}"),
    (r"(?<=\d)(?:,\\!\s*|\{,\}|\\,)(?=\d{3}(?!\d))", ""),  # LaTeX thousands separators
    (r"(?<=\d)\{,\}(?=\d)", "."),  # a decimal comma
    (r"(?<!\\)((?:\\\\)*)\\[,;:! ]", r"\1 "),  # spacing
    (r"\\\$", r"\\dollar "),
    (r"^(?:Rs\.?|₹) ?(?=\d)", ""),
    (r"\$|(?<!\\)\\[()\[\]]", ""),  # math delimiters
    (r"^\s*\*\*(.+)\*\*\W?$", r"\1"),  # bold
    (r"\*\*", "^"),
    (rf"(?<![^\s{{,])(?:``|[{_QUOTES}])([\w\\(-][^{_QUOTES}]*)(?<! )(?:''|[{_QUOTES}])(?![^\s}},.;])", r"\1"),
    (r"\\?%", r"\\percent "),
    (r"\^\s*(?:\\circ|\{\s*\\circ\s*\}|\\degree|\{\\degree\s*\})", r"\\degree "),
    (r"<=", r"\\le "),
    (r">=", r"\\ge "),
    (r"\+/-", r"\\pm "),
    (r"(?i)\b(?:infinity|inf)\b", r"\\infty "),
    (r"(?<![\d.])(\d+) (\d+)/(\d+)", r"\1\\frac{\2}{\3}"),  # a mixed number
    (r"\\sqrt\s*(\d+(?:\.\d+)?)", r"\\sqrt{\1}"),
    (r"\s+", " "),
    (r"(?<=\d) x (?=\d)", "*"),
    (r"^(-?[\d.,]+) ([mgshlL])\.?$", r"\1\\text{ \2}"),  # "5 m" is a length, "5m" a product
]
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_SPACED_THOUSANDS = re.compile(r"(?<![\d.^_])(?<!\d )[1-9]\d{0,2}(?: \d{3})+(?! ?\d)")
_THOUSANDS = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")


def is_integer(answer: str) -> bool:
    """Whether `answer` is an integer in canonical decimal notation, which needs no normalisation or parsing."""
    return bool(_INTEGER.fullmatch(answer))


def normalise_notation(answer: str) -> str:
    """Return `answer` in normalised LaTeX. Beyond `MAX_ANSWER_LENGTH`, only its whitespace is normalised."""
    if is_integer(answer):
        return answer
    if len(answer) > MAX_ANSWER_LENGTH:
        return " ".join(answer.split())
    return _rewrite_answer(answer)


@lru_cache(maxsize=4096)
def _rewrite_answer(answer: str) -> str:
    text = _apply_rules(answer, _ESCAPE_RULES)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ]+", r"^{\g<0>}", text)
    text = re.sub("[¼½¾⅓⅔⅛]", r" \g<0>", text)
    text = unicodedata.normalize("NFKC", text.translate(str.maketrans(_CHARACTER_REPLACEMENTS)))
    text = text.translate(str.maketrans(_CHARACTER_REPLACEMENTS))  # NFKC produces non-ASCII minus signs and slashes.
    text = re.sub(r"\\\\|\\([a-zA-Z]+)", lambda command: _COMMAND_REPLACEMENTS.get(command[1], command[0]), text)
    text = _THOUSANDS.sub(_join_thousands, _apply_rules(text, _NOTATION_RULES))
    text = _SPACED_THOUSANDS.sub(lambda number: number[0].replace(" ", ""), text)
    return text.strip().rstrip(".,; ")


def remove_spaces(text: str) -> str:
    """Remove the spaces in `text`, except those between two digits."""
    return re.sub(r"(?<!\d) | (?!\d)", "", text)


def _apply_rules(text: str, rules: list[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _join_thousands(number: re.Match[str]) -> str:
    """Remove the commas of `number` unless it is inside brackets: 1,200 is one number, but (1,200) is a pair."""
    preceding_text = number.string[: number.start()]
    depth = sum(map(preceding_text.count, ("(", "[", r"\{"))) - sum(map(preceding_text.count, (")", "]", r"\}")))
    return number[0] if depth > 0 else number[0].replace(",", "")
