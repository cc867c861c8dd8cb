"""Live mode with a scripted model: reply validation, repair prompts and weight updates."""

import json

import pytest
import tiny_models
from scripted_lab import (
    MATERIAL,
    VALID_REPLIES,
    ScriptedModel,
    advance_to_stage,
    create_live_session,
    make_atlas_reply,
    make_conclusion_reply,
    make_design_reply,
    make_experiment,
    make_inconclusive_reply,
    make_revision,
)

from crucible.core import CrucibleError
from crucible.lab import comparisons, files, replay, replies
from crucible.lab.code_validation import find_code_violations
from crucible.lab.engine import EngineModel
from crucible.lab.evidence import evaluate_journey
from crucible.lab.journey import ATLAS, DIAGNOSTIC, EVIDENCE, HYPOTHESES, LIVE_LAB, TRANSFER, UPDATE
from crucible.lab.live import MAX_PASSAGES, LiveProvider, ModelRequest, split_passages
from crucible.lab.session import JourneySession, create_live_journey
from crucible.settings import Model


def test_journey_takes_three_calls_and_only_last_prompt_contains_output():
    session = advance_to_stage(create_live_session(*VALID_REPLIES), TRANSFER)
    journey, prompts = session.journey, [request.prompt for request in session.provider.model.requests]
    assert journey.atlas[2].quote == "Computers store real numbers as floats, and each operation rounds."
    assert journey.execution.output == '{"gap": 2.0, "integers_agree": true}\n'
    assert [json.dumps(journey.execution.output) in prompt for prompt in prompts] == [False, False, True]
    assert ["It never matters" in prompt for prompt in prompts] == [False, True, True]
    # 0.6 / 10, against 0.2, against 0.2 / 10.
    assert [(change.hypothesis, change.observation, change.weight) for change in journey.update.changes] == [
        (0, "gap", 0.2143),
        (1, "gap", 0.7143),
        (2, "gap", 0.0714),
    ]
    assert [call.prompt for call in journey.calls] == prompts and replay.find_replay_differences(journey) == []


UNKNOWN_PASSAGE_CLAIM = {"passage": 99, "label": "a", "note": "b"}
SELF_COMPARISON = [{"statement": "s", "test": "gap == gap"}]


