"""The `server` engine against a mock server: faults, limits, rejected requests and the API key."""

import gzip
import json
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from mock_model_server import MockModelServer
from scripted import TOY_PROBLEMS, build_toy_plan, build_toy_settings, record_plan, replay_plan

from crucible.cassettes.cassette import Cassette
from crucible.core import Choice, CrucibleError
from crucible.engines import checkpoint, open_engine
from crucible.engines.server import client
from crucible.recording.writer import DraftCassette

API_KEY = "sk-secret-12345"
JUDGE = {"model": "small", "user": "{question} {solution}?", "yes": "Y", "no": "N"}
SAMPLING_ARMS = [{"strategy": "majority", "n": 3}, {"strategy": "weighted", "verifier": "judge", "n": 2}]
BEAM_ARM = {"strategy": "beam", "verifier": "judge", "n": 2}
EACH_API = pytest.mark.parametrize("api", ["vllm", "chat"])


@pytest.fixture
def server(get_tiny_model, monkeypatch):
    monkeypatch.setattr(client, "compute_backoff_seconds", lambda attempt_index: 0.02)
    model = get_tiny_model("llama")
    server = MockModelServer(
        model.name, checkpoint.load_prompt_renderer(model, checkpoint.load_config(model)).tokenizer
    )
    server.model = model.model_dump(exclude={"engine"})
    yield server
    server.stopped.set()
    server.stop()


def build_overrides(server, api="vllm", arms=None, **engine):
    return {
        "models": {"small": server.model},
        "studies__toy__problems": {"benchmark": "toy", "count": 2},
        "studies__toy__engine": {"kind": "server", "api": api, "url": server.url, "concurrency": 4} | engine,
        "studies__toy__verifiers": {"judge": JUDGE},
        "studies__toy__arms": arms or [*SAMPLING_ARMS, *[BEAM_ARM] * (api != "chat")],
    }


def record_study(server, directory, *arguments, strategies=None, **engine):
    plan = build_toy_plan(directory, strategies, **build_overrides(server, *arguments, **engine))
    record_plan(plan, open_engine)
    return plan


def read_stored_calls(plan):
    chunks = (gzip.decompress(path.read_bytes()) for path in plan.directory.glob("calls-*"))
    return sorted(line for chunk in chunks for line in chunk.splitlines() if b'"key"' in line)


def omit_field(name):
    return lambda handler, response: handler.send_json(
        {field: value for field, value in response.items() if field != name}
    )


def send_truncated_output(handler, response):
    """The usage reports more tokens than the response contains."""
    (choice,) = response["choices"]
    truncated = {"token_ids": choice["token_ids"][:2]} if "token_ids" in choice else {"message": {"content": ""}}
    handler.send_json(response | {"choices": [choice | truncated]})


def restart_server(handler, response):
    server = handler.server.mock
    server.stop()
    threading.Timer(0.1, server.start).start()


FAULTS = {
    "429": lambda handler, response: handler.send_json({"error": "slow down"}, 429),
    "500": lambda handler, response: handler.send_json(b"<h1>Oops</h1>", 500),
    "dropped": lambda handler, response: None,
    "hang": lambda handler, response: handler.server.mock.stopped.wait(30),
    "empty": lambda handler, response: handler.send_json(b""),
    "truncated body": lambda handler, response: handler.send_json(json.dumps(response).encode()[:40], missing=50),
    "no choice": lambda handler, response: handler.send_json(response | {"choices": []}),
    "no usage": omit_field("usage"),
    "aborted": lambda handler, response: handler.send_json(
        response | {"choices": [response["choices"][0] | {"finish_reason": "abort"}]}
    ),
    "truncated output": send_truncated_output,
    "restart": restart_server,
}


@EACH_API
@pytest.mark.parametrize("fault", FAULTS)
def test_transient_fault_does_not_change_the_cassette(server, tmp_path, api, fault):
    clean, clean_call_count = record_study(server, tmp_path / "clean", api), len(server.calls)
    server.faults = {clean_call_count + 3: FAULTS[fault]}
    faulty = record_study(server, tmp_path / "faulty", api, timeout=1 if fault == "hang" else 60, attempts=100)
    assert len(server.calls) > 2 * clean_call_count
    assert replay_plan(faulty) == replay_plan(clean) and read_stored_calls(faulty) == read_stored_calls(clean)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("429", "HTTP 429"),
        ("500", "HTTP 500"),
        ("dropped", "lost connection"),
        ("hang", "no response within timeout"),
        ("empty", "empty"),
    ],
)
def test_persistent_fault_raises_and_resuming_repeats_no_call(server, tmp_path, fault, message):
    clean, clean_call_count = record_study(server, tmp_path / "clean"), len(server.calls)
    server.faults = dict.fromkeys(range(clean_call_count + 11, 1000), FAULTS[fault])
    with pytest.raises(CrucibleError, match=f"failed 2 times, last with .*{message}.*saved"):
        record_study(server, tmp_path, attempts=2, timeout=1 if fault == "hang" else 60)
    assert sum(not record.is_grading for record in DraftCassette(tmp_path / "toy").unsealed_records) == 10
    server.faults, server.calls = {}, []
    assert (
        read_stored_calls(record_study(server, tmp_path)) == read_stored_calls(clean)
        and len(server.calls) == clean_call_count - 10
    )


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_delays_the_next_request(server, tmp_path, as_date):
    def send_rate_limit(handler, response):
        handler.send_json({}, 429, Retry_After=formatdate(time.time() + 2, usegmt=True) if as_date else 1)

    server.faults = {2: send_rate_limit}
    record_study(server, tmp_path, concurrency=1)
    assert server.call_times[2] - server.call_times[1] >= 0.99


