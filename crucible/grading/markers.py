"""Find the answer markers of a response: boxes, statements and JSON fields.

This runs in the parent process with no timeout, so every scan of the entire response is linear in its length.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from crucible.grading.notation import MAX_ANSWER_LENGTH, normalise_notation
from crucible.grading.quantities import split_sentences
from crucible.grading.transliteration import transliterate_text

MAX_CANDIDATES = 8
"""The maximum number of boxes or statements that are examined, from the end of the response backwards."""
SEARCH_WINDOW_LENGTH = 4_000
"""The length in characters of the spans in which statements and concluding sentences are searched for."""

_BOX_START = re.compile(r"\\(?:boxed|fbox)\s*+\{")
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_BETWEEN_LISTED_BOXES = re.compile(
    r"(?:[\s$,]|\\[()\[\],; ]|\\q?quad|\\text\{|\}|and|or|\b[a-zA-Z](?:_\{?\w\}?)?\s*=)*+"
)
_BOX_TOKENS = re.compile(r"<\|begin_of_box\|>(.{0,2000}?)<\|end_of_box\|>", re.DOTALL)
_LATEX_LABEL = re.compile(r"\\(?:text\w{0,6}|math(?:rm|bf)|mbox)\{([^{}]{0,40}?(?i:answer(?:[ ]is)?)[ :]*+)([^{}]*+)\}")

_LABEL_IN_BOX = re.compile(r"(?i)^(?:the )?(?:final |correct )?answer(?: is\b|\s*:|\s*=|$)[:\s]*")

_ANSWER_WORDS = re.compile("nswer"), re.compile("NSWER")
"""Searching for two literals is several times as fast as searching for their alternation."""
_AFTER_ANSWER_WORD = re.compile(
    r"""(?: (?P<verb> (?:\ to\ (?:the|this|your)\ (?:question|problem))? \*{0,2}
                      \ (?:is|(?P<modal>would\ be|will\ be|should\ be|must\ be))\b
                      (?!\ (?:not|correct|incorrect|wrong|reasonable|consistent|valid\ (?:because|since|and)
                             |clear|as\ expected)\b) )
          | (?P<tag> (?<=<answer)> )
          | \*{0,2}[ ]?:
          | (?<=final\ answer) \*{0,2} (?: [ ]*$ | [ ]*= | [ ][-–—](?=[ ]) )
          | (?P<heading> \*{0,2} (?: [ ]*$ | [ ]*= | [ ][-–—](?=[ ]) ) )
        )""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
REJECTED_ANSWER_PREFIX = re.compile(
    r"(?i)\b(?:wrong|incorrect|other|tempting|intuitive|naive|(?:next|second)[ -]best"
    r"|(?:some|many|might|may|could) (?:think|say) the|(?:check|verify|checking|verifying|of) (?:the|our|my)) \Z"
)
"""Matches the text before a marker that introduces a rejected or quoted answer, as in "a wrong answer is"."""
_HEADING_START = re.compile(r"(?:^|\n)[ #*]*A\Z")
_OTHER_MARKERS = (
    re.compile(r"A(?<![^\n]A):"),
    re.compile(r"A(?<!\wA)(?:ns|NS)\.?[ ]?:"),
    re.compile(r"####(?=[ ]?\**(?:[-$]?\d[\d,./]{0,40}+|\(?[A-J]\)?)\**[ ]?$)", re.MULTILINE),
    re.compile(r"\\boxed[ ]"),
)
_PADDING = re.compile(r"(?:[:,\s]|\*\*(?=[:\s])|```[a-z]*\n)*+")
_UNOPENED_DELIMITER = re.compile(r"^((?:(?!\\[\[(]).)*?)\s*\\[\])].*")
_JSON_FIELD = re.compile(
    r"""(?P<quote>["']) (?P<final>(?:final|correct)[_ ]?)? (?P<name>answer|choice) (?P=quote) \s*:\s*
        (?P<value> "(?:[^"\\]|\\.){0,2000}+" | '[^']{0,2000}+' | \[[^\n{}]{0,2000}?\](?=\s*[,}])
                 | [-\w./+]{1,200}+(?=\s*[,}]) )""",
    re.VERBOSE | re.IGNORECASE,
)
_JSON_KEY_ENDS = [f"{name}{quote}" for name in ("nswer", "NSWER", "hoice") for quote in "\"'"]


class Box(NamedTuple):
    """`answer` is the joined content of adjacent boxes. `end` is the offset after the last of them."""

    answer: str
    end: int


class Statement(NamedTuple):
    """A marker at `start`, and the text `rest` that follows it.

    The kinds are `final` ("Final answer:", "####", an answer tag), `label` ("Answer:"), `verb` ("the answer is"),
    `modal` ("the answer would be") and `initial` ("A:").
    """

    kind: Literal["final", "label", "verb", "modal", "initial"]
    start: int
    rest: str


def normalise_markers(text: str) -> str:
    """Rewrite every variant of a box or an answer label in `text` to the syntax that this module matches."""
    text = transliterate_text(text.replace("\r\n", "\n"))
    text = _BOX_TOKENS.sub(lambda box: box[1] if "\\boxed" in box[1] else f"\\boxed{{{box[1]}}}", text)
    return _LATEX_LABEL.sub(r"\1\2 ", text) if "nswer" in text or "NSWER" in text else text


