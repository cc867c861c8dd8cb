"""What a chat endpoint may return: reasoning, refusals, context errors, usage and invalid Unicode."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from mock_model_server import MockModelServer
from scripted import TOY_PROBLEMS, build_toy_plan, build_toy_settings, record_plan
from tiny_models import make_chat_job, make_generate_job, make_judge_job, make_trace, run_jobs

from crucible.core import CrucibleError
from crucible.engines import open_engine
from crucible.settings import Model
from crucible.strategies.harnesses.trajectory import TerminationStatus, get_trajectory
from crucible.studies.study import ReplayedStudy

PROMPT_TOKENS = 20
MODEL = {"name": "closed", "revision": "1", "size": "unknown"}
JUDGE = {"model": "small", "user": "{question} {solution}?", "yes": "Y", "no": "N"}


class MockEndpoint(MockModelServer):
    """`create_response` maps a request body to a status and a response. The engine's first probe skips it."""

    def __init__(self):
        super().__init__("closed", None)
        self.faults = dict.fromkeys(range(2, 1000), lambda handler, body: self._send_response(handler, body))
        self.create_response = lambda body: build_response("4")
        self.engine = {"kind": "server", "api": "chat", "url": self.url, "attempts": 1}

    def build_response(self, path, body):
        return body if self.calls and path.endswith("completions") else super().build_response(path, body)

    def _send_response(self, handler, body):
        status, response = self.create_response(body)
        handler.send_json(response, status)

    def submit_jobs(self, *jobs):
        self.calls = []
        with closing(open_engine(Model(**MODEL, engine=self.engine))) as engine:
            return run_jobs(engine, jobs)

    def build_overrides(self, *arms):
        study = {"engine": self.engine, "verifiers": {"judge": JUDGE}, "arms": list(arms), "seeds": [0]}
        return {"models": {"small": MODEL}} | {f"studies__toy__{name}": value for name, value in study.items()}

    def record_study(self, directory, *arms):
        plan = build_toy_plan(directory, **self.build_overrides(*arms))
        record_plan(plan, open_engine)
        return ReplayedStudy.open(plan).outcomes


@pytest.fixture
def endpoint():
    endpoint = MockEndpoint()
    yield endpoint
    endpoint.stop()


def build_response(content, finish_reason="stop", usage=None, **fields):
    top_logprobs = [{"token": label, "logprob": -1} for label in "YN"]
    choice = {"message": {"content": content, **fields}, "finish_reason": finish_reason}
    choice["logprobs"] = {"content": [{"logprob": -1, "top_logprobs": top_logprobs}]}
    usage = {"completion_tokens": 7} if usage is None else usage
    return 200, {"model": "closed", "choices": [choice], "usage": {"prompt_tokens": PROMPT_TOKENS} | usage}


def build_error(message, status=400, **fields):
    return status, {"error": {"message": message, **fields}}


REASONING_FORMATS = {
    "inline": lambda draft, text: build_response(f"<think>{draft}</think>\n\n{text}"),
    "opened": lambda draft, text: build_response(f"{draft}\n</think>\n\n{text}"),
    "harmony": lambda draft, text: build_response(
        f"<|channel|>analysis<|message|>{draft}<|end|><|start|>assistant<|channel|>final<|message|>{text}<|return|>"
    ),
    "reasoning_content": lambda draft, text: build_response(text or None, reasoning_content=draft),
    "reasoning": lambda draft, text: build_response(text and text + "<|im_end|>", reasoning=draft),
    "block": lambda draft, text: build_response(
        [{"type": "thinking", "thinking": draft}, {"type": "text", "text": text}]
    ),
    "nested block": lambda draft, text: build_response(
        [{"type": "thinking", "thinking": [{"type": "text", "text": draft}]}, {"type": "text", "text": text}]
    ),
}


@pytest.mark.parametrize("name", REASONING_FORMATS)
def test_majority_and_direct_agree_on_a_reasoning_model(endpoint, tmp_path, name):
    def create_response(body):
        """The draft is wrong, except on the first problem, whose reply has no text."""
        number = int(body["messages"][-1]["content"].split()[2])
        return REASONING_FORMATS[name]("Draft: \\boxed{1}", f"The answer is {number + 1}." if number else "")

    endpoint.create_response = create_response
    results = endpoint.record_study(tmp_path, {"strategy": "majority", "n": 3}, {"strategy": "direct", "n": 50})
    for strategy in ("majority", "direct"):
        accuracies = {result.problem.id: result.accuracy for result in results if result.arm.strategy == strategy}
        assert accuracies == {"p0": 0, "p1": 1, "p2": 1, "p3": 1}
    parts = [trace.parts[0] for result in results for trace in result.choice.evidence]
    assert {(part.reasoning, part.output.tokens) for part in parts} == {("Draft: \\boxed{1}", 7)}
    assert len(endpoint.calls) == 1 + 4 * (3 + 1)


