"""Remove a question that a model invents after its answer, with all that follows it."""

import re
from itertools import islice

from crucible.grading.markers import MAX_CANDIDATES, find_last_box, find_statements

QUESTION_WINDOW_LENGTH = 1_000

_LABEL = (
    r"(?:(?:New|Next|Another|A|Bonus|Follow-up) (?i:question|problem)(?: for (?:the )?[a-z]+)?"
    r"|Q|Question|Problem|Exercise|Example|Human|[Uu]ser|问题|题目)"
)
_LABEL_END = r"(?: ?#?\d{1,3})? ?\*{0,2}(?::|\]|$)"
# Each pattern starts with one literal character, which the regex engine searches for quickly.
_LABEL_PATTERNS = (
    re.compile(rf"\n[ #*\[]*+{_LABEL}{_LABEL_END}", re.MULTILINE),
    re.compile(r"\.(?<!\n\.)\$? ?(?:Question|Human|User):"),
)
_UNLABELLED_QUESTION = re.compile(r"\n\n(?=[^\n]{30,600}+(?<=\?)\n)")
_REFLECTION = re.compile(r"(?i)\b(?:wait|hmm+|but|I|we|let'?s|let me|however|check|why|answer|would you|so)\b")
_SOLUTION_LABEL = re.compile(r"\n\W*(?:Answer|Solution|A:|[Aa]ssistant)|\[Solution")
_REQUEST = re.compile(r"\?|\b(?:Find|Compute|Calculate|Solve|Simplify|Evaluate|Determine|Express|Prove|Write)\b")
_LONE_ANSWER = re.compile(r"\s*+(?:(?:\S*\d\S*|(?i:yes|no|true|false)\.?|\(?[A-J]\)?\.?)|\(?[A-J][).] [^\n]*)\s*\Z")
_CONCLUSION = re.compile(r"(?i)\d ?[-+*/x×÷] ?\$?[\d.]+ ?= ?\$?-?\d|\b(?:therefore|thus|so|hence|in total)\b[^.\n]*\d")
_GIVENS = re.compile(r"(?i)\b(?:given|know|restate)\b")


def remove_invented_questions(text: str) -> str:
    """Truncate `text` at the first new question after an answer. A restated question or a subquestion is kept."""
    matches = [match for pattern in _LABEL_PATTERNS for match in islice(pattern.finditer(text), MAX_CANDIDATES)]
    matches += islice(_UNLABELLED_QUESTION.finditer(text), MAX_CANDIDATES) if "?\n" in text else ()
    for match in sorted(matches, key=re.Match.start):
        preceding_text, following_text = text[: match.start() + 1], text[match.end() :]
        is_labelled = match.re is not _UNLABELLED_QUESTION
        if (
            _is_new_question(preceding_text, following_text)
            if is_labelled
            else _is_new_word_problem(preceding_text, following_text)
        ):
            return preceding_text
    return text


def _is_new_question(preceding_text: str, following_text: str) -> bool:
    """Whether a question label between `preceding_text` and `following_text` starts a new problem."""
    question, *solution = _SOLUTION_LABEL.split(following_text[:QUESTION_WINDOW_LENGTH], maxsplit=1)
    if not solution and not _REQUEST.search(question):
        return False
    if _has_final_answer(preceding_text):
        return True
    # If the response starts with a question label, later labels introduce its own subquestions.
    if (
        _LABEL_PATTERNS[0].match("\n" + preceding_text.lstrip())
        or "final answer" in following_text.lower()
        or find_last_box(following_text)
    ):
        return False
    paragraph = preceding_text.rstrip().rpartition("\n\n")[2][-QUESTION_WINDOW_LENGTH:]
    has_conclusion = _CONCLUSION.search(paragraph) and not _GIVENS.search(paragraph)
    has_answer = find_statements(preceding_text) or has_conclusion or _LONE_ANSWER.match(preceding_text)
    has_new_data = re.search(r"\d|\n\(?A[).]", question)
    return bool(has_answer and has_new_data)


def _is_new_word_problem(preceding_text: str, following_text: str) -> bool:
    """Whether an unlabelled question directly follows the answer, has a number, and does not query that answer."""
    question, last_line = following_text.partition("\n")[0], preceding_text.rstrip().rpartition("\n")[2]
    return bool(re.search(r"\d", question)) and not _REFLECTION.search(question) and _has_final_answer(last_line)


def _has_final_answer(text: str) -> bool:
    statements = find_statements(text)
    return bool(find_last_box(text)) or any(
        statement.kind in ("final", "verb") and statement.rest.strip() for statement in statements
    )
