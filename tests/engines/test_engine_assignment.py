"""How engines are assigned to a study's models, and the effect on request keys."""

import pytest
from scripted import build_toy_plan, build_toy_settings, record_plan

from crucible.cassettes.manifest import Manifest
from crucible.core import CrucibleError
from crucible.settings import validate_params

SERVER = {"kind": "server", "api": "llama.cpp", "url": "http://127.0.0.1:8080"}


def test_request_keys_depend_on_the_engine_but_not_on_its_memory_or_context(tmp_path):
    quantised = {"models__small__precision": "int8-hadamard64"}
    local_requests = record_plan(build_toy_plan(tmp_path, **quantised)).served_requests
    vllm_requests = record_plan(build_toy_plan(tmp_path, studies__toy__engine="vllm", **quantised)).served_requests
    assert len(vllm_requests) == len(local_requests) and {request.precision for request in vllm_requests} == {
        "vllm-bfloat16"
    }
    resized_engine = {"kind": "vllm", "memory": 0.2, "context": 99}
    assert not record_plan(build_toy_plan(tmp_path, studies__toy__engine=resized_engine, **quantised)).served_requests


@pytest.mark.parametrize(
    ("model_engine", "shares"), [(None, [0.45, 0.45]), ({"kind": "vllm", "memory": 0.7}, [0.2, 0.7])]
)
def test_models_on_one_gpu_split_the_unassigned_memory(model_engine, shares):
    models = build_toy_plan(".", studies__toy__engine="vllm", models__large__engine=model_engine).models
    assert [model.engine.memory for model in models.values()] == pytest.approx(shares)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"studies__toy__engine": "vlm"}, "'local', 'vllm', 'server'"),
        ({"studies__toy__engine": "server"}, "url: Field required"),
        ({"studies__toy__engine": {"kind": "vllm", "memory": 0.6}}, "more than one GPU"),
        ({"studies__toy__engine": SERVER | {"url": "localhost:8080"}}, "must be an address"),
        ({"studies__toy__engine": SERVER | {"url": "http://me:hunter2@127.0.0.1"}}, "no password"),
        ({"studies__toy__engine": SERVER | {"key_variable": "sk-hunter2"}}, "key_variable"),
        ({"studies__toy__engine": SERVER | {"key": "hunter2"}}, "key: Extra"),
        ({"studies__toy__engine": SERVER | {"served_as": "one"}}, "several models"),
        ({"models__small__size": "unknown"}, "needs a server with the api chat"),
    ],
)
def test_invalid_engine_settings_raise_without_echoing_a_secret(overrides, message):
    with pytest.raises(CrucibleError, match=message) as error:
        validate_params(build_toy_settings(**overrides), "params.yaml")
    assert "hunter2" not in str(error.value)


def test_server_with_different_weights_under_the_same_recipe_is_rejected():
    provenance = {"model": "m", "recipe": "llama.cpp-as-served", "weights_bytes": 8}
    manifest = Manifest(engines={"a": provenance})
    manifest.require_same_weights(provenance | {"recipe": "llama.cpp-Q4", "weights_bytes": 4})
    with pytest.raises(CrucibleError, match="other weights"):
        manifest.require_same_weights(provenance | {"weights_bytes": 4})
