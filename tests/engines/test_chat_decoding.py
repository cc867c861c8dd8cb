"""Reasoning is charged and stored separately from the text, for every chat template and backend."""

from dataclasses import replace

import numpy as np
import pytest
from mock_model_server import MockModelServer
from tiny_models import CHAT_TEMPLATE, make_chat_job, make_generate_job, make_judge_job, run_jobs

from crucible.core import CrucibleError, Template, Trace
from crucible.core.reasoning import split_reasoning
from crucible.engines import checkpoint, open_engine
from crucible.engines.chat_decoding import create_sequence
from crucible.engines.exchanges import CompletionResponse, LogprobRequest, TokenExchangeFactory
from crucible.engines.prompts import PromptRenderer
from crucible.settings import Model

TEMPLATES = {
    "opened": CHAT_TEMPLATE.replace("assistant\n", "assistant\n<think>\n"),
    "optional": CHAT_TEMPLATE + "{# </think> #}",
    "none": CHAT_TEMPLATE,
}
REASONING = "secret plan</think>\n\n"


def load_renderer(get_tiny_model, template):
    renderer = checkpoint.load_prompt_renderer(get_tiny_model("llama"), checkpoint.load_config(get_tiny_model("llama")))
    renderer.tokenizer.chat_template = template
    return renderer


def generate_in_process(job, renderer, target_tokens):
    sequence = create_sequence(job, renderer.render(job), renderer)
    for token in target_tokens:
        if allowed_tokens := sequence.allowed_tokens:
            sequence.sample_allowed_token(np.array([50.0 * (candidate == token) for candidate in allowed_tokens]))
        else:
            sequence.append_token(token, -1.0)
        if reply := sequence.build_reply():
            return reply
    raise AssertionError("The turn did not end.")


def generate_through_exchange(job, renderer, target_tokens):
    """Act as a backend that ignores the stop string and always generates up to `max_tokens`."""
    exchange, start, response = TokenExchangeFactory(renderer, 256, "")(job), len(renderer.render(job).tokens), None
    try:
        while True:
            request = exchange.send(response)
            remaining_tokens = target_tokens[len(request.tokens) - start :]
            if isinstance(request, LogprobRequest):
                response = [50.0 * (candidate == remaining_tokens[0]) for candidate in request.candidate_tokens]
            else:
                response = CompletionResponse(
                    remaining_tokens[: request.max_tokens], [-1.0] * len(remaining_tokens[: request.max_tokens])
                )
    except StopIteration as stop:
        return stop.value


@pytest.fixture(params=[generate_in_process, generate_through_exchange])
def generate_turn(request, get_tiny_model):
    """Return a function that builds the reply of a model whose logits favour the given text. Each token is one byte."""

    def generate_reply(template_name, text, **settings):
        renderer = load_renderer(get_tiny_model, TEMPLATES[template_name])
        target_tokens = [*renderer.encode(text), renderer.tokenizer.eos_token_id]
        return request.param(make_chat_job("Go.", **{"max_tokens": 100} | settings), renderer, target_tokens)

    return generate_reply


@pytest.mark.parametrize(("template_name", "opening"), [("opened", ""), ("optional", "<think>"), ("none", "<think>")])
def test_reasoning_is_charged_and_excluded_from_the_text(generate_turn, template_name, opening):
    reply = generate_turn(template_name, opening + REASONING + "It is 4.")
    assert (reply.reasoning, reply.text, reply.finish_reason) == ("secret plan", "It is 4.", "end")
    assert reply.output.tokens == len(opening + REASONING + "It is 4.") + 1


@pytest.mark.parametrize(("template_name", "opening"), [("opened", ""), ("optional", "<think>")])
def test_options_and_text_tokens_apply_after_the_reasoning(generate_turn, template_name, opening):
    chosen = generate_turn(template_name, opening + REASONING + "No", options=("Yes", "No"))
    assert (chosen.reasoning, chosen.text, chosen.output.tokens) == ("secret plan", "No", len(opening + REASONING) + 3)
    assert generate_turn(template_name, opening + REASONING + "x" * 30, text_tokens=12).text == "x" * 10


