"""Find which options a response selects. The result is "B", or "A, C" for several, or "B or C" for a hedge."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from crucible.core.answer_formats import OPTION_LETTERS
from crucible.grading import prose
from crucible.grading.answer_types.text import get_text_form
from crucible.grading.markers import (
    MAX_CANDIDATES,
    REJECTED_ANSWER_PREFIX,
    SEARCH_WINDOW_LENGTH,
    Statement,
    find_last_box,
    find_statements,
    get_complete_sentence,
)
from crucible.grading.quantities import split_sentences

SELECTION = re.compile(r"[A-J](?:(?:, | or )[A-J])*")
"""Matches the selections that `ChoiceExtractor` returns."""

_MARKUP = re.compile(r"\\(?:text\w*|math(?:rm|bf|it)|mbox|boxed)\b|\\[()\[\],;! ]|[{}$*`\"“”]|(?<!\w)['_]|['_](?!\w)")
_SELECTION_PREFIX = re.compile(
    r"(?i)(?:[\s:>#=✅-]|(?:therefore|thus|so|hence|clearly|indeed|actually|(?:most )?likely|probably|both|either"
    r"|the|letter|options?|choices?|answers?)\b,?)*+"
)
_OPTION_WORD = r"(?:(?:[Oo]ption|[Cc]hoice)s? )"
_LETTER = re.compile(
    r"""  [(\[][ ]?(?P<enclosed>[A-Ja-j])[ ]?[)\]]
        | (?P<upper>[A-J]) (?![\w'’^+]|-\w|[ ]?[=<>≈]|\.\w|\([a-z\d])[)]?
        | (?P<lower>[a-j]) (?: \) | \.(?=[ ]) | (?=[ .]*$) )""",
    re.VERBOSE,
)
_CONJUNCTIONS = "and|or|because|since|as|is|are|but|which|with|for|given|if|only|alone|when|not|so|due|based|per"
_ENGLISH_WORD = re.compile(rf"[AI] (?!(?:{_CONJUNCTIONS})\b)[a-z]")
_SEPARATOR = re.compile(
    rf"(?P<hedge>[ ,.(]*(?i:(?:and/)?or|/|(?:but )?(?:maybe|possibly|perhaps))(?: (?:maybe|possibly|perhaps))? ?)"
    rf"{_OPTION_WORD}?|(?:,? (?:and|&) |[,;] ?| ){_OPTION_WORD}?"
)
_NEXT_LABELLED_OPTION = re.compile(
    rf"[^\n]{{1,200}}?(?<!\b[A-J])(?:(?P<hedge> or )|,? and |[,;] ){_OPTION_WORD}?"
    r"(?=\(?(?P<letter>[A-J])(?P<style>\)|[.:] | \())"
)
_OPTION_LINE = re.compile(r"^[ *>#-]*+(?:Option )?\(?([A-J])(?:\)|[.:](?!\w)|\**[ ]*$)", re.MULTILINE)
_INTRODUCED_OPTION = re.compile(r":[ ]*\n\s*+(\(?[A-J][).] )")
_FINAL_LINE = re.compile(r"\s*(?i:(?:correct |final )?ans(?:wer)?\W+)?\(?([A-J])\)?\.?")

_CORRECT = r"(?:correct|right|best|closest|final|true|valid|most (?:appropriate|accurate|likely|suitable))"
_OPTION_STATEMENT = re.compile(
    rf"""\b(?: {_CORRECT}[ ](?:answer[ ]|matching[ ])?(?:options?|choices?|letters?|statements?|responses?|answers|one)
                   (?:[ ][^.\n:]{{1,80}}?)??
             | {_CORRECT}[ ]answer[ ][^.\n:]{{1,120}}? | answer[ ](?:choice|option) | answers )
         (?: [ ](?:is|are|would[ ]be)\b(?![ ]not\b) | \*{{0,2}}: ) (?:[:\s]|\*\*(?=[:\s]))*+""",
    re.VERBOSE | re.IGNORECASE,
)
_SELECTION_VERB = re.compile(
    r"(?i)\b(?:choose|select|pick|go with|correspond(?:s|ing) to|match(?:es|ing)|which is|it is|it's|say"
    r"|must be|given (?:by|in)|closest to)\b"
)
_ENDORSEMENT = re.compile(
    rf"""(?<![\w'’]) (?P<subject> {_OPTION_WORD}? (?:\(?[A-J]\)?|\([a-j]\))
                      (?:(?:,|,?[ ]and|[ ]or)[ ]{_OPTION_WORD}?\(?[A-J]\)?)* )
         (?: (?:(?<=\))|[.,:]|[ ]\()[^.\n]{{1,120}}? )??
         [ ](?:is|are|seems|would[ ]be|must[ ]be)[ ](?:indeed[ ]|both[ ]|also[ ])?(?:the[ ])?(?:only[ ])?
         (?:{_CORRECT}|answer)\b (?![ ](?:only|if|when)\b)""",
    re.VERBOSE,
)
_MENTION = re.compile(
    rf"{_OPTION_WORD}\(?([A-J])\b|(?<![\w(])\(([A-J])\)|(?<![\w(] )(?<![\w(])([A-J])\)|(?<=is )([A-J])\b"
)
_NEGATION = re.compile(r"(?i)\b(?:not|cannot|incorrect|wrong|eliminat\w+|rule[sd]? out|exclud\w+)\b|n['’]t\b")


@dataclass(frozen=True)
class ChoiceExtractor:
    """Extracts the selection of a response to one problem.

    Attributes:
        choices: The options' texts. If it is empty, only the letters A to J are recognised.
        match_value: Returns the letter of the only option that has the value of its argument, or None.
    """

    choices: Sequence[str] = ()
    match_value: Callable[[str], str | None] = lambda answer: None

    def extract_selection(self, text: str, *, truncated: bool) -> str | None:
        """Return the options that `text` selects, by the first rule that finds any."""
        if truncated:
            return next(filter(None, self._iter_marked_selections(text, truncated)), None)
        rules = (
            self._iter_final_line_selection(text),
            self._iter_marked_selections(text, truncated),
            self._iter_implied_selections(text),
        )
        return next((selection for rule in rules for selection in rule if selection), None)

    def parse_selection(self, phrase: str) -> str | None:
        """Return the options that `phrase` begins with, as letters or as an option's text."""
        plain_text = _MARKUP.sub("", phrase).strip()
        if re.fullmatch(r"\(?[A-J]\)?\.?", plain_text):
            return self._parse_letters(plain_text) or self._match_option_text(phrase)
        return self._match_option_text(phrase) or self._parse_letters(plain_text)

    def _iter_final_line_selection(self, text: str) -> Iterator[str | None]:
        """Yield the option on the last line, if that line has only its letter and does not continue a list."""
        *earlier_lines, last_line = _MARKUP.sub("", text[-SEARCH_WINDOW_LENGTH:]).strip().splitlines() or [""]
        if (line := _FINAL_LINE.fullmatch(last_line)) and not _OPTION_LINE.match("".join(earlier_lines[-1:])):
            yield self._parse_letters(line[1])

    def _iter_marked_selections(self, text: str, truncated: bool) -> Iterator[str | None]:
        """Yield the selection of each box and statement, last first."""
        statements = [statement for statement in find_statements(text) if statement.kind != "initial"]
        for start in {0, max(0, len(text) - SEARCH_WINDOW_LENGTH)}:
            markers = list(_OPTION_STATEMENT.finditer(text, start, start + SEARCH_WINDOW_LENGTH))[-MAX_CANDIDATES:]
            statements += [
                Statement("verb", marker.start(), text[marker.end() : marker.end() + SEARCH_WINDOW_LENGTH])
                for marker in markers
                if not REJECTED_ANSWER_PREFIX.search(text[max(0, marker.start() - 40) : marker.start()])
            ]
        box = find_last_box(text)
        for statement in sorted(statements, key=lambda statement: -statement.start):
            if box and statement.start < box.end:
                yield self.parse_selection(box.answer) or self.match_value(box.answer)
                box = None
            preceding_text = text[max(0, statement.start - 200) : statement.start]
            is_hypothetical = statement.kind == "modal" and re.search(r"(?i)\bif\b[^.\n]*\Z", preceding_text)
            if not is_hypothetical and get_complete_sentence(statement, truncated=truncated):
                yield self._parse_statement(statement)
        if box:
            yield self.parse_selection(box.answer) or self.match_value(box.answer)

    def _parse_statement(self, statement: Statement) -> str | None:
        lines = statement.rest.split("\n")
        nonblank_lines = list(filter(str.strip, lines))
        if all(map(_OPTION_LINE.match, nonblank_lines)):  # Blank lines do not end a list that ends the response.
            lines = nonblank_lines or lines
        listed_letters: list[str] = []
        for line in lines:
            if not (option := _OPTION_LINE.match(line)) or (listed_letters and option[1] < listed_letters[-1]):
                break
            listed_letters.append(option[1])
        if len(listed_letters) > 1 and not _NEGATION.search(lines[1]):
            # A list that starts with A, B and C discusses every option. Any other list is a selection.
            return None if "".join(listed_letters[:3]) == "ABC" else _join_letters(listed_letters, is_hedge=False)
        sentence = get_complete_sentence(statement, truncated=False) or ""
        # The period in "B. Mitosis" does not end the sentence.
        if selection := self.parse_selection(sentence if len(sentence) > 4 else lines[0]):
            return selection
        if (
            statement.kind in ("label", "final")
            and len(split_sentences(statement.rest.strip())) > 2
            and len(sentence) > 40
        ):
            return None  # The label is the heading of a solution.
        return self._parse_sentence(sentence)

    def _iter_implied_selections(self, text: str) -> Iterator[str | None]:
        """Yield the candidate selections of a response with no marker, from the most reliable rule to the least."""
        tail = _MARKUP.sub("", text[-SEARCH_WINDOW_LENGTH:])
        for endorsement in reversed(list(_ENDORSEMENT.finditer(tail))):
            if not _NEGATION.search(endorsement[0]):
                yield self._parse_letters(endorsement["subject"])
        first_line = text.strip()[:SEARCH_WINDOW_LENGTH].partition("\n")[0]
        listed_letters = _OPTION_LINE.findall(text[:SEARCH_WINDOW_LENGTH])
        is_discussion = len(set(listed_letters)) > 1 and listed_letters[0] == "A" and _OPTION_LINE.match(first_line)
        if not is_discussion and (
            _OPTION_LINE.match(first_line)
            or re.match(r"[A-J] [-–—] ", first_line)
            or not re.search(r"\b(?!and\b|or\b)\w*[a-z]{2}", first_line)
        ):
            yield self.parse_selection(first_line)
        for verb in reversed(list(_SELECTION_VERB.finditer(tail))):
            rest = tail[verb.end() :].partition("\n")[0]
            is_final = not tail[verb.end() + len(rest) :].strip()
            is_named = re.match(rf":? (?:either )?(?:{_OPTION_WORD}|answer |\(?[A-J]\))", rest)
            if (is_final or is_named) and not _NEGATION.search(tail[max(0, verb.start() - 12) : verb.start()]):
                yield self._parse_letters(rest)
        if len(set(listed_letters)) == 1 and (introduced_option := _INTRODUCED_OPTION.search(tail)):
            yield self._parse_letters(introduced_option[1])
        lines = text[-SEARCH_WINDOW_LENGTH:].strip().splitlines() or [""]
        if _OPTION_LINE.match(lines[-1]):
            is_list_item = len(listed_letters) > 1 and OPTION_LETTERS.startswith("".join(listed_letters))
            yield None if is_list_item else self.parse_selection(lines[-1])
        else:
            final_sentences = split_sentences(lines[-1].strip())
            yield from (
                self._parse_sentence(sentence)
                for sentence in reversed(final_sentences)
                if re.search(_OPTION_WORD, sentence)
            )
            yield self._parse_sentence(final_sentences[-1])
        if not is_discussion:
            yield self._parse_sentence(split_sentences(first_line)[0]) if not first_line.endswith((":", "?")) else None

    def _parse_sentence(self, sentence: str) -> str | None:
        """Return the one option that `sentence` mentions by its letter, its text or its value."""
        if selection := self._match_option_text(sentence):
            return selection
        plain_text = _MARKUP.sub("", sentence)
        if re.fullmatch(rf"{_SELECTION_PREFIX.pattern}(?-i:[A-J])\.?", plain_text):
            return self._parse_letters(plain_text)
        mentions = [
            mention for mention in _MENTION.finditer(plain_text) if not _ENGLISH_WORD.match(plain_text, mention.start())
        ]
        if mentions and not _NEGATION.search(plain_text):
            letters = {
                letter
                for mention in mentions
                for letter in mention.groups()
                if letter and letter in self._valid_letters
            }
            if len(letters) == 1:
                return self._parse_letters(plain_text[mentions[0].start() :])
            return _join_letters(letters, is_hedge=True) if " or " in plain_text else None
        if not self.choices:
            return None
        quoted_texts = self._find_quoted_options(plain_text)
        if len(quoted_texts) == 1 and not _NEGATION.search(
            plain_text.lower().replace(self.choices[quoted_texts[0]].lower(), "")
        ):
            return OPTION_LETTERS[quoted_texts[0]]
        value = None if re.search(r"\d or \W?\d", plain_text) else prose.extract_conclusion(sentence)
        return self.match_value(value) if value else None

    def _find_quoted_options(self, sentence: str) -> list[int]:
        """Return the indexes of the textual options that `sentence` contains, except those inside a longer match."""
        texts = [_MARKUP.sub("", choice).strip(" .").lower() for choice in self.choices]
        quoted_texts = [
            text
            for text in texts
            if re.search(r"^\D.*[^\W\d]{2}|\S \S+ \S", text)
            and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", sentence.lower())
        ]
        return [texts.index(text) for text in quoted_texts if not any(text in other != text for other in quoted_texts)]

    def _match_option_text(self, phrase: str) -> str | None:
        form = get_text_form(phrase) if self.choices else ""
        letters = [OPTION_LETTERS[index] for index, text in enumerate(self.choices) if get_text_form(text) == form]
        return letters[0] if form and len(letters) == 1 else None

    def _parse_letters(self, phrase: str) -> str | None:
        """Return the option letters that `phrase`, which has no markup, begins with."""
        prefix = _SELECTION_PREFIX.match(phrase)
        assert prefix
        phrase = re.sub(r"^\[(?=[A-J],)|(?<=, [A-J])\]", "", phrase[prefix.end() :])
        if letter_run := re.match(r"[A-J]{2,10}(?=[ .]*$|[.,] )", phrase):
            is_set = list(letter_run[0]) == sorted(set(letter_run[0])) or (
                self.choices and len(set(letter_run[0])) == len(letter_run[0])
            )
            return (
                _join_letters(letter_run[0], is_hedge=False)
                if is_set and set(letter_run[0]) <= set(self._valid_letters)
                else None
            )
        letters: list[str] = []
        position, is_hedge, separator = 0, False, None
        while (match := _LETTER.match(phrase, position)) and not _ENGLISH_WORD.match(phrase, position):
            letter = (match["enclosed"] or match["upper"] or match["lower"]).upper()
            # In "B, C is too small", the second letter starts another clause.
            starts_clause = (
                separator and not separator["hedge"] and re.match(r" (?:is|was|has|does)\b", phrase[match.end() :])
            )
            if letter not in self._valid_letters or starts_clause:
                break
            letters.append(letter)
            is_hedge |= bool(separator and separator["hedge"])
            if not (separator := _find_separator(phrase, match, letter)):
                break
            position = separator.end()
        return _join_letters(letters, is_hedge=is_hedge)

    @property
    def _valid_letters(self) -> str:
        return OPTION_LETTERS[: len(self.choices) or None]


def _find_separator(phrase: str, match: re.Match[str], letter: str) -> re.Match[str] | None:
    """Match the text between the option `letter`, found at `match`, and the next selected option, if any."""
    rest = phrase[match.end() :]
    separator = _SEPARATOR.match(phrase, match.end())
    is_joined = separator and (separator[0] != " " or re.fullmatch(r"(?: \(?[A-J]\)?)+\.?", rest))
    if separator and is_joined and _LETTER.match(phrase, separator.end()):
        return separator
    next_option = _NEXT_LABELLED_OPTION.match(phrase, match.end())
    if not next_option or _NEGATION.search(rest):
        return None
    has_same_style = (match[0].endswith(")") and next_option["style"] == ")") or rest.startswith(next_option["style"])
    return next_option if has_same_style and next_option["letter"] > letter else None


def _join_letters(letters: Sequence[str] | set[str], *, is_hedge: bool) -> str | None:
    return (" or " if is_hedge else ", ").join(sorted(set(letters))) or None
