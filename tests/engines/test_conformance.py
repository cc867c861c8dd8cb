"""The behaviour that every engine must have, compared with transformers' forward pass in fp32."""

import json
from dataclasses import replace
from types import SimpleNamespace

import jsonschema
import pytest
import real_engines
import torch
from real_engines import CONTEXT_LENGTH
from scripted import TOY_PROBLEMS, get_listening_addresses, record_plan, replay_plan
from tiny_models import make_chat_job, make_generate_job, make_judge_job, make_trace, run_jobs

from crucible.core import CrucibleError, Template, Trace
from crucible.engines import checkpoint, open_engine
from crucible.lab.replies import Charted, Concluded, Designed, build_schema
from crucible.runtime.plan import Plan
from crucible.settings import Params

QUESTION = "Tell me about the sea."


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    model = real_engines.create_model(tmp_path_factory.mktemp("model"))
    network, renderer = checkpoint.load_model(model, torch.float32)
    return model, network.to(real_engines.GPU_DEVICE or "cpu"), renderer, tmp_path_factory.mktemp("servers")


@pytest.fixture(scope="module", params=real_engines.ENGINE_NAMES)
def subject(request, reference):
    model, network, renderer, directory = reference

    def compute_logprobs(tokens):
        return network(torch.tensor([tokens], device=network.device)).logits[0].log_softmax(1).cpu()

    with (
        real_engines.start_engine(request.param, model, directory) as engine_model,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("platformdirs.user_cache_path", lambda *_, **__: directory)
        engine = open_engine(engine_model)
        is_exact = request.param in ("cpu-kernels", "gpu-float32", "vllm", "vllm-server")
        yield SimpleNamespace(
            name=request.param,
            model=engine_model,
            engine=engine,
            renderer=renderer,
            compute_logprobs=compute_logprobs,
            tolerance=0.005 if is_exact else 0.1,
            run_jobs=lambda *jobs: run_jobs(engine, jobs),
        )
        engine.close()


@pytest.fixture
def token_subject(subject):
    if subject.model.is_chat_only:
        pytest.skip("A chat endpoint cannot continue a partial answer.")
    return subject


def make_yes_no_job(text):
    template = Template("{question} {solution} Is that right? Reply Yes or No.")
    return replace(make_judge_job(make_trace(text), yes="Yes", no="No"), template=template)


def extend_trace(subject, job):
    (reply,) = subject.run_jobs(job)
    return Trace((*job.trace.keys, job.request.key), (*job.trace.parts, reply))


def test_continued_step_is_conditioned_on_exactly_the_previous_tokens(token_subject):
    trace, tokens = Trace(), token_subject.renderer.render(make_generate_job(QUESTION)).tokens
    for _ in range(3):
        trace = extend_trace(
            token_subject, make_generate_job(QUESTION, trace, temperature=0.0, stop="n", max_tokens=60)
        )
        step = trace.parts[-1]
        assert step.finish_reason == "stop" and sum(segment.tokens for segment in step.prompt) == len(tokens)
        expected = token_subject.compute_logprobs([*tokens, *step.token_ids])[len(tokens) - 1 : -1]
        sampled_logprobs = expected[range(len(expected)), list(step.token_ids)]
        assert (expected.max(1).values - sampled_logprobs).max() <= 3 * token_subject.tolerance
        reported = sampled_logprobs[:-1] if token_subject.name == "llama.cpp" else sampled_logprobs
        assert step.mean_logprob == (
            pytest.approx(reported.mean().item(), abs=token_subject.tolerance) if len(reported) else None
        )
        tokens = [*tokens, *step.token_ids]
    assert token_subject.renderer.decode(tokens).endswith(trace.text)


@pytest.mark.parametrize("separator", ["e", " "])
def test_a_step_ends_with_the_first_separator_after_a_word(token_subject, separator):
    # After this opening the reply starts with a space, which must not make an empty step.
    jobs = [make_generate_job(QUESTION, index=index, stop=separator, max_tokens=30) for index in range(6)]
    replies = token_subject.run_jobs(
        *(replace(job, template=Template("{question}", opening="The sea")) for job in jobs)
    )
    steps = [reply for reply in replies if reply.finish_reason == "stop"]
    assert len(steps) >= 4 and any(step.text.startswith(" ") for step in steps)
    for step in steps:
        assert step.text == token_subject.renderer.decode(step.token_ids) and step.output.tokens == len(step.token_ids)
        assert separator in step.text.lstrip()
        assert separator not in token_subject.renderer.decode(step.token_ids[:-1]).lstrip()


def test_max_tokens_is_reported_and_counted_exactly(subject):
    jobs = [make_generate_job(QUESTION, temperature=0.0, max_tokens=max_tokens) for max_tokens in (1, 7)]
    short, long = subject.run_jobs(*jobs)
    assert [(reply.finish_reason, reply.output.tokens, reply.token_ids) for reply in (short, long)] == [
        ("cap", 1, None),
        ("cap", 7, None),
    ]
    assert short.text and long.text.startswith(short.text) and long.mean_logprob < 0
    assert sum(segment.tokens for segment in long.prompt) == len(subject.renderer.render(jobs[0]).tokens)


def test_end_token_is_distinguished_from_a_separator_and_is_charged(subject):
    stop = None if subject.model.is_chat_only else "\N{SNOWMAN}"
    replies = subject.run_jobs(
        *(make_generate_job("Say hi.", index=index, temperature=0.3, stop=stop, max_tokens=100) for index in range(8))
    )
    ended = [reply for reply in replies if reply.finish_reason == "end"]
    assert ended and {reply.finish_reason for reply in replies} <= {"end", "cap"}
    for reply in ended:
        assert reply.token_ids is None and subject.renderer.tokenizer.eos_token not in reply.text
    # Each word takes at least one token, and the end token is counted too.
    assert all(len(reply.text.split()) < reply.output.tokens <= 100 for reply in ended)


def test_samples_differ_by_index_and_run_seed_and_are_reproducible(subject):
    jobs = [
        make_generate_job(QUESTION, run_seed=seed, index=index, temperature=1.5, max_tokens=12)
        for seed in (0, 1)
        for index in range(4)
    ]
    assert len({reply.text for reply in subject.run_jobs(*jobs)}) == len(jobs)
    job = make_generate_job(QUESTION, temperature=1.5, max_tokens=2)
    assert subject.run_jobs(job)[0].text == subject.run_jobs(job)[0].text == subject.run_jobs(job)[0].text


def test_only_top_p_truncates_the_distribution(token_subject):
    expected = token_subject.compute_logprobs(token_subject.renderer.render(make_generate_job(QUESTION)).tokens)[-1]
    top_texts = [token_subject.renderer.decode([token]) for token in expected.topk(50).indices.tolist()]
    hot_jobs = [make_generate_job(QUESTION, index=index, temperature=2.0, max_tokens=1) for index in range(16)]
    assert sum(reply.text not in top_texts for reply in token_subject.run_jobs(*hot_jobs)) >= 8
    nucleus_jobs = [replace(job, request=replace(job.request, top_p=1e-6)) for job in hot_jobs]
    assert {reply.text for reply in token_subject.run_jobs(*nucleus_jobs)} <= set(top_texts[:2])


def test_generation_stops_at_the_context_length(subject):
    def count_prompt_tokens(word_count):
        return len(subject.renderer.render(make_generate_job(QUESTION + " sea" * word_count)).tokens)

    word_count = next(
        word_count for word_count in range(CONTEXT_LENGTH) if count_prompt_tokens(word_count) > CONTEXT_LENGTH - 8
    )
    (reply,) = subject.run_jobs(make_generate_job(QUESTION + " sea" * word_count, temperature=0.0, max_tokens=100))
    assert (reply.finish_reason, reply.output.tokens) == ("cap", CONTEXT_LENGTH - count_prompt_tokens(word_count))


def test_prompt_beyond_the_context_raises_for_a_policy_and_overflows_for_a_judge(subject):
    with pytest.raises(CrucibleError, match="context"):
        subject.run_jobs(make_generate_job("sea " * CONTEXT_LENGTH))
    too_long, short = subject.run_jobs(make_yes_no_job("sea " * CONTEXT_LENGTH), make_yes_no_job("42"))
    assert (too_long.score, too_long.prompt) == (None, ()) and 0 < short.score < 1


def test_judge_score_matches_the_reference_odds(subject):
    jobs = list(map(make_yes_no_job, ["42.", "It is a fish, and no number at all.", "No idea."]))
    for job, reply in zip(jobs, subject.run_jobs(*jobs), strict=True):
        tokens = subject.renderer.render(job).tokens
        yes, no = subject.compute_logprobs(tokens)[-1, subject.renderer.encode_judge_labels(job.request)]
        assert torch.tensor(reply.score).logit().item() == pytest.approx((yes - no).item(), abs=3 * subject.tolerance)
        assert sum(segment.tokens for segment in reply.prompt) == len(tokens)


def select_finished_replies(subject, replies):
    """llama.cpp's JSON grammar lets a small model emit whitespace up to max_tokens, and its samples vary by batch."""
    ended = [reply for reply in replies if reply.finish_reason == "end"]
    assert ended if subject.name.startswith("llama.cpp") else ended == replies
    return ended


def test_turn_with_options_returns_one_of_them(subject):
    options = ("Yes", "Almost there", "Almost never", "7")
    # A schema allows any whitespace between values, which a high temperature generates without end.
    temperature = 0.7 if subject.model.is_chat_only else 5.0
    replies = subject.run_jobs(
        *(make_chat_job(QUESTION, options=options, temperature=temperature, index=index) for index in range(8))
    )
    assert all(reply.text in options for reply in select_finished_replies(subject, replies))
    assert subject.model.is_chat_only or len({reply.text for reply in replies}) > 1


def test_turn_with_a_schema_is_valid_or_reported_as_truncated(subject):
    properties = {
        "zone": {"enum": ["abyss", "shelf"]},
        "word": {"type": "string", "maxLength": 12},
        "depths": {"type": "array", "items": {"enum": [1, 20, 300]}, "minItems": 2, "maxItems": 3},
    }
    schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    jobs = [
        make_chat_job(QUESTION, schema=json.dumps(schema), temperature=0.8, max_tokens=120, index=index)
        for index in range(4)
    ]
    *replies, truncated, unconstrained = subject.run_jobs(
        *jobs, make_chat_job(QUESTION, schema=json.dumps(schema), max_tokens=3), make_chat_job(QUESTION, max_tokens=5)
    )
    for reply in select_finished_replies(subject, replies):
        jsonschema.validate(json.loads(reply.text), schema)
    assert len({reply.text for reply in replies}) > 1
    assert (truncated.finish_reason, truncated.output.tokens) == ("cap", 3) and not unconstrained.text.startswith("{")


def test_lab_schemas_are_accepted(subject):
    schemas = [
        build_schema(reply_type, passage=[1, 2], observation=["gap"]) for reply_type in (Charted, Designed, Concluded)
    ]
    replies = subject.run_jobs(
        *(make_chat_job(QUESTION, schema=json.dumps(schema), temperature=0.0, max_tokens=30) for schema in schemas)
    )
    for schema, reply in zip(schemas, replies, strict=True):
        assert "".join(reply.text.split()).startswith(f'{{"{schema["required"][0]}":[')


def test_options_are_chosen_by_the_models_logprobs(token_subject):
    job = make_chat_job("Is the sea wet?", options=("Yes", "No"), temperature=0.0)
    (reply,), first_tokens = (
        token_subject.run_jobs(job),
        [token_subject.renderer.encode(word)[0] for word in ("Yes", "No")],
    )
    logprobs = token_subject.compute_logprobs(token_subject.renderer.render(job).tokens)[-1, first_tokens].log_softmax(
        0
    )
    assert reply.text == ("Yes", "No")[logprobs.argmax()] and reply.output.tokens == 2
    assert 2 * reply.mean_logprob == pytest.approx(logprobs.max().item(), abs=3 * token_subject.tolerance)


def test_a_later_turn_begins_with_the_segments_of_the_earlier_one(token_subject):
    (first,) = token_subject.run_jobs(make_chat_job("Say hello.", temperature=0.0, max_tokens=60))
    (second,) = token_subject.run_jobs(
        make_chat_job("Say hello.", first.text, QUESTION, temperature=0.0, text_tokens=3)
    )
    assert first.finish_reason == "end" and second.prompt[: len(first.prompt) + 1] == (*first.prompt, first.output)
    assert (second.finish_reason, second.output.tokens) == ("cap", 3)


def test_chat_that_fills_the_context_finishes_as_full(subject):
    def count_prompt_tokens(word_count):
        return len(subject.renderer.render(make_chat_job(QUESTION + " sea" * word_count)).tokens)

    word_count = next(
        word_count for word_count in range(CONTEXT_LENGTH) if count_prompt_tokens(word_count) > CONTEXT_LENGTH - 8
    )
    overflowing, fitting = subject.run_jobs(
        make_chat_job("sea " * CONTEXT_LENGTH),
        make_chat_job(QUESTION + " sea" * word_count, temperature=0.0, max_tokens=100),
    )
    assert (overflowing.finish_reason, overflowing.prompt, overflowing.output.tokens) == ("full", (), 0)
    assert (fitting.finish_reason, fitting.output.tokens) == ("full", CONTEXT_LENGTH - count_prompt_tokens(word_count))


def test_a_study_is_recorded_and_replays(subject, tmp_path):
    def record_arms(*arms):
        study = {
            "problems": {"benchmark": "toy", "count": 2},
            "seeds": [0],
            "policy": {"model": "m", "user": "{question}", "temperature": 0.7, "max_tokens": 12, "separator": "e"},
            "verifiers": {"self": {"model": "m", "user": "{question} {solution} Right? Reply Yes or No."}},
            "arms": [{"strategy": strategy, "verifier": "self", "n": 2} for strategy in arms],
        }
        plan = Plan("toy", Params.model_validate({"models": {"m": subject.model}, "studies": {"toy": study}}), tmp_path)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(subject.engine, "close", lambda: None)
            record_plan(plan, lambda model: subject.engine, TOY_PROBLEMS)
        return replay_plan(plan)

    assert [compute.verifier.calls for *_, compute, _ in record_arms("weighted")] == [2, 2]
    if subject.model.is_chat_only:
        with pytest.raises(CrucibleError, match=r"^beam\(self\)@2 cannot run on .* cannot continue"):
            record_arms("weighted", "beam")
    else:
        assert len(record_arms("weighted", "beam")) == 4


def test_started_processes_listen_only_on_loopback(subject):
    assert get_listening_addresses() <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
