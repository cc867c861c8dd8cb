"""Parse a problem's options, validate its gold, and infer its answer type from the syntax of the gold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from crucible.core import AnswerFormat, AnswerType, CrucibleError
from crucible.core.answer_formats import OPTION_LETTERS
from crucible.core.limits import MAX_GOLD_LENGTH, validate_text
from crucible.grading.answer_types import get_answer_handler
from crucible.grading.answer_types.choice_extraction import ChoiceExtractor
from crucible.grading.lexicon import COMMANDS, NUMBER_WORD, SCALES, UNITS, is_word
from crucible.grading.notation import normalise_notation

_GOLD_MARKER = re.compile(r"(?:^|\s)####[ \t]*(?=\S[^\n]*\s*\Z)")
_LETTER_LIST = re.compile(r"[(\[]?['\"]?[A-J](?:['\"]?\)?(?:, ?|; ?| and | )?\(?['\"]?[A-J])*['\"]?[)\].]?")
_TEXT_COMMAND = re.compile(r"\\(?:text\w*|mathrm|boxed)\s*\{([^{}]*)\}")
_CHEMICAL_FORMULA = re.compile(r"(?=.*[a-z]|.*[A-Z].*[A-Z])(?:[A-Z][a-z]?\d*)+")
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_DATE_OR_NAME = re.compile(
    rf"\d\d?([/.-])\d\d?\1\d{{4}}|\d{{4}}([/-])\d\d\2\d\d|[\w ,]*\b(?:{_MONTH})\b[\w ,]*|(?:[A-Z][a-z]{{2,}} )+\d+"
)
_MATH_PHRASE = re.compile(r"no solutions?|empty set|all real(?:s| numbers)|(?:negative |minus )?inf(?:inity)?", re.I)


def parse_choices(options: Sequence[object] | Mapping[str, object]) -> tuple[str, ...]:
    """Parse the options of a multiple-choice problem.

    Args:
        options: A list, whose items may all start with their letter; a mapping from letter to text; or a mapping
            that has such a list under the key `text`.

    Returns:
        The options' texts in letter order, without their letters.

    Raises:
        CrucibleError: If there are not 2 to 10 options, or the keys are not consecutive letters from A.
    """
    if isinstance(options, Mapping):
        option_texts = options.get("text")
        if (
            not isinstance(option_texts, Sequence)
            and "".join(sorted(options)).upper() != OPTION_LETTERS[: len(options)]
        ):
            raise CrucibleError(f"the keys of choices must be consecutive letters from A; got {list(options)}.")
        options = (
            option_texts if isinstance(option_texts, Sequence) else [options[letter] for letter in sorted(options)]
        )
    if not 2 <= len(options) <= len(OPTION_LETTERS):
        raise CrucibleError(f"choices must list 2 to {len(OPTION_LETTERS)} options; got {len(options)}.")
    texts = [str(option).strip() for option in options]
    labels = [re.match(rf"(?i)\(?{OPTION_LETTERS[index]} ?[).:]\s*", text) for index, text in enumerate(texts)]
    if not all(labels):
        return tuple(texts)
    return tuple(label.string[label.end() :] for label in labels if label)


def strip_gold_marker(gold: str) -> str:
    """Return the answer of a gold in GSM8K's format, which ends with `#### 18`. Other golds are unchanged."""
    return _GOLD_MARKER.split(gold)[-1].strip() if "####" in gold else gold


def resolve_format(answer_format: AnswerFormat, gold: str) -> AnswerFormat:
    """Fill in a missing answer type.

    Args:
        answer_format: The format that the user or the dataset specifies.
        gold: The reference answer. Only its syntax is used, and an empty string implies `math`.

    Returns:
        `answer_format` with its own type if it has one, else `choice` if it has options, else the type of `gold`.
    """
    if answer_format.answer_type:
        return answer_format
    return replace(answer_format, answer_type="choice" if answer_format.choices else _infer_type(gold))


