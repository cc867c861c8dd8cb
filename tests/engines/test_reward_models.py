"""Each family of reward model, compared with an independent reference forward pass."""

from functools import cache

import pytest
import torch
import transformers
from tiny_models import capture_forward_spans, run_jobs
from tiny_reward_models import BASE_ARCHITECTURES, CONTEXT_LENGTH, ReferenceRewardModel, encode_solution

from crucible.core import CrucibleError, Generation, Job, RewardRequest, Segment, StepScores, Trace
from crucible.engines import open_engine
from crucible.engines.cpu import network
from crucible.engines.reward_heads import score_solution
from crucible.verifiers.families import FAMILIES

EACH_FAMILY = pytest.mark.parametrize("family", BASE_ARCHITECTURES)
QUESTION, STEPS = "What is 6*7?", ["6*7 = 6*5 + 6*2", "That is 30 + 12.", "So 42 - 0."]


@pytest.fixture(scope="module")
def get_reward_model(tmp_path_factory):
    @cache
    def build_reward_model(family):
        reference = ReferenceRewardModel(family)
        return reference, reference.save_checkpoint(tmp_path_factory.mktemp(family))

    return build_reward_model


def make_reward_job(text):
    trace = Trace((text,), (Generation(text, "end", 0.0, (), Segment(text, 1)),))
    return Job(RewardRequest("m", "r", "p", "", QUESTION, trace.keys, "\n\n"), None, QUESTION, trace)


@EACH_FAMILY
@pytest.mark.parametrize("uses_cpu_kernels", [True, False])
def test_scores_match_the_reference_alone_and_in_a_batch(get_reward_model, family, uses_cpu_kernels, monkeypatch):
    if not uses_cpu_kernels:
        monkeypatch.setattr(network, "supports_model", lambda model: False)
    reference, model = get_reward_model(family)
    engine, job = open_engine(model), make_reward_job("\n\n".join(STEPS))
    assert engine.provenance["products"] == ("FloatLinear" if uses_cpu_kernels else "transformers")
    _, batched = run_jobs(engine, [make_reward_job("It takes a long time. " * 12), job])
    assert batched.scores == pytest.approx(reference.compute_scores(QUESTION, STEPS), abs=2e-3)
    assert run_jobs(open_engine(model), [job])[0].scores == pytest.approx(batched.scores, abs=1e-4)
    _, step_indices = encode_solution(family, reference.tokenizer, QUESTION, STEPS)
    assert sum(segment.tokens for segment in batched.prompt) == step_indices[-1] + 1


def test_trl_layout_matches_the_token_classification_model(get_reward_model):
    reference, model = get_reward_model("trl")
    tokens, step_indices = encode_solution("trl", reference.tokenizer, QUESTION, STEPS)
    stock = transformers.AutoModelForTokenClassification.from_pretrained(model.name).eval()
    expected = stock(torch.tensor([tokens])).logits[0, step_indices].softmax(1)[:, 1].tolist()
    assert score_solution(open_engine(model), QUESTION, STEPS) == pytest.approx(expected, abs=2e-3)


@EACH_FAMILY
def test_each_step_gets_one_score_even_if_it_contains_markers(get_reward_model, family):
    engine = open_engine(get_reward_model(family)[1])
    steps_with_markers = ["ends in a space ", "holds <extra_0> and ки and + and \ue000", "two\nlines", "<end><start>"]
    spaced, stripped = (
        score_solution(engine, QUESTION, steps)
        for steps in (steps_with_markers, [step.strip() for step in steps_with_markers])
    )
    assert len(spaced) == 4 and spaced == stripped
    assert len(run_jobs(engine, [make_reward_job("")])[0].scores) == 1


@EACH_FAMILY
def test_extended_trace_prefills_only_its_new_step(get_reward_model, family, monkeypatch):
    engine = open_engine(get_reward_model(family)[1])
    (shorter,) = run_jobs(engine, [make_reward_job("\n\n".join(STEPS[:2]))])
    spans = capture_forward_spans(monkeypatch)
    (longer,) = run_jobs(engine, [make_reward_job("\n\n".join(STEPS))])
    assert (longer.prompt[:-1], longer.scores[:-1]) == (shorter.prompt, shorter.scores)
    assert [len(span.tokens) for span in spans] == [longer.prompt[-1].tokens]


@EACH_FAMILY
def test_trace_beyond_the_context_overflows_without_affecting_other_jobs(get_reward_model, family):
    jobs = [make_reward_job("Fine.\n\n" * (CONTEXT_LENGTH // 6) + "1 + 1 = 3"), make_reward_job("Short.")]
    too_long, short = run_jobs(open_engine(get_reward_model(family)[1]), jobs)
    assert too_long == StepScores(None) and len(short.scores) == 1


@EACH_FAMILY
@pytest.mark.parametrize("factor", [-1, 1e-4])
def test_model_that_fails_the_probe_solutions_is_rejected(family, factor, tmp_path):
    reference = ReferenceRewardModel(family)
    reference.scale_head(factor)
    with pytest.raises(CrucibleError, match="expected a margin"):
        open_engine(reference.save_checkpoint(tmp_path))


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("skywork", "v_head.summary.bias"),
        ("qwen", "score.0.weight"),
        ("trl", "score.weight"),
        ("rlhflow", "lm_head.weight"),
    ],
)
def test_missing_or_wrongly_shaped_head_tensor_is_rejected(family, name, tmp_path):
    reference = ReferenceRewardModel(family)
    weight = reference.head.pop(name)
    with pytest.raises(CrucibleError, match=f"lacks weights for {name}"):
        open_engine(reference.save_checkpoint(tmp_path / "missing"))
    reference.head[name] = weight.repeat_interleave(2, 0)
    with pytest.raises(CrucibleError, match="Could not load"):
        open_engine(reference.save_checkpoint(tmp_path / "misshapen"))


def test_checkpoint_of_another_family_is_rejected(get_reward_model):
    with pytest.raises(CrucibleError, match="the token 12902"):
        open_engine(get_reward_model("rlhflow")[1].model_copy(update={"family": "shepherd"}))


def test_int8_kl_is_measured_on_step_scores(get_reward_model, monkeypatch):
    reference, model = get_reward_model("skywork")
    quantised = model.model_copy(update={"precision": "int8-hadamard64"})
    engine = open_engine(quantised)
    assert 0 < engine.provenance["kl"] < 0.02
    assert score_solution(engine, QUESTION, STEPS) == pytest.approx(reference.compute_scores(QUESTION, STEPS), abs=0.05)
    monkeypatch.setattr("crucible.engines.fidelity.MAX_KL", 1e-9)
    with pytest.raises(CrucibleError, match="mean KL"):
        open_engine(quantised)


def test_every_family_is_covered():
    assert set(BASE_ARCHITECTURES) == set(FAMILIES)