@pytest.mark.parametrize("name", REASONING_FORMATS)
def test_no_role_or_judge_sees_the_reasoning_of_another(endpoint, tmp_path, name):
    endpoint.create_response = lambda body: REASONING_FORMATS[name](
        "secret", "No" if "response_format" in body else "So 2."
    )
    arms = {"strategy": "gvr", "n": 999}, {"strategy": "best_of_n", "verifier": "judge", "n": 1}
    results = endpoint.record_study(tmp_path, *arms)
    assert {get_trajectory(result.choice).status for result in results if get_trajectory(result.choice)} == {
        TerminationStatus.CYCLE_LIMIT
    }
    prompts = [
        message["content"] for call in endpoint.calls for message in call["messages"] if message["role"] == "user"
    ]
    assert any("So 2." in prompt for prompt in prompts) and not any("secret" in prompt for prompt in prompts)


@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_unclosed_reasoning_has_no_text(endpoint, finish_reason):
    endpoint.create_response = lambda body: build_response("<think>So \\boxed{4}", finish_reason)
    assert {
        (reply.reasoning, reply.text) for reply in endpoint.submit_jobs(make_generate_job(), make_chat_job("Go."))
    } == {("So \\boxed{4}", "")}


@pytest.mark.parametrize(("probe_reply", "expected"), [("Easy.</think>Yes", ("So 4", "")), ("Yes", (None, "So 4"))])
def test_one_probe_tells_whether_a_truncated_reply_is_reasoning(endpoint, probe_reply, expected):
    endpoint.create_response = lambda body: (
        build_response(probe_reply)
        if body["messages"][-1]["content"] == "Say yes."
        else build_response("So 4", "length")
    )
    replies = endpoint.submit_jobs(make_generate_job(), make_generate_job(index=1), make_chat_job("Go."))
    assert {(reply.reasoning, reply.text) for reply in replies} == {expected} and len(endpoint.calls) == 2 + 3


def test_a_reply_without_reasoning_is_verbatim_and_may_end_with_eos(endpoint):
    endpoint.create_response = lambda body: build_response("\n It is 4. \n", "eos")
    (reply,) = endpoint.submit_jobs(make_generate_job())
    assert (reply.reasoning, reply.text, reply.finish_reason) == (None, "\n It is 4. \n", "end")


@pytest.mark.parametrize("content", ["4", None])
@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 7, "total_tokens": 927},
        {"completion_tokens": 0, "total_tokens": 927},
        {"total_tokens": 927},
        {"completion_tokens": 7, "total_tokens": 927, "completion_tokens_details": {"reasoning_tokens": 900}},
        {"completion_tokens": 907, "total_tokens": 927, "completion_tokens_details": {"reasoning_tokens": 900}},
    ],
)
def test_reasoning_tokens_are_charged_once(endpoint, usage, content):
    endpoint.create_response = lambda body: build_response(content, usage=usage)
    (reply,) = endpoint.submit_jobs(make_generate_job())
    assert (reply.text, reply.output.tokens, reply.prompt[0].tokens) == (content or "", 907, PROMPT_TOKENS)