def resolve_option_indexes(golds: Sequence[str], choices: Sequence[Sequence[str]]) -> list[str]:
    """Convert golds that are integers to option letters.

    The integers may be option texts, indexes from 0 or indexes from 1. An interpretation must fit every problem.

    Args:
        golds: The golds of all the problems in one file.
        choices: The options of each problem, or an empty sequence for a problem that has none.

    Returns:
        The converted golds, or `golds` unchanged unless every problem with options has an integer gold.

    Raises:
        CrucibleError: If no interpretation fits, or several fit and give different letters.
    """
    rows = [(gold, options) for gold, options in zip(golds, choices, strict=True) if options]
    if not rows or not all(gold.isdecimal() for gold, _ in rows):
        return list(golds)
    interpretations = [[options.index(gold) if gold in options else -1 for gold, options in rows]]
    interpretations += [[int(gold) - first_index for gold, _ in rows] for first_index in (0, 1)]
    valid_indexes = {
        tuple(indexes)
        for indexes in interpretations
        if all(0 <= index < len(options) for index, (_, options) in zip(indexes, rows, strict=True))
    }
    if len(valid_indexes) != 1:
        raise CrucibleError(
            f"the golds are integers such as {rows[0][0]}, and the file does not show whether they are option texts, "
            "indexes from 0 or indexes from 1. Write each gold as its option's letter."
        )
    option_indexes = iter(valid_indexes.pop())
    return [
        OPTION_LETTERS[next(option_indexes)] if options else gold for gold, options in zip(golds, choices, strict=True)
    ]


def validate_gold(gold: str, answer_format: AnswerFormat) -> None:
    """Check that answers can be compared with a gold.

    Args:
        gold: The reference answer.
        answer_format: The problem's format. A missing type is inferred.

    Raises:
        CrucibleError: If `gold` is empty, too long or invalid for the answer type, or the type is unknown.
    """
    validate_text("gold answer", gold, MAX_GOLD_LENGTH)
    if not normalise_notation(gold):
        raise CrucibleError("The gold answer is empty.")
    answer_format = resolve_format(answer_format, gold)
    get_answer_handler(answer_format.answer_type).validate_gold(strip_gold_marker(gold), answer_format.choices)


@lru_cache(maxsize=4096)
def _infer_type(gold: str) -> AnswerType:
    text = _TEXT_COMMAND.sub(r"\1", strip_gold_marker(gold)[:MAX_GOLD_LENGTH]).strip("$* \n\t")
    letters = re.findall("[A-J]", text)
    is_letter_list = _LETTER_LIST.fullmatch(text) and letters == sorted(set(letters))
    if (is_letter_list or re.match(r"\(?[A-J]\) [^\W\d]{3}", text)) and ChoiceExtractor().parse_selection(text):
        return "choice"
    if _CHEMICAL_FORMULA.fullmatch(text) or _DATE_OR_NAME.fullmatch(text):
        return "text"
    # In "10 Downing Street", the words are a name and not a unit.
    proper_nouns = [word for word in re.findall(r"\b[A-Z][a-z]{2,}", text) if word.lower() not in (*UNITS, *SCALES)]
    if (proper_nouns and re.fullmatch(r"\d+(?: [A-Za-z]+)+", text)) or re.fullmatch(r"[A-Z]\d+", text):
        return "text"
    if re.search(r"[\d\\=+*/^<>_{|]", text) or NUMBER_WORD.fullmatch(text) or _MATH_PHRASE.fullmatch(text):
        return "math"
    letter_runs = re.findall(r"[^\W\d]+", text)
    has_word = any(
        letter_run not in (*COMMANDS, "or", "and")
        and (is_word(letter_run) or (len(letter_run) > 1 and not letter_run.isascii()))
        for letter_run in letter_runs
    )
    return "text" if has_word else "math"
