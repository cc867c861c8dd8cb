"""Messages, transcripts and finish reasons, which `curve` and `grade` parse identically."""

import json
from pathlib import Path

import pandas as pd
import pytest

from crucible import api
from crucible.importers.messages import TRUNCATING_REASONS

QUESTION = {"role": "user", "content": "Is it \\boxed{3}?"}
CORRECT, WRONG = ({"role": "assistant", "content": f"It is \\boxed{{{answer}}}."} for answer in (5, 4))
TRANSCRIPT = [QUESTION, WRONG, QUESTION, CORRECT]


def write_rows(rows):
    Path("rows.jsonl").write_text("\n".join(json.dumps({"gold": "5"} | row) for row in rows))
    return "rows.jsonl"


@pytest.mark.parametrize(
    ("responses", "pool_size", "accuracy"),
    [
        ([TRANSCRIPT], 1, 1),
        ([json.dumps(TRANSCRIPT)], 1, 1),
        ([TRANSCRIPT, [CORRECT], [QUESTION], [QUESTION, WRONG]], 4, 0.5),
        ([[TRANSCRIPT, [QUESTION, WRONG]]], 2, 0.5),
        ([[CORRECT, WRONG]], 2, 0.5),
        ([[CORRECT], [WRONG, WRONG, WRONG]], 4, 0.25),
    ],
)
def test_transcript_is_one_sample_and_assistant_messages_are_a_pool(responses, pool_size, accuracy):
    points = api.curve(pd.DataFrame({"problem": "p", "gold": "5", "response": responses})).points
    assert points["n"].max() == pool_size
    assert points.set_index(["strategy", "n"]).loc[("majority", 1), "accuracy"] == pytest.approx(accuracy)


def test_grade_reads_messages_and_transcripts(crucible):
    result = crucible("grade", write_rows({"response": response} for response in (CORRECT, TRANSCRIPT, [QUESTION])))
    assert [json.loads(line)["status"] for line in result.out.splitlines()] == ["right", "right", "no_answer"]


def test_grade_reads_every_truncating_reason(crucible):
    rows = ({"response": "So far we have 5", "finish_reason": reason} for reason in ("stop", *TRUNCATING_REASONS))
    statuses = [json.loads(line)["status"] for line in crucible("grade", write_rows(rows)).out.splitlines()]
    assert statuses == ["right"] + ["no_answer"] * len(TRUNCATING_REASONS)