def find_last_box(text: str) -> Box | None:
    r"""Find the last `\boxed{}` or `\fbox{}` that is closed and not empty.

    Args:
        text: The response.

    Returns:
        The box, joined with any boxes that directly precede it in a list, or None if there is none.
    """
    answers: list[str] = []
    next_start = last_end = 0
    for start, content_start, end in reversed(_find_closed_boxes(text)):
        if answers and end > next_start:  # This box is nested in the previous match.
            continue
        if answers and not _is_list_separator(text[end:next_start]):
            break
        answer = _LABEL_IN_BOX.sub("", text[content_start : end - 1].strip())
        if normalise_notation(answer):
            answers.insert(0, answer)
            next_start, last_end = start, last_end or end
    return Box(", ".join(dict.fromkeys(answers)), last_end) if answers else None


def find_statements(text: str, start: int = 0) -> list[Statement]:
    """Return the last `MAX_CANDIDATES` statements that begin at or after the offset `start`, last first."""
    statements = list(islice(_iter_answer_statements(text, start), MAX_CANDIDATES))
    for pattern in _OTHER_MARKERS:
        for marker in list(pattern.finditer(text, start))[-MAX_CANDIDATES:]:
            kind: Literal["initial", "final"] = "initial" if marker[0] == "A:" else "final"
            statements.append(Statement(kind, marker.start(), _get_following_text(text, marker.end())))
    return sorted(statements, key=lambda statement: -statement.start)[:MAX_CANDIDATES]


def get_complete_sentence(statement: Statement, *, truncated: bool) -> str | None:
    """Return the sentence that follows the marker, or None if it may be incomplete in a `truncated` response."""
    sentence, *later_sentences = split_sentences(statement.rest)
    is_complete = bool(later_sentences) or (sentence.endswith((".", "!")) and not sentence.endswith(".."))
    return _UNOPENED_DELIMITER.sub(r"\1", sentence) if is_complete or not truncated else None


def find_json_answer(text: str) -> str | None:
    """Return the `final_answer` or `answer` field of a JSON object in `text`, unless a later statement overrides it."""
    if not any(key in text for key in _JSON_KEY_ENDS) or not (fields := list(_JSON_FIELD.finditer(text))):
        return None
    field = max(fields, key=lambda field: (bool(field["final"]), field["name"].lower() == "answer", field.start()))
    object_end = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|[^"}])*+\}""").match(text, field.end())
    following_text = text[object_end.end() :] if object_end else ""
    if not text.rstrip("` \n").endswith(("}", "]")) and (
        find_last_box(following_text) or find_statements(following_text)
    ):
        return None
    value = field["value"].strip("\"'")
    # A model often leaves LaTeX's backslashes unescaped, so that JSON would read \frac as a form feed.
    escaped = re.sub(r'\\\\|\\(?!["/nu])', r"\\\\", field["value"])
    with suppress(ValueError, RecursionError):
        parsed = json.loads(escaped, parse_float=str, parse_int=str, strict=False)
        value = ", ".join(map(str, parsed)) if isinstance(parsed, list) else "" if parsed is None else str(parsed)
    return transliterate_text(value)


def _find_closed_boxes(text: str) -> list[tuple[int, int, int]]:
    """Return the start, content start and end offsets of the last `MAX_CANDIDATES` closed boxes, sorted by end."""
    starts = {box.end() - 1: box.start() for box in list(_BOX_START.finditer(text))[-2 * MAX_CANDIDATES :]}
    boxes: list[tuple[int, int, int]] = []
    position = 0
    for first_brace in starts:
        if first_brace < position:
            continue
        open_braces: list[int] = []
        position = len(text)
        for brace in _BRACE.finditer(text, first_brace):
            if brace[0] == "{":
                open_braces.append(brace.start())
            elif brace[0] == "}":
                if (opening := open_braces.pop()) in starts:
                    boxes.append((starts[opening], opening + 1, brace.end()))
                if not open_braces:
                    position = brace.end()
                    break
    return boxes[-MAX_CANDIDATES:]


def _is_list_separator(gap: str) -> bool:
    return bool(_BETWEEN_LISTED_BOXES.fullmatch(gap) and re.search(",|and|or", gap))


def _iter_answer_statements(text: str, start: int) -> Iterator[Statement]:
    words = [word for pattern in _ANSWER_WORDS for word in pattern.finditer(text, start)]
    for word in sorted(words, key=re.Match.start, reverse=True):
        preceding_text = text[max(0, word.start() - 40) : word.start()]
        marker = _AFTER_ANSWER_WORD.match(text, word.end())
        if not marker or not re.search(r"(?<![^\W_])[aA]\Z", preceding_text):
            continue
        if REJECTED_ANSWER_PREFIX.search(preceding_text[:-1]) or (
            marker["heading"] is not None and not _HEADING_START.search(preceding_text)
        ):
            continue
        rest = _get_following_text(text, marker.end())
        if marker["verb"]:
            yield Statement("modal" if marker["modal"] else "verb", word.start() - 1, rest)
        else:
            is_final = marker["tag"] or preceding_text.lower().endswith(("final a", "final_a"))
            yield Statement("final" if is_final else "label", word.start() - 1, rest)


def _get_following_text(text: str, offset: int) -> str:
    padding = _PADDING.match(text, offset)
    assert padding
    return re.sub("(?i)</answer>", "\n", text[padding.end() : padding.end() + MAX_ANSWER_LENGTH])
