"""Start each real engine on one model. An engine that this machine lacks is skipped.

The model is SmolLM2-135M-Instruct with a short context. If CRUCIBLE_TEST_MODEL names a model in params.yaml that has a
`size`, random weights of that size are used, and nothing is downloaded.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx2
import huggingface_hub
import pytest
import torch

from benchmarks import random_model
from benchmarks.throughput import SMALL_MODEL
from crucible.engines import checkpoint
from crucible.engines.vllm import ENVIRONMENT
from crucible.settings import Model, load_params

CONTEXT_LENGTH = 256
GPU_DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
INT8 = "int8-hadamard64"
LOCAL_ENGINES = {
    "cpu-kernels": ("cpu", "float32"),
    "cpu-transformers": ("cpu", "bfloat16"),
    "gpu-float32": (GPU_DEVICE, "float32"),
    "gpu-bfloat16": (GPU_DEVICE, "bfloat16"),
    "gpu-int8": (GPU_DEVICE, INT8),
}
VLLM_ENGINE = {"kind": "vllm", "precision": "float32", "memory": 0.2, "eager": True}
ENGINE_NAMES = [*LOCAL_ENGINES, "llama.cpp", "llama.cpp-chat", "vllm", "vllm-server"]


def create_model(directory):
    if name := os.environ.get("CRUCIBLE_TEST_MODEL"):
        return random_model.build_model(
            load_params(Path(__file__).parents[2] / "params.yaml").models[name].size, directory, CONTEXT_LENGTH
        )
    snapshot = huggingface_hub.snapshot_download(
        SMALL_MODEL["name"], revision=SMALL_MODEL["revision"], allow_patterns=["*.json", "*.txt", "model.safetensors"]
    )
    for path in filter(Path.is_file, Path(snapshot).iterdir()):
        shutil.copyfile(path, directory / path.name)
    config = json.loads((directory / "config.json").read_text()) | {"max_position_embeddings": CONTEXT_LENGTH}
    (directory / "config.json").write_text(json.dumps(config))
    return Model(name=str(directory), revision=checkpoint.compute_directory_revision(directory), cache_gb=0.5)


def override_settings(model, **settings):
    return Model.model_validate(model.model_dump() | settings)


@contextmanager
def start_engine(name, model, directory):
    """Start the server of the engine `name` if it has one, and yield `model` configured for that engine."""
    if name in LOCAL_ENGINES:
        device, precision = LOCAL_ENGINES[name]
        if not device:
            pytest.skip("There is no GPU.")
        yield override_settings(model, precision=precision, engine={"kind": "local", "device": device})
    elif name == "vllm":
        require_vllm()
        yield override_settings(model, engine=VLLM_ENGINE)
    else:
        with (start_vllm_server if name == "vllm-server" else start_llama_server)(model, directory) as url:
            api = "chat" if name.endswith("chat") else name.removesuffix("-server")
            yield override_settings(
                model, engine={"kind": "server", "api": api, "url": url, "concurrency": 4, "attempts": 2}
            )


def require_vllm():
    if not find_spec("vllm"):
        pytest.skip("vLLM is not installed: run `make test-engines`.")


def start_llama_server(model, directory):
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on the PATH.")
    from benchmarks.gguf_export import export_gguf

    if not (file := directory / "model.gguf").exists():
        network, renderer = checkpoint.load_model(model)
        export_gguf(network, renderer.tokenizer, file)
    command = [
        "llama-server",
        "--model",
        file,
        "--alias",
        model.name,
        "--parallel",
        4,
        "--ctx-size",
        4 * CONTEXT_LENGTH,
    ]
    return run_server([*command, "--no-webui"], directory)


def start_vllm_server(model, directory, *options):
    require_vllm()
    # `vllm serve` looks up a distribution named vllm, which the CPU build is not.
    command = [sys.executable, "-m", "vllm.entrypoints.launchers.api_server.entry", "--model", model.name]
    command += ["--dtype", "float32", "--enforce-eager"]
    # Defaults that would truncate the distribution, unless each request overrides them.
    defaults = json.dumps({"top_k": 3, "min_p": 0.2, "repetition_penalty": 1.5})
    limits = ["--gpu-memory-utilization", 0.2, "--kv-cache-memory-bytes", 2**29]
    return run_server([*command, *limits, *(options or ["--override-generation-config", defaults])], directory)


@contextmanager
def run_server(command, directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command, log = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)], directory / f"{port}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | ENVIRONMENT) as server,
    ):
        try:
            while not _is_healthy(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, log.read_text()[-3000:]
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def _is_healthy(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(url).is_success