@pytest.mark.parametrize(
    ("template_name", "reasoning"), [("opened", "secret plan</think>"), ("optional", ""), ("none", "")]
)
def test_json_follows_the_reasoning_and_may_contain_its_marker(generate_turn, template_name, reasoning):
    reply = generate_turn(template_name, reasoning + '{"a": "</think>"}', schema='{"type": "object"}')
    assert (reply.reasoning, reply.text, reply.finish_reason) == (reasoning[:11] or None, '{"a": "</think>"}', "end")


def test_backend_receives_the_schema_only_after_the_reasoning(get_tiny_model):
    renderer = load_renderer(get_tiny_model, TEMPLATES["opened"])
    exchange = TokenExchangeFactory(renderer, 256, "")(make_chat_job("Go.", schema='{"type": "object"}'))
    assert next(exchange).schema is None
    request = exchange.send(CompletionResponse(renderer.encode("a</think>prose"), [-1.0] * 14))
    assert request.schema == {"type": "object"} and renderer.decode(request.tokens).endswith("a</think>")
    with pytest.raises(CrucibleError, match="stopped inside"):
        exchange.send(CompletionResponse(renderer.encode("{"), [-1.0]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"schema": "{"}, "must be a JSON object"),
        ({"schema": '{"type": "colour"}'}, "schema cannot be enforced"),
        ({"schema": "{}", "options": ("Yes",)}, "not both"),
    ],
)
def test_invalid_schema_raises(get_tiny_model, settings, message):
    with pytest.raises(CrucibleError, match=message):
        generate_in_process(make_chat_job("Go.", **settings), load_renderer(get_tiny_model, CHAT_TEMPLATE), [1])


def test_optional_reasoning_can_be_skipped(generate_turn):
    reply = generate_turn("optional", "No", options=("Yes", "No"))
    assert (reply.reasoning, reply.text) == (None, "No")


@pytest.mark.parametrize("options", [(), ("Yes", "No")])
def test_truncated_or_unclosed_reasoning_leaves_no_text(generate_turn, options):
    truncated, unclosed = (
        generate_turn("opened", "Yes" * 9, max_tokens=3, options=options),
        generate_turn("opened", "Yes", options=options),
    )
    assert [(reply.reasoning, reply.text, reply.finish_reason) for reply in (truncated, unclosed)] == [
        ("Yes", "", "cap"),
        ("Yes", "", "end"),
    ]


HARMONY = "<|channel|>analysis<|message|>a\n\nb<|end|><|start|>assistant<|channel|>final<|message|>c"
SAMPLES = [
    ("optional", "<think>a\n\nb</think>\n\nc", ("a\n\nb", "c")),
    ("opened", "a\n\nb</think>c", ("a\n\nb", "c")),
    ("opened", "\n\na\n\nb", ("a\n\nb", "")),
    ("none", "<think>a\n\nb", ("a\n\nb", "")),
    ("none", "[THINK]a\n\nb[/THINK]c", ("a\n\nb", "c")),
    ("none", HARMONY, ("a\n\nb", "c")),
    ("optional", " a\n\nb<start> ", (None, " a\n\nb ")),
]


@pytest.fixture(params=[False, True], ids=["plain markers", "special markers"])
def build_renderer(request, get_tiny_model):
    def create_renderer(template_name):
        base = load_renderer(get_tiny_model, TEMPLATES[template_name])
        markers = ["<think>", "</think>", "[THINK]", "[/THINK]", "<|channel|>", "<|message|>", "<|start|>", "<|end|>"]
        base.tokenizer.add_tokens(markers * request.param, special_tokens=True)
        return PromptRenderer(base.tokenizer, base.context_length, base.end_tokens)

    return create_renderer


@pytest.mark.parametrize("generate", [generate_in_process, generate_through_exchange])
@pytest.mark.parametrize(("template_name", "output", "expected"), SAMPLES)
def test_a_sample_stores_its_reasoning(build_renderer, generate, template_name, output, expected):
    renderer = build_renderer(template_name)
    tokens = [*renderer.encode(output), renderer.tokenizer.eos_token_id]
    reply = generate(make_generate_job(max_tokens=100), renderer, tokens)
    assert (reply.reasoning, reply.text) == expected and reply.output.tokens == len(tokens)


