"""The `vllm` engine against a stub of the vLLM package. It checks Crucible's side only, and not vLLM's API."""

import os
import sys
from contextlib import closing
from types import SimpleNamespace
from unittest import mock

import pytest
from tiny_models import make_generate_job, make_judge_job, make_trace, run_jobs

from benchmarks.throughput import CapturingEngine
from crucible.core import CrucibleError
from crucible.engines.vllm import open_vllm_engine
from crucible.settings.engines import VllmSettings


class StubLlm:
    """Repeats token 70 up to `max_tokens`. A candidate token's logprob is minus its index."""

    finish_reason = "length"

    def __init__(self, name, **options):
        self.llm_engine, self.engine_core, self._outputs = self, mock.Mock(), []

    def add_request(self, request_id, prompt, params):
        self._outputs.append(self._build_output(request_id, params))

    def step(self):
        outputs, self._outputs = self._outputs, []
        return outputs

    def generate(self, prompts, all_params, use_tqdm):
        return [self._build_output("", params) for params in all_params]

    def _build_output(self, request_id, params):
        tokens = params.get("logprob_token_ids", [70])
        logprobs = [{token: SimpleNamespace(logprob=-index) for index, token in enumerate(tokens)}] * params[
            "max_tokens"
        ]
        choice = SimpleNamespace(finish_reason=self.finish_reason, token_ids=[70] * len(logprobs), logprobs=logprobs)
        return SimpleNamespace(request_id=request_id, finished=True, outputs=[choice])


@pytest.fixture
def engine(get_tiny_model, monkeypatch):
    package = mock.Mock(LLM=StubLlm, SamplingParams=dict, __version__="stub")
    package.EngineDeadError = package.VLLMValidationError = type("VllmError", (Exception,), {})
    for name in ("", ".config", ".platforms", ".exceptions", ".sampling_params", ".v1.engine.exceptions"):
        monkeypatch.setitem(sys.modules, f"vllm{name}", package)
    settings = VllmSettings(kind="vllm", memory=0.5, context=128)
    with mock.patch.dict(os.environ), closing(open_vllm_engine(get_tiny_model("llama"), settings)) as engine:
        yield engine


def test_outputs_become_generations_and_judge_scores(engine):
    generation, judge_score = run_jobs(engine, [make_generate_job(max_tokens=3), make_judge_job(make_trace("4"))])
    assert (generation.text, generation.finish_reason, generation.output.tokens) == ("ggg", "cap", 3)
    assert judge_score.score == 0.731059


def test_aborted_request_raises(engine):
    engine.llm.finish_reason = "abort"
    with pytest.raises(CrucibleError, match="finish_reason='abort'"):
        run_jobs(engine, [make_generate_job()])


def test_call_beyond_the_configured_context_raises(engine):
    with pytest.raises(CrucibleError, match="its engine has 128. Increase engine.context"):
        run_jobs(engine, [make_generate_job(max_tokens=128)])


def test_throughput_benchmark_reruns_the_captured_requests(engine):
    capturing_engine = CapturingEngine(engine)
    run_jobs(capturing_engine, [make_generate_job(max_tokens=3), make_judge_job(make_trace("4"))])
    assert capturing_engine.rerun_requests() == 3
