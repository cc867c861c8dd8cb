"""Split a model's output into reasoning and final text. Engines, graders and importers all call `split_reasoning`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

THINK_TAG, END_THINK_TAG = "<think>", "</think>"

_TAG_NAME = r"(?:think|thinking|thought|reasoning|seed:think)"
_QUOTATION_MARKS = ('"', "'", "`")
_COMMENT = re.compile(r"(?<!#)# [^\n]*\Z")
_REASONING_MARKER = re.compile(
    rf"""[<\[◁] (?:
          (?P<open> (?<=<){_TAG_NAME}>(?![ ]tags?\b) | (?<=\[)THINK\] | think▷ | \|channel>thought
                  | \|(?:begin_of_thought|START_THINKING)\|> | \|channel\|>(?:analysis|commentary) )
        | (?P<close> (?<=<)/{_TAG_NAME}> | (?<=\[)/THINK\] | /think▷ | channel\|>
                  | \|(?:end_of_thought|END_THINKING)\|> | \|channel\|>final(?:[ ]?<\|constrain\|>\w+)? )
    )""",
    re.VERBOSE,
)
# Special tokens that are only a part of a marker or of its header.
_CHANNEL_TOKENS = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>", "<|channel>")
# Harmony output that was decoded without its special tokens keeps only the role and channel names.
_STRIPPED_ANALYSIS = re.compile(r"\s*analysis(?=[A-Z0-9\\])")
_STRIPPED_FINAL = "assistantfinal"

_ROLE_HEADER = r"<(?:\|im_start\|>|\|start_header_id\|>|start_of_turn>|\|start\|>)"
_ECHOED_PROMPT = re.compile(
    rf"\s*+(?:<\|begin_of_text\|>|<bos>)?{_ROLE_HEADER}(?:system|user).*?{_ROLE_HEADER}(?:assistant|model)"
    r"|\s*+<\|(?:system|user)\|>.*?<\|assistant\|>",
    re.DOTALL,
)
_END_OF_TURN = re.compile(
    r"<(?:\|(?:im_end|eot_id|eom_id|endoftext|end_of_text|return|user)\|>|｜end▁of▁sentence｜>|end_of_turn>|eos>)"
)
_SPECIAL_TOKEN = re.compile(
    r"""< (?: (?:\|im_start\|>|\|start_header_id\|>|start_of_turn>|\|start\|>)(?:assistant|model)\b
           | \|(?!(?:begin|end)_of_box\|)\w{1,40}\|> | ｜[\w▁]{1,40}｜> | pad> | bos>
           | /s>(?=\s*+(?:</s>|<pad>|\Z)) )""",
    re.VERBOSE,
)
# Blank lines and a lone space separate the text from the reasoning. Other leading whitespace is code indentation.
_LEADING_SEPARATOR = re.compile(r"\A(?:\s*(?:\n|\Z))?(?: (?=\S))?")


class SplitOutput(NamedTuple):
    """`text` is empty if the output ends inside its reasoning. `reasoning` is None if there is none."""

    reasoning: str | None
    text: str


def split_reasoning(output: str, *, is_open: bool = False) -> SplitOutput:
    """Separate reasoning from final text, and remove leftover special tokens from both.

    Args:
        output: The model's decoded output.
        is_open: Whether the prompt opened a reasoning block, so that `output` starts inside it.

    Returns:
        The reasoning and the final text. With no marker, special token or open block, the text is `output`.
    """
    output = _get_first_turn(_restore_markers(output))
    reasoning_parts: list[str] = []
    text, text_index, position = "", None, 0
    for marker in _iter_markers(output, is_open):
        part, position = output[position : marker.start()], marker.end()
        is_stray_close = marker["close"] and not is_open and reasoning_parts and not output[position:].strip()
        if is_stray_close or (marker["open"] and not is_open):
            if _remove_special_tokens(part).strip():
                text, text_index = part, len(reasoning_parts)
                reasoning_parts.append(part)
        else:
            reasoning_parts.append(part)
        is_open = bool(marker["open"])
    remainder = _remove_special_tokens(output[position:])
    # Text outside the markers is a draft and counts as reasoning, unless it is the last text of the output.
    if text_index is not None and not is_open and not remainder.strip():
        del reasoning_parts[text_index]
    if is_open:
        reasoning_parts.append(remainder)
        text = ""
    elif position:
        text = _LEADING_SEPARATOR.sub("", remainder if remainder.strip() else _remove_special_tokens(text))
    else:
        text = remainder
    reasoning = "\n\n".join(filter(None, (_remove_special_tokens(part).strip() for part in reasoning_parts)))
    return SplitOutput(reasoning or None, text)


def has_reasoning_marker(output: str) -> bool:
    """Whether `output` has an opening or closing reasoning marker that is not quoted or in a code comment."""
    return any(_iter_markers(_restore_markers(output), is_open=False))


def is_marker_token(token: str) -> bool:
    """Whether `split_reasoning` needs this special token, so that decoding must keep it."""
    return token in _CHANNEL_TOKENS or bool(_REASONING_MARKER.fullmatch(token))


def opens_reasoning(prompt: str, opening: str = "") -> bool:
    """Test whether generation starts inside a reasoning block.

    Args:
        prompt: The rendered prompt. Only a marker at its end counts, because its instructions may mention one.
        opening: The prefilled start of the reply.

    Returns:
        Whether a reasoning block is open after `prompt` and `opening`.
    """
    is_open = any(marker["open"] and not prompt[marker.end() :].strip() for marker in _iter_markers(prompt, False))
    markers = list(_iter_markers(opening, is_open))
    return bool(markers[-1]["open"]) if markers else is_open


def has_lone_closing_marker(output: str) -> bool:
    """Whether `output` closes reasoning that it did not open, as it does if the chat template opened it."""
    first_marker = next(_iter_markers(output, is_open=False), None)
    return bool(first_marker and first_marker["close"])


def _restore_markers(output: str) -> str:
    """Insert think tags into Harmony output that was decoded without its special tokens."""
    if _STRIPPED_FINAL not in output and not _STRIPPED_ANALYSIS.match(output):
        return output
    return THINK_TAG + output.lstrip().removeprefix("analysis").replace(_STRIPPED_FINAL, f"\n{END_THINK_TAG}")


def _iter_markers(output: str, is_open: bool) -> Iterator[re.Match[str]]:
    """Yield the reasoning markers of `output`, except those in a program's strings or comments, or quoted in prose."""
    # A substring search rules out most outputs several times as fast as the pattern does.
    if not any(text in output for text in ("THINK", "think", "thought", "reasoning>", "channel")):
        return
    for marker in _REASONING_MARKER.finditer(output):
        if marker["open"] and output.endswith(_QUOTATION_MARKS, 0, marker.start()):
            continue
        if marker["open"] and not is_open and _COMMENT.search(output, max(0, marker.start() - 200), marker.start()):
            continue
        if _is_quoted(marker) or (not is_open and _is_enclosed(marker, '"')):
            continue
        is_open = bool(marker["open"])
        yield marker


def _is_quoted(match: re.Match[str]) -> bool:
    """Whether `match` starts or ends a quoted string. One that merely follows a closing quotation mark does not."""
    adjacent_characters = (
        match.string[max(match.start() - 1, 0) : match.start()],
        match.string[match.end() : match.end() + 1],
    )
    return any(mark in adjacent_characters and _is_enclosed(match, mark) for mark in _QUOTATION_MARKS)


def _is_enclosed(match: re.Match[str], mark: str) -> bool:
    """Whether the line of `match` has an unclosed quotation `mark` before it, and another after it."""
    text, (start, end) = match.string, match.span()
    closing_index = text.find(mark, end)
    if closing_index < 0 or text.find("\n", end, closing_index) >= 0:
        return False
    line_prefix = text[text.rfind("\n", 0, start) + 1 : start]
    return line_prefix.replace("```", "").count(mark) % 2 == 1


def _get_first_turn(output: str) -> str:
    """Remove an echoed prompt, and all text after the first end-of-turn token."""
    if prompt := _ECHOED_PROMPT.match(output):
        output = output[prompt.end() :]
    tokens = _END_OF_TURN.finditer(output, len(output) - len(output.lstrip()) + 1)
    end = next((token for token in tokens if not _is_quoted(token)), None)
    return output[: end.start()] if end else output


def _remove_special_tokens(text: str) -> str:
    return _SPECIAL_TOKEN.sub(lambda token: token[0] if _is_quoted(token) else "", text)