@pytest.mark.parametrize("generate", [generate_in_process, generate_through_exchange])
@pytest.mark.parametrize(("template_name", "output", "expected"), SAMPLES)
def test_joined_steps_split_like_a_single_sample(build_renderer, generate, template_name, output, expected):
    renderer, trace = build_renderer(template_name), Trace()
    tokens = [*renderer.encode(output), renderer.tokenizer.eos_token_id]
    while not trace.finished:
        job = make_generate_job(trace=trace, stop="\n\n", max_tokens=100)
        trace = Trace((*trace.keys, job.request.key), (*trace.parts, generate(job, renderer, tokens[trace.tokens :])))
    assert split_reasoning(trace.text) == expected and len(trace.get_steps("\n\n")) == len(trace.parts) > 1
    assert "a\n\nb" in renderer.decode(renderer.render(make_judge_job(trace)).tokens)


@pytest.mark.parametrize(
    ("chat_template", "template", "expected"),
    [
        (CHAT_TEMPLATE, Template("{question}", opening="<think>So"), ("a", "")),
        (TEMPLATES["opened"], Template("{question}", opening="</think>"), (None, "a")),
        (CHAT_TEMPLATE + "{% if messages|length == 1 %}<think>{% endif %}", Template("{question}"), ("a", "")),
        (
            CHAT_TEMPLATE + "{% if messages|length == 1 %}<think>{% endif %}",
            Template("{question}", "/no_think"),
            (None, "a"),
        ),
    ],
)
def test_the_prompt_decides_whether_a_truncated_sample_is_reasoning(get_tiny_model, chat_template, template, expected):
    renderer = load_renderer(get_tiny_model, chat_template)
    reply = generate_in_process(
        replace(make_generate_job(max_tokens=1), template=template), renderer, renderer.encode("a")
    )
    assert (reply.reasoning, reply.text, reply.finish_reason) == (*expected, "cap")


def test_referenced_output_cannot_close_a_turn_or_the_reasoning(get_tiny_model):
    renderer = load_renderer(get_tiny_model, TEMPLATES["opened"])
    text = renderer.tokenizer.decode(renderer.render(make_chat_job("a<end>b</think>c")).tokens)
    assert text.count("<end>") == 1 and "</think>" not in text


def test_unsupported_reasoning_marker_raises(get_tiny_model):
    renderer = load_renderer(get_tiny_model, CHAT_TEMPLATE + "{# <|channel|>analysis #}")
    with pytest.raises(CrucibleError, match="could not hide the reasoning from the other roles"):
        generate_in_process(make_chat_job("Go."), renderer, [1])


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"content": '{"reply": "No"}', "reasoning_content": "secret"}, "No"),
        ({"content": " No\n", "reasoning": "secret"}, "No"),
        ({"content": "<think>secret</think> No"}, "No"),
        ({"content": "No, I think", "reasoning": "secret"}, "No, I think"),
        ({"content": '{"reply": "Maybe"}', "reasoning": "secret"}, '{"reply": "Maybe"}'),
        ({"content": None, "reasoning": "secret"}, ""),
    ],
)
def test_chat_endpoint_receives_the_options_and_other_text_is_kept_verbatim(message, text):
    server = MockModelServer("closed", None)
    server.edit_response = lambda reply: reply | {"choices": [reply["choices"][0] | {"message": message}]}
    engine = open_engine(
        Model(name="closed", size="unknown", engine={"kind": "server", "api": "chat", "url": server.url})
    )
    try:
        (reply,) = run_jobs(engine, [make_chat_job("Right?", options=("Yes", "No"))])
    finally:
        engine.close()
        server.stop()
    assert (reply.reasoning, reply.text) == ("secret", text)
    assert server.calls[-1]["response_format"]["json_schema"]["schema"]["properties"]["reply"]["enum"] == ["Yes", "No"]
