"""Random-weight checkpoints in real file layouts. They check mechanisms and never feed the paper."""

from collections import deque
from dataclasses import replace
from itertools import cycle

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from crucible.core import (
    ChatRequest,
    GenerateRequest,
    Generation,
    Job,
    JudgeRequest,
    Message,
    OutputReference,
    Segment,
    Template,
    Trace,
    compute_digest,
)
from crucible.engines.checkpoint import compute_directory_revision
from crucible.engines.cpu.network import CpuNetwork
from crucible.settings import Model

# Like real chat templates, this one trims each message, closes it, and inserts today's date.
CHAT_TEMPLATE = (
    "{{ strftime_now('%d %b %Y') }}{% for m in messages %}<start>{{ m.role }}\n{{ m.content | trim }}<end>"
    "{% endfor %}{% if add_generation_prompt %}<start>assistant\n{% endif %}"
)
CPU_ENGINE = {"kind": "local", "device": "cpu"}
POLICY_TEMPLATE = Template("Solve: {question}")
JUDGE_TEMPLATE = Template("{question}\n{solution}\nRight?")
SIZES = {"hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 2, "max_position_embeddings": 256}
CONFIG_FACTORIES = {
    "llama": lambda: transformers.LlamaConfig(**SIZES, num_attention_heads=4, num_key_value_heads=1, head_dim=64),
    "qwen2": lambda: transformers.Qwen2Config(**SIZES, num_attention_heads=2, num_key_value_heads=2),
    "wide": lambda: transformers.LlamaConfig(**SIZES, num_attention_heads=8, num_key_value_heads=2, head_dim=128),
    "gpt2": lambda: transformers.GPT2Config(n_embd=32, n_layer=2, n_head=2, n_positions=256),
}


def build_model(family, directory, initializer_range=0.06):
    vocabulary = {char: index for index, char in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    backend = Tokenizer(models.BPE(vocabulary, []))
    backend.pre_tokenizer, backend.decoder = (pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel())
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<end>", bos_token="<start>", chat_template=CHAT_TEMPLATE
    )
    config = CONFIG_FACTORIES[family]()
    config.vocab_size, config.initializer_range = len(tokenizer) + 1, initializer_range
    config.eos_token_id, config.bos_token_id = tokenizer.eos_token_id, tokenizer.bos_token_id
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for weight in network.parameters():
        if weight.ndim == 1:
            weight += 0.2 * torch.randn_like(weight)
    network.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return Model(name=str(directory), revision=compute_directory_revision(directory), cache_gb=0.05, engine=CPU_ENGINE)


def make_trace(text):
    return Trace((text,), (Generation(text, "end", 0.0, (), Segment(text, 1)),))


def make_generate_job(question="What is 6*7?", trace=Trace(), **settings):  # noqa: B008
    request = GenerateRequest("m", "r", "p", POLICY_TEMPLATE.digest, question, trace.keys, 0, 0, 1.0, 40)
    return Job(replace(request, **settings), POLICY_TEMPLATE, question, trace)


def make_judge_job(trace, question="What is 6*7?", yes="Y", no="N"):
    return Job(
        JudgeRequest("m", "r", "p", JUDGE_TEMPLATE.digest, question, trace.keys, yes, no),
        JUDGE_TEMPLATE,
        question,
        trace,
    )


def make_chat_job(*texts, **settings):
    """The user and the model alternate, and each message is one `OutputReference`."""
    roles = cycle(["user", "assistant"])
    messages = tuple(Message(role, (OutputReference("", text),)) for role, text in zip(roles, texts, strict=False))
    request = ChatRequest("m", "r", "p", compute_digest(texts), "q", (), 0, 0, 1.0, 40)
    return Job(replace(request, **settings), None, "", Trace(), messages)


def run_jobs(engine, jobs):
    replies = {job.request.key: reply for job, reply in engine.serve(deque(jobs))}
    return [replies[job.request.key] for job in jobs]


def capture_forward_spans(monkeypatch):
    """Return a list that receives each span that the CPU backend processes from now on."""
    captured_spans, forward = [], CpuNetwork.forward
    monkeypatch.setattr(CpuNetwork, "forward", lambda self, spans: captured_spans.extend(spans) or forward(self, spans))
    return captured_spans
