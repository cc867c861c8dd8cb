"""Rewrite other scripts' digits, punctuation and answer labels, so that the rules for English apply to them."""

import re
import unicodedata
from decimal import Decimal

_PUNCTUATION = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # Full-width ASCII.
    | dict.fromkeys("\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}", " ")
    | dict.fromkeys("。।", ". ")
    | dict.fromkeys("、،", ", ")
    | {"٫": ".", "٬": ",", "\N{ZERO WIDTH SPACE}": "", "\N{BYTE ORDER MARK}": ""}
)
_CONVERTIBLE_CHARACTER = re.compile(f"[{''.join(map(chr, _PUNCTUATION))}]|[^\\D0-9]")
_CJK = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"
_MYRIADS = re.compile(r"(?<![\d.,])(\d{1,12}(?:\.\d{1,8})?)([万萬만亿億억])(?![\d亿])")
_OPTION_CONJUNCTION = re.compile(r"(?<=[A-J]) ?(?:[和与及と]|或者?) ?(?=[A-J])")
_CJK_RUN = re.compile(f"[{_CJK}]+")

# The languages of `_COMMA_LABELS` use a decimal comma, and those of `_POINT_LABELS` a decimal point.
_COMMA_LABELS = """Réponse Respuesta Resposta Antwort Risposta Antwoord Odpowiedź Odpověď Răspuns Svar Cevap Jawaban
    Ответ Відповідь Απάντηση Đáp[ ]án"""
_POINT_LABELS = "Jibu उत्तर উত্তর సమాధానం الإجابة الجواب پاسخ תשובה คำตอบ"
_ADJECTIVE = r"(?:[ ](?:finale?|correcte|correcta|correta|corretta))?"
_COPULA = r"(?:[ ](?:est|es|é|è|ist|lautet|adalah|là|هي|هو|—)(?!\w)|[ ]?คือ)"
_LABEL = re.compile(
    rf"""(?: \b(?P<comma>{"|".join(_COMMA_LABELS.split())}) | {"|".join(_POINT_LABELS.split())} )
         {_ADJECTIVE} (?: \*{{0,2}}[ ]?: | {_COPULA}:? )
       | (?:答案|答え|正解|정답|답|答|选项) (?: \*{{0,2}}[ ]?: | (?:应该|应)?[是为為は은는选]:? )
       | (?:故|所以|因此|应)[选選]择?:?""",
    re.VERBOSE | re.IGNORECASE,
)
_LABEL_WORDS = (*f"{_COMMA_LABELS} {_POINT_LABELS}".lower().replace("[ ]án", "").split(), *"答正답选選")
"""Searching for these is much cheaper than for `_LABEL`, which cannot match without one."""
_DECIMAL_COMMA = re.compile(r"(?<![\d,(\[])(\d+),(\d{1,2})(?![\d)\]]|,\d)")
_THOUSANDS_POINT = re.compile(r"(?<=\d)\.(?=000\b|\d{3}\.\d{3})|(?<=\.\d{3})\.(?=\d{3})")
HEAD_LENGTH, TAIL_LENGTH = 500, 2_500
"""Only this many characters at the start and at the end of a text are rewritten."""


def transliterate_text(text: str) -> str:
    """Return `text` with ASCII digits and punctuation, and with "Answer:" in place of another language's label."""
    if len(text) > HEAD_LENGTH + TAIL_LENGTH:
        return (
            transliterate_text(text[:HEAD_LENGTH])
            + text[HEAD_LENGTH:-TAIL_LENGTH]
            + transliterate_text(text[-TAIL_LENGTH:])
        )
    lowercase = text.lower()
    if not text.isascii():
        text = _MYRIADS.sub(_expand_myriads, _CONVERTIBLE_CHARACTER.sub(_convert_character, text))
        text = _OPTION_CONJUNCTION.sub(lambda word: " or " if "或" in word[0] else " and ", text)
    if any(word in lowercase for word in _LABEL_WORDS):
        text = _translate_labels(text)
    # These scripts put no space between a word and a number.
    return text if text.isascii() else _CJK_RUN.sub(r" \g<0> ", text)


def _convert_character(character: re.Match[str]) -> str:
    return str(unicodedata.decimal(character[0])) if character[0].isdecimal() else character[0].translate(_PUNCTUATION)


def _expand_myriads(number: re.Match[str]) -> str:
    """Multiply out a CJK numeral suffix: 万 is 10^4 and 亿 is 10^8."""
    return f"{(Decimal(number[1]) * (10**8 if number[2] in '亿億억' else 10**4)).normalize():f}"


def _translate_labels(text: str) -> str:
    """Replace each label with "Answer:". After a label in `_COMMA_LABELS`, also convert its line's decimal commas."""
    parts, position = [], 0
    for label in _LABEL.finditer(text):
        if label.start() < position:
            continue
        parts += [text[position : label.start()], " Answer: "]
        position = label.end()
        if label["comma"]:
            line = text[position:].partition("\n")[0]
            parts.append(_DECIMAL_COMMA.sub(r"\1.\2", _THOUSANDS_POINT.sub("", line)))
            position += len(line)
    return "".join(parts) + text[position:]
