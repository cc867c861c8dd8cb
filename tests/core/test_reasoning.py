"""`split_reasoning`: each marker family, truncated outputs, special tokens, and markers that are only quoted."""

import pytest

from crucible.core.reasoning import (
    has_lone_closing_marker,
    has_reasoning_marker,
    is_marker_token,
    opens_reasoning,
    split_reasoning,
)

FORMATS = [
    "<think>\n{}\n</think>\n\n{}",
    "<think>{}</think>{}",
    "{}\n</think>\n\n{}",
    "{}</think>{}",
    "<thinking>{}</thinking>\n{}",
    "<seed:think>{}</seed:think>{}",
    "[THINK]{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|channel>thought\n{}<channel|>{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "analysis{}assistantfinal{}",
    "<|im_start|>user\nWhy?<|im_end|>\n<|im_start|>assistant\n<think>{}</think>{}<|im_end|>",
]


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize(
    ("reasoning", "text"),
    [
        ("Try \\boxed{12}.\n\nNo.", "It is 15."),
        ('Maybe "Lyon"', '"Paris"'),
        ("Call `f`", "```python\ndef f():\n    return 'a'\n```"),
        ("Let's see.", "It's 'B'"),
    ],
)
def test_split_handles_each_format_and_is_idempotent(output_format, reasoning, text):
    output = output_format.format(reasoning, text)
    assert has_reasoning_marker(output)
    assert split_reasoning(output) == (reasoning, text)
    assert split_reasoning(text) == (None, text)


@pytest.mark.parametrize("opening", ["<think>\n", "[THINK]", "<|channel|>analysis<|message|>", "analysis"])
def test_output_that_ends_inside_reasoning_has_no_text(opening):
    assert split_reasoning(opening + "So \\boxed{3}. Wait") == ("So \\boxed{3}. Wait", "")


@pytest.mark.parametrize(
    ("output", "expected"),
    [("So 3.", ("So 3.", "")), ("So 3.</think>4", ("So 3.", "4")), ("<think>So 3.</think>4", ("So 3.", "4"))],
)
def test_is_open_starts_inside_reasoning(output, expected):
    assert split_reasoning(output, is_open=True) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("<think>\n\n</think>\n\n4", (None, "4")),
        ("<think>a</think>", ("a", "")),
        ("<think>a</think>3<think>b</think>4", ("a\n\n3\n\nb", "4")),
        ("<think>a</think>3<think>b", ("a\n\n3\n\nb", "")),
        ("<think>a</think>3</think>4", ("a\n\n3", "4")),
        ("<think>a</think>4</think>", ("a", "4")),
        ("4<think>a</think>", ("a", "4")),
        ('<think>Write "</think>" next.</think>4', ('Write "</think>" next.', "4")),
        ("<think>```\nx\n```</think>```\ny\n```", ("```\nx\n```", "```\ny\n```")),
    ],
)
def test_repeated_markers_lose_no_content(output, expected):
    assert split_reasoning(output) == expected


@pytest.mark.parametrize(
    "output",
    [
        "",
        "  It is 4.\n\n",
        "If a < b and b > c, then [a, b] holds <|x|, y|>.",
        "analysis shows that it is 4",
        "Models use <think> tags.",
        "The tag `</think>` ends it, and `<|im_end|>` ends the turn.",
        "return text.split('</think>')[-1]",
        'return re.sub(r"<think>(.*?)</think>", "", text)',
        'return f"a <think>{x}</think> b"',
        'END = "<|endoftext|>"',
        "<s>old</s> new",
        "The answer is <|begin_of_box|>B<|end_of_box|>.",
    ],
)
def test_output_without_reasoning_is_unchanged(output):
    assert split_reasoning(output) == (None, output)
    assert not has_reasoning_marker(output)


@pytest.mark.parametrize("token", ["<|im_end|>", "<|eot_id|>", "</s>", "<｜end▁of▁sentence｜>", "<eos><pad><pad>"])
@pytest.mark.parametrize("text", ["Answer: D", 'return "abc"', "```\nx\n```"])
def test_leftover_special_tokens_are_removed(text, token):
    assert split_reasoning(text + token) == (None, text)


def test_text_after_the_end_of_the_turn_is_dropped():
    assert split_reasoning("4<|im_end|>\n<|im_start|>user\nAnd 2 + 3?") == (None, "4")


@pytest.mark.parametrize(
    ("prompt", "opening", "expected"),
    [
        ("assistant\n<think>\n", "", True),
        ("assistant\n<think>\n", "Okay,", True),
        ("assistant\n<think>\n", "</think>", False),
        ("assistant\n<think>\n\n</think>\n\n", "", False),
        ("assistant\n", "<think>\nOkay,", True),
        ("user\nStart with <think> please.\nassistant\n", "", False),
    ],
)
def test_opens_reasoning_checks_prompt_end_and_prefill(prompt, opening, expected):
    assert opens_reasoning(prompt, opening) is expected


def test_lone_closing_marker_requires_no_opening_marker():
    assert list(map(has_lone_closing_marker, ["a</think>b", "<think>a</think>b", "b"])) == [True, False, False]


def test_is_marker_token_excludes_other_special_tokens():
    assert all(map(is_marker_token, ["<think>", "</think>", "[THINK]", "<|channel|>", "<channel|>"]))
    assert not any(map(is_marker_token, ["<|im_end|>", "<|end|>", "<s>", "[INST]"]))


def test_tag_in_code_comment_is_ignored():
    program = "```python\n# no <think> needed\nx = 1\n```"
    assert split_reasoning(program) == (None, program)
