"""Reward models on real vLLM, compared with an independent reference forward pass."""

import json

import pytest
from real_engines import VLLM_ENGINE, override_settings, require_vllm, start_vllm_server
from tiny_reward_models import ReferenceRewardModel

from crucible.engines import open_engine
from crucible.engines.reward_heads import score_solution

QUESTION, STEPS = "What is 6*7?", ["6*7 = 6*5 + 6*2", "That is 30 + 12.", "So 42 - 0."]


def create_reward_model(family, directory):
    require_vllm()
    reference = ReferenceRewardModel(family)
    return reference, reference.save_checkpoint(directory)


def assert_scores_match(model, reference, engine_name):
    engine = open_engine(model)
    try:
        assert engine.provenance["engine"] == engine_name
        assert score_solution(engine, QUESTION, STEPS) == pytest.approx(
            reference.compute_scores(QUESTION, STEPS), abs=5e-3
        )
    finally:
        engine.close()


@pytest.mark.parametrize(("family", "engine_name"), [("qwen", "vllm"), ("trl", "vllm"), ("skywork", "local")])
def test_vllm_pools_supported_families_and_transformers_scores_the_others(tmp_path, family, engine_name):
    reference, model = create_reward_model(family, tmp_path)
    assert_scores_match(override_settings(model, engine=VLLM_ENGINE), reference, engine_name)


def test_vllm_server_returns_one_score_per_marker(tmp_path):
    reference, model = create_reward_model("qwen", tmp_path / "model")
    marker = json.dumps({"step_tag_id": reference.tokenizer.convert_tokens_to_ids("<extra_0>")})
    with start_vllm_server(model, tmp_path, "--runner", "pooling", "--pooler-config", marker) as url:
        assert_scores_match(
            override_settings(model, engine={"kind": "server", "api": "vllm", "url": url}), reference, "server"
        )