@pytest.mark.parametrize(
    ("call_index", "invalid_reply", "message"),
    [
        (0, "Sure! Here it is", "Invalid JSON"),
        (0, "", "Invalid JSON"),
        (0, make_atlas_reply(claims=[UNKNOWN_PASSAGE_CLAIM] * 2), "no passage 99"),
        (0, make_atlas_reply(extra=1), "Extra inputs"),
        (1, make_design_reply(code="import os"), "it imports os"),
        (1, make_design_reply(expectations=["gap > 0"] * 3), "must expect different"),
        (1, make_design_reply(expectations=["gap > 0", "gap == 0"]), "each hypothesis needs"),
        (1, make_design_reply(expectations=["gap > 0", "gap == 0", "size > 1"]), "may name only"),
        (1, make_design_reply(invariants=SELF_COMPARISON), "with itself"),
        (2, make_conclusion_reply(make_revision(1, "supports")), "failed, so its effect"),
        (2, make_conclusion_reply(make_revision(1, "weakens", "integers_agree")), "decided by gap"),
        (2, make_conclusion_reply(make_revision(0, "weakens")), "no hypothesis 0"),
        (2, make_conclusion_reply(make_revision(2, "supports"), make_revision(2, "supports")), "twice"),
        (
            2,
            make_conclusion_reply(make_revision(2, "supports"), make_revision(3, "weakens")),
            "hypothesis 1 has no revision",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_reply_is_recorded_and_repaired(call_index, invalid_reply, message):
    scripted_replies = [*VALID_REPLIES]
    scripted_replies.insert(call_index, invalid_reply)
    journey = advance_to_stage(create_live_session(*scripted_replies), UPDATE).journey
    rejected, repaired = journey.calls[call_index : call_index + 2]
    assert message in rejected.fault and message in repaired.prompt and repaired.fault is None
    assert replay.find_replay_differences(journey) == []


def test_exhausted_repairs_keep_journey_and_retry_uses_new_sample_index(tmp_path):
    session = create_live_session(make_atlas_reply(), "a", "b", "c", make_design_reply(), path=tmp_path / "saved")
    with pytest.raises(CrucibleError, match="no valid hypotheses and experiment in 3 replies"):
        advance_to_stage(session, HYPOTHESES)
    saved = files.load_journey(tmp_path / "saved")
    assert (saved.stage, saved.prediction.confidence, len(saved.calls)) == (DIAGNOSTIC, 80, 4)
    session.advance_stage()
    assert [request.sample_index for request in session.provider.model.requests] == [0, 1, 2, 3, 4]


def test_reply_saved_before_crash_is_reused():
    calls = advance_to_stage(create_live_session(make_atlas_reply()), ATLAS).journey.calls
    crashed = JourneySession(create_live_session().journey.replace_fields(calls=calls), LiveProvider(ScriptedModel()))
    crashed.advance_stage()
    assert (crashed.journey.stage, len(crashed.journey.calls)) == (ATLAS, 1)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", "line 1: ZeroDivisionError"),
        ("print('gap is 2')", "one JSON document"),
        ("print('[' * 9000)", "one JSON document"),
        ("""print('{"gap": 2}')""", "breaks its schema"),
        ("""print('{"gap": true, "integers_agree": true}')""", "breaks its schema"),
        ("""print('{"gap": NaN, "integers_agree": true}')""", "not finite"),
        ("""print('{"gap": 2, "integers_agree": false}')""", "An invariant broke"),
        ("""print('{"gap": 2, "integers_agree": true}'); raise SystemExit(3)""", "The run failed"),
    ],
)
def test_invalid_execution_changes_no_weight(code, message):
    scripted_replies = [make_atlas_reply(), make_design_reply(code=code), make_conclusion_reply()]
    journey = advance_to_stage(create_live_session(*scripted_replies, make_inconclusive_reply()), TRANSFER).journey
    assert message in evaluate_journey(journey).error and message in journey.calls[-1].prompt
    assert (journey.update.changes, journey.update.distinction) == ([], None)


def test_evidence_that_fails_every_hypothesis_changes_no_weight():
    all_fail = make_design_reply(expectations=["gap == 0", "gap < 0", "gap > 1000"])
    reply = make_conclusion_reply(*(make_revision(number, "weakens") for number in (1, 2, 3)))
    update = advance_to_stage(create_live_session(make_atlas_reply(), all_fail, reply), UPDATE).journey.update
    assert (update.changes, update.distinction) == ([], None)


def test_only_invalid_execution_can_be_retried_at_most_twice():
    failing_reply = json.dumps(make_experiment(code="1 / 0"))
    session = advance_to_stage(
        create_live_session(make_atlas_reply(), make_design_reply(code="1 / 0"), failing_reply, failing_reply), EVIDENCE
    )
    for _ in range(2):
        session.retry_experiment()
        assert session.journey.stage == LIVE_LAB and replay.find_replay_differences(session.journey) == []
        advance_to_stage(session, EVIDENCE)
    valid_session = advance_to_stage(create_live_session(*VALID_REPLIES), EVIDENCE)
    for final_session in (session, valid_session):
        with pytest.raises(CrucibleError, match="Only a run that counted for nothing"):
            final_session.retry_experiment()


@pytest.mark.parametrize(
    ("code", "violation"),
    [
        ("import json, socket", "imports socket"),
        ("from . import x", "imports ."),
        ("from random import _os", "imports _os"),
        ("open('f')", "uses open"),
        ("__import__('os')", "uses __import__"),
        ("().__class__", "uses .__class__"),
        ("x = 1 # \u202e", "invisible character"),
        ("# a\rx = 1", "invisible character"),
        ("def f(:", "not valid Python"),
        ("x = 1\n" * 151, "longer than"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_code_validation_names_violation(code, violation):
    assert violation in find_code_violations(code)[0]


@pytest.mark.parametrize(
    ("operator", "expected"), [("<", "100"), ("<=", "110"), ("==", "010"), (">=", "011"), (">", "001")]
)
def test_comparison_treats_rounding_error_as_equality(operator, expected):
    results = (comparisons.evaluate_comparison(f"a {operator} 0.3", {"a": value}) for value in (0.29, 0.1 + 0.2, 0.31))
    assert "".join(str(int(result)) for result in results) == expected


@pytest.mark.parametrize("text", [MATERIAL, "a. " * 2600, "x" * 8000, "一。\u00a0二。\tthree-" * 300], ids=len)
def test_passages_are_limited_in_number_and_cover_source(text):
    passages = split_passages(text)
    assert len(passages) <= MAX_PASSAGES and all(passage in " ".join(text.split()) for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


@pytest.mark.parametrize("reply_type", [replies.Charted, replies.Designed, replies.Planned, replies.Concluded])
def test_reply_schema_is_valid_in_strict_mode(reply_type):
    schema = replies.build_schema(reply_type)
    for definition in (schema, *schema["$defs"].values()):
        assert definition["additionalProperties"] is False and definition["required"] == list(definition["properties"])


def test_engine_model_follows_schema_and_reports_context_overflow(tmp_path):
    model = EngineModel(tiny_models.build_model("llama", tmp_path), max_tokens=20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crucible.lab.engine.SYSTEM", "Reply.")
        allowed = [{"a": 1}, {"b": 2}]
        assert json.loads(model.generate_reply(ModelRequest("key", "Go.", {"enum": allowed}, 0))) in allowed
    with pytest.raises(CrucibleError, match="does not fit the context"):
        JourneySession(create_live_journey(MATERIAL, "Learn."), LiveProvider(model)).advance_stage()
    served = Model(name="m", size="unknown", engine={"kind": "server", "api": "chat", "url": "http://127.0.0.1:1/v1"})
    assert "this machine" in model.destination and "http://127.0.0.1:1/v1" in EngineModel(served).destination