def test_a_very_long_retry_after_stops_the_recording(server, tmp_path):
    server.faults = {2: lambda handler, response: handler.send_json({}, 429, Retry_After=86400)}
    with pytest.raises(CrucibleError, match="Retry-After of 86400 seconds"):
        record_study(server, tmp_path)


def test_concurrency_is_used_and_bounded(server, tmp_path):
    barrier = threading.Barrier(3, timeout=30)
    server.faults = dict.fromkeys([1, 2, 3], lambda handler, response: (barrier.wait(), handler.send_json(response)))
    record_study(server, tmp_path, concurrency=3)
    assert server.max_active_count <= 3 and not barrier.broken


def test_each_sample_has_its_own_seed_and_every_sampling_option(server, tmp_path):
    record_study(server, tmp_path, "vllm", SAMPLING_ARMS[:1])
    assert len({call["seed"] for call in server.calls}) == len(server.calls) == 12
    expected_options = {
        "n": 1,
        "top_p": 1,
        "top_k": 0,
        "min_p": 0,
        "repetition_penalty": 1,
        "temperature": 0.7,
        "max_tokens": 50,
    }
    assert all(call.items() >= expected_options.items() for call in server.calls)


@EACH_API
def test_api_key_is_sent_only_if_configured_and_is_never_stored(server, tmp_path, monkeypatch, caplog, api):
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY + "\n")
    record_study(server, tmp_path / "keyless", api)
    assert server.authorizations == {None}

    def echo_authorization(status):
        return lambda handler, response: handler.send_json({"error": f"Bad {handler.headers['Authorization']}"}, status)

    server.authorizations, server.calls, server.faults = (
        set(),
        [],
        {3: echo_authorization(500), 9: echo_authorization(401)},
    )
    with pytest.raises(CrucibleError, match=r"401.*Bad Bearer \[key\]") as error:
        record_study(server, tmp_path, api, key_variable="OPENAI_API_KEY")
    spool = (tmp_path / "toy/spool.jsonl").read_bytes()
    plan = record_study(server, tmp_path, api, key_variable="OPENAI_API_KEY")
    assert server.authorizations == {f"Bearer {API_KEY}"} and "Bad Bearer" in caplog.text
    stored_texts = [
        spool,
        (plan.directory / "manifest.json").read_bytes(),
        *read_stored_calls(plan),
        f"{error.value}{caplog.text}".encode(),
    ]
    assert not any(API_KEY.encode() in text for text in stored_texts)
    assert not any(server.url.encode() in text for text in stored_texts[:-1])


def test_a_redirect_is_not_followed(server, tmp_path):
    server.faults = {1: lambda handler, response: handler.send_json({}, 307, Location=f"{server.url}/completions")}
    with pytest.raises(CrucibleError, match="HTTP 307"):
        record_study(server, tmp_path)


def test_chat_endpoint_rejects_step_searches_before_any_request(server, tmp_path):
    async def custom_strategy(tools, n):
        steps = await tools.step([trace.get_prefix(0) for trace in await tools.sample(n)])
        return Choice(tuple(steps), tuple(steps))

    arms = [*SAMPLING_ARMS, BEAM_ARM, {"strategy": "mine", "n": 2}]
    with pytest.raises(CrucibleError, match=r"^beam\(judge\)@2, mine@2 cannot run on .*cannot continue"):
        record_study(server, tmp_path, "chat", arms, strategies={"mine": custom_strategy})
    assert not server.authorizations


@pytest.mark.parametrize(
    ("edit_response", "message"),
    [
        (lambda response: response | {"usage": None}, r"^majority@3, weighted\(judge\)@2 cannot .*count tokens"),
        (
            lambda response: response | {"choices": [response["choices"][0] | {"logprobs": None}]},
            r"^weighted\(judge\)@2 cannot .*log-prob",
        ),
    ],
)
def test_one_token_probe_finds_unsupported_capabilities(server, tmp_path, edit_response, message):
    server.edit_response = edit_response
    with pytest.raises(CrucibleError, match=message):
        record_study(server, tmp_path, "chat")
    assert [call["max_tokens"] for call in server.calls] == [1]


