import pytest
from scripted import ScriptedEngines, build_toy_plan, record_plan

from crucible.cassettes.cassette import Cassette
from crucible.core import Generation, Segment

TRUNCATED_TEXT = r"Maybe \boxed{3}, but wait"


@pytest.mark.parametrize(
    ("complete_text", "expected"), [("Hm.</think>It is 4.", ("", TRUNCATED_TEXT)), ("4", (TRUNCATED_TEXT, None))]
)
def test_lone_closing_tag_marks_truncated_samples_as_reasoning(tmp_path, complete_text, expected):
    def build_reply(job):
        text, finish_reason = (TRUNCATED_TEXT, "cap") if job.request.index else (complete_text, "end")
        return Generation(text, finish_reason, -0.5, (Segment("question", 5),), Segment(text, 10))

    plan = build_toy_plan(tmp_path, studies__toy__arms=[{"strategy": "majority", "n": 2}])
    record_plan(plan, ScriptedEngines(reply=build_reply))
    replies = [
        record.reply for record in Cassette(plan.directory).records.values() if isinstance(record.reply, Generation)
    ]
    assert {(reply.text, reply.reasoning) for reply in replies if reply.finish_reason == "cap"} == {expected}
    assert {reply.text for reply in replies if reply.finish_reason == "end"} == {complete_text}