REFUSALS = [
    (build_response("Partial 4", "content_filter"), PROMPT_TOKENS, 7),
    (build_response(None, refusal="I cannot help."), PROMPT_TOKENS, 7),
    (build_response([{"type": "refusal", "refusal": "No."}]), PROMPT_TOKENS, 7),
    ((200, {"model": "closed", "choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), 0, 0),
    (build_response("", "sensitive"), PROMPT_TOKENS, 7),
    (build_error("x" * 400, code="content_filter"), 0, 0),
    (build_error("Rejected.", code="content_policy_violation"), 0, 0),
    (build_error("Your prompt was flagged as potentially violating our usage policy.", code="invalid_prompt"), 0, 0),
    (build_error("Output blocked by content filtering policy"), 0, 0),
    (build_error("Content Exists Risk"), 0, 0),
    (build_error("Content violates usage guidelines.", 403), 0, 0),
]


@pytest.mark.parametrize(("response", "prompt_tokens", "generated_tokens"), REFUSALS)
def test_a_refusal_is_a_reply_with_its_reported_tokens(endpoint, response, prompt_tokens, generated_tokens):
    endpoint.create_response = lambda body: response
    *generations, judge_score = replies = endpoint.submit_jobs(
        make_generate_job(), make_chat_job("Go."), make_judge_job(make_trace("4"))
    )
    assert {(reply.text, reply.finish_reason, reply.output.tokens) for reply in generations} == {
        ("", "refused", generated_tokens)
    }
    assert {sum(segment.tokens for segment in reply.prompt) for reply in replies} == {prompt_tokens}
    assert judge_score.score is None and len(endpoint.calls) == 1 + 3


def test_a_refused_problem_does_not_block_the_others(endpoint, crucible, monkeypatch):
    def create_response(body):
        if "What is 1 + 1?" in json.dumps(body):
            return build_error("Filtered.", code="content_filter")
        return build_response("Yes" if "response_format" in body else "The answer is 1.")

    endpoint.create_response = create_response
    arms = [{"strategy": "majority", "n": 2}, {"strategy": "weighted", "verifier": "judge", "n": 2}]
    arms += [{"strategy": name, "n": 999} for name in ("direct", "attempt_solutions_gvr_legacy_no_gold")]
    monkeypatch.setattr("crucible.datasets.load_problems", lambda *_: TOY_PROBLEMS[:4])
    Path("params.yaml").write_text(json.dumps(build_toy_settings(**endpoint.build_overrides(*arms))))
    results = endpoint.record_study(Path("cassettes"), *arms)
    refused_results = [result for result in results if result.problem.id == "p1"]
    assert len(results) == 16 and not any(
        result.choice.chosen or result.compute.total.completion_tokens for result in refused_results
    )
    assert [get_trajectory(result.choice).status for result in refused_results if get_trajectory(result.choice)] == [
        TerminationStatus.PROTOCOL_ERROR
    ] * 2
    assert {row["accuracy"] for row in json.loads(crucible("curve", "toy", "--json").out)} == {0.25}


@pytest.mark.parametrize(
    "response",
    [
        build_error("Incorrect API key provided.", 401),
        build_error("Your key was revoked under our content policy.", 403),
        build_error("Unknown parameter: 'frequency_penalty'.", type="invalid_request_error"),
        build_error("Validation failed for pending_safety_checks.", code="invalid_prompt"),
    ],
)
def test_an_error_that_concerns_every_call_raises(endpoint, response):
    endpoint.create_response = lambda body: response
    for job in (make_generate_job(), make_chat_job("Go."), make_judge_job(make_trace("4"))):
        with pytest.raises(CrucibleError, match=f"HTTP {response[0]}"):
            endpoint.submit_jobs(job)


SUM_ERRORS = [
    "Requested token count exceeds the model's maximum context length of {context} tokens. You requested a total of "
    "{total} tokens: 20 tokens from the input messages and {limit} tokens for the completion.",
    "This model's maximum context length is {context} tokens. However, you requested {total} tokens (20 in the "
    "messages, {limit} in the completion).",
    "`inputs` tokens + `max_new_tokens` must be <= {context}. Given: 20 `inputs` tokens and {limit} `max_new_tokens`",
    "input length and `max_tokens` exceed context limit: 20 + {limit} > {context}",
]


def limit_context(endpoint, message, context, is_strict=False):
    def create_response(body):
        max_tokens = body["max_tokens"]
        if PROMPT_TOKENS + max_tokens + is_strict > context:
            return build_error(message.format(context=context, limit=max_tokens, total=PROMPT_TOKENS + max_tokens))
        return build_response("4" * max_tokens, usage={"completion_tokens": max_tokens})

    endpoint.create_response = create_response


@pytest.mark.parametrize("is_strict", [False, True])
@pytest.mark.parametrize("message", SUM_ERRORS)
def test_rejected_max_tokens_is_lowered_to_fit(endpoint, message, is_strict):
    limit_context(endpoint, message, 50, is_strict)
    replies = endpoint.submit_jobs(make_generate_job(max_tokens=40), make_chat_job("Go.", max_tokens=40))
    assert {(reply.text, reply.output.tokens) for reply in replies} == {("4" * (30 - is_strict), 30 - is_strict)}


def test_rejected_max_tokens_raises_if_the_context_length_is_not_stated(endpoint):
    limit_context(endpoint, "The request exceeds the context window.", 50)
    with pytest.raises(CrucibleError, match="max_tokens=40 is rejected"):
        endpoint.submit_jobs(make_chat_job("Go."))


@pytest.mark.parametrize(
    "message",
    [
        *SUM_ERRORS,
        "prompt is too long: 20 tokens > {context} maximum",
        "The input token count (20) exceeds the maximum number of tokens allowed ({context}).",
        "the request exceeds the available context size",
    ],
)
def test_a_prompt_over_the_context_is_an_overflow(endpoint, message):
    limit_context(endpoint, message, 15)
    generation, judge_score = endpoint.submit_jobs(make_chat_job("Go."), make_judge_job(make_trace("4")))
    assert (generation.finish_reason, generation.output.tokens, judge_score.score) == ("full", 0, None)
    with pytest.raises(CrucibleError, match="HTTP 400"):
        endpoint.submit_jobs(make_generate_job())


def test_harness_turns_that_overflow_are_counted_with_the_result(endpoint, tmp_path):
    limit_context(endpoint, "prompt is too long: 20 tokens > {context} maximum", 15)
    plan = build_toy_plan(tmp_path, **endpoint.build_overrides({"strategy": "direct", "n": 50}))
    record_plan(plan, open_engine)
    assert "rejected 4 turns" in " ".join(ReplayedStudy.open(plan).warnings)


def test_an_unpaired_surrogate_is_replaced(endpoint):
    endpoint.create_response = lambda body: build_response("\ud83d4 😀\ud83d", reasoning_content="a\ude00b")
    (reply,) = endpoint.submit_jobs(make_generate_job())
    assert (reply.reasoning, reply.text) == ("a\ufffdb", "\ufffd4 😀\ufffd")