def test_endpoint_without_logprobs_supports_majority_voting(server, tmp_path):
    server.faults = {1: lambda handler, response: handler.send_json({"error": "logprobs is not supported"}, 400)}
    server.edit_response = lambda response: response | {"choices": [response["choices"][0] | {"logprobs": None}]}
    plan = record_study(server, tmp_path, "chat", SAMPLING_ARMS[:1])
    assert [choice.evidence[0].parts[0].mean_logprob for *_, choice, _, _ in replay_plan(plan)] == [None] * 4
    assert not any("logprobs" in call for call in server.calls[1:])


@pytest.mark.parametrize(("last_logprob", "score"), [(-12, 0.999994), (-3, None)])
def test_unlisted_label_is_bounded_only_if_the_bound_is_tight(server, tmp_path, last_logprob, score):
    top_logprobs = [{"token": "Y", "logprob": 0}, {"token": "Maybe", "logprob": last_logprob}]
    logprobs = {"logprobs": {"content": [{"logprob": 0, "top_logprobs": top_logprobs}]}}
    server.edit_response = lambda response: response | {"choices": [response["choices"][0] | logprobs]}
    if score is None:
        with pytest.raises(CrucibleError, match="do not determine the odds"):
            record_study(server, tmp_path, "chat")
    else:
        records = Cassette(record_study(server, tmp_path, "chat").directory).records.values()
        assert {record.reply.score for record in records if record.request.kind == "judge"} == {score}


def test_mismatched_server_raises_with_the_cause(server, tmp_path, monkeypatch):
    def assert_recording_fails(message, *arguments, **engine):
        with pytest.raises(CrucibleError, match=message):
            record_study(server, tmp_path, *arguments, **engine)

    assert_recording_fails("and not 'other'", served_as="other")
    assert_recording_fails("NO_SUCH_KEY must hold", key_variable="NO_SUCH_KEY")
    with monkeypatch.context() as patch:
        patch.setattr(server, "encode", lambda text: [1, 2])
        assert_recording_fails("does not have the tokeniser")
    server.context_length = 60
    assert_recording_fails("its engine has 60.*max-model-len")
    assert not server.calls
    server.stop()
    assert_recording_fails("Could not reach")


def test_chat_endpoint_that_changes_its_model_raises(server, tmp_path):
    server.faults = {5: lambda handler, response: handler.send_json(response | {"model": "newer"})}
    with pytest.raises(CrucibleError, match="another model"):
        record_study(server, tmp_path, "chat")


def test_a_closed_model_has_a_curve_in_tokens_and_no_flops(server, crucible, monkeypatch):
    monkeypatch.setattr("crucible.datasets.load_problems", lambda *_: TOY_PROBLEMS[:2])
    server.name, server.model = "closed-1", {"name": "closed-1", "revision": "2026-05", "size": "unknown"}
    Path("params.yaml").write_text(json.dumps(build_toy_settings(**build_overrides(server, "chat"))))
    assert json.loads(crucible("record", "toy", "--json").out)["whole"] == 8
    rows = json.loads(crucible("curve", "toy", "--json", "--out", "curves").out)
    assert {row["flops"] for row in rows} == {None} and all(row["policy_tokens"] > 0 for row in rows)
    assert "unknown size" in crucible("curve", "toy", "--axis", "flops").err


def override_choice(**fields):
    return lambda response: response | {"choices": [response["choices"][0] | fields]}


def test_short_key_is_not_redacted_from_content_parts(server, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "1234")
    server.edit_response = override_choice(
        message={"content": [{"type": "thinking"}, {"type": "text", "text": "It is 12345."}]}
    )
    plan = record_study(server, tmp_path, "chat", key_variable="KEY")
    assert {trace.text for _, _, _, choice, *_ in replay_plan(plan) for trace in choice.evidence} == {"It is 12345."}


def test_two_served_models_are_not_mixed(server, tmp_path):
    record_study(server, tmp_path, "chat", SAMPLING_ARMS[:1])
    server.name = "another"
    with pytest.raises(CrucibleError, match="under another name"):
        record_study(server, tmp_path, "chat", served_as="another")


def test_loopback_is_never_sent_to_a_proxy(server, tmp_path, monkeypatch):
    proxy = MockModelServer("proxy", server.tokenizer)
    for name, value in {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}.items():
        monkeypatch.setenv(name, value)
    record_study(server, tmp_path, "chat")
    proxy.stop()
    assert server.calls and not proxy.authorizations


def test_verifier_failure_loses_no_policy_reply(server, tmp_path):
    judge = MockModelServer(server.name, server.tokenizer)
    judge.faults = dict.fromkeys(range(2, 99), lambda handler, response: handler.send_json({}, 400))
    overrides = build_overrides(server, "chat") | {"studies__toy__problems": {"benchmark": "toy", "count": 12}}
    overrides["models"]["large"] = server.model | {"engine": {"kind": "server", "api": "chat", "url": judge.url}}
    plan = build_toy_plan(tmp_path, **overrides | {"studies__toy__verifiers": {"judge": JUDGE | {"model": "large"}}})
    with pytest.raises(CrucibleError, match="HTTP 400"):
        record_plan(plan, open_engine)
    judge.stop()
    assert (
        sum(record.request.kind == "generate" for record in DraftCassette(plan.directory).records.values())
        == len(server.calls) - 1
    )
