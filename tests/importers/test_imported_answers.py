"""Answer extraction and vote grouping for imported samples."""

import json

import pandas as pd
import pytest

from crucible import api

OPTIONS = ["Mercury", "Venus", "Earth", "Mars"]


def compute_accuracy(columns, /, n=1, **options):
    curve = api.curve(pd.DataFrame({"problem": "p", **columns}), **options)
    return curve.points.set_index(["strategy", "n"]).loc[("majority", n), "accuracy"]


@pytest.mark.parametrize(
    "reasoning_only",
    [
        "<think>It is \\boxed{3}",
        "<think>It is \\boxed{3}</think>",
        {"content": None, "reasoning_content": "\\boxed{3}"},
    ],
)
@pytest.mark.parametrize("labels", [{"gold": "5"}, {"correct": [False, False, True]}])
def test_sample_with_only_reasoning_does_not_vote(reasoning_only, labels):
    assert compute_accuracy({"response": [reasoning_only, reasoning_only, "The answer is 5."], **labels}, n=3) == 1


def test_unparsed_text_votes_without_its_reasoning():
    responses = ["<think>Hmm.</think>Paris", "<think>Well.</think>Paris", "Lyon"]
    assert compute_accuracy({"response": responses, "correct": [True, True, False]}, n=3) == 1


def test_truncated_sample_is_inside_the_reasoning_that_its_prompt_opened():
    responses = ["Maybe \\boxed{3}, but", "Or \\boxed{3}, but", "Maybe 3.</think>\\boxed{5}"]
    assert compute_accuracy({"response": responses, "gold": 5, "truncated": [True, True, False]}, n=3) == 1
    assert compute_accuracy({"response": responses, "gold": 5, "question": "Solve it.<think>\n"}, n=3) == 1
    assert compute_accuracy({"response": responses, "gold": 5}, n=3) == 0


@pytest.mark.parametrize("renames", [{}, {"truncated": "finish_reason"}])
def test_finish_reason_length_is_truncation(renames):
    columns = {"response": "2 + 3 = 5", "gold": 5, "finish_reason": ["length", "stop"]}
    assert compute_accuracy(columns, columns=renames) == 0.5


def test_mostly_truncated_run_is_reported():
    responses = [f"<think>Step {index}" for index in range(15)] + ["\\boxed{5}"]
    assert compute_accuracy({"response": responses, "gold": 5}) == pytest.approx(1 / 16)


@pytest.mark.parametrize("choices", [OPTIONS, json.dumps(OPTIONS), dict(zip("ABCD", OPTIONS, strict=True))])
def test_option_text_votes_with_its_letter(choices):
    responses = ["The answer is Venus.", "Answer: (B)", "Answer: C"]
    assert compute_accuracy({"response": responses, "gold": "B", "choices": [choices] * 3}, n=3) == 1


def test_gold_may_be_an_option_index():
    columns = {"problem": ["p", "q"], "gold": [0, 3], "choices": [OPTIONS] * 2}
    assert compute_accuracy(columns | {"response": ["Answer: A", "Answer: C"]}) == 0.5
    assert compute_accuracy(columns | {"answer": [0, 2]}) == 0.5
    with pytest.raises(api.CrucibleError, match="Write each gold as its option's letter"):
        compute_accuracy(columns | {"response": "Answer: A", "gold": [1, 2]})


def test_explicit_type_overrides_the_shape_of_the_gold():
    columns = {"answer": "yx", "gold": ["xy"]}
    assert compute_accuracy(columns) == 1
    assert compute_accuracy(columns | {"answer_type": "Text"}) == 0
    assert compute_accuracy(columns | {"answer_type": "math"}, answer_type="text") == 0


def test_unrelated_columns_with_canonical_names_are_ignored_with_a_warning():
    samples = pd.DataFrame(
        [{"problem": 1, "answer": 2, "gold": 2, "answer_type": "integer", "choices": [{"index": 0}]}]
    )
    curve = api.curve(samples)
    assert (curve.points["accuracy"] == 1).all()
    assert "answer_type 'integer'" in curve.remarks[0] and "choices is not a list" in curve.remarks[1]


def test_answer_pattern_replaces_extraction(crucible):
    pd.DataFrame({"problem": [1], "response": "RESULT=5; the answer is 7.", "gold": 5}).to_csv("s.csv")
    for options, expected in (([], 0), (["--answer-pattern", r"RESULT=(\d+)", "--answer-type", "math"], 1)):
        assert json.loads(crucible("curve", "s.csv", "--json", *options).out)[0]["accuracy"] == expected
    assert "not a valid regular expression" in crucible("plan", "s.csv", "--answer-pattern", "(").err
    assert "math, choice or text" in crucible("curve", "s.csv", "--answer-type", "essay").err


@pytest.mark.parametrize(
    ("gold", "answers", "expected"),
    [
        ("2 kg", ["2 g", "2 g", "2 kg"], 0),
        ("2 kg", ["2 kg", "2", "3"], 1),
        ("0.4", ["40\\%", "0.4", "0.7"], 1),
        ("40", ["40\\%", "40", "7"], 1),
    ],
)
def test_votes_are_grouped_by_unit(gold, answers, expected):
    assert compute_accuracy({"answer": answers, "gold": gold}, n=3) == pytest.approx(expected)


def test_vote_groups_depend_only_on_their_own_pool():
    columns = {
        "problem": [*"pppqqq"],
        "answer": ["40\\%", "0.4", "7", "40\\%", "40", "7"],
        "gold": ["0.4"] * 3 + ["40"] * 3,
    }
    assert compute_accuracy(columns, n=3) == pytest.approx(1)
