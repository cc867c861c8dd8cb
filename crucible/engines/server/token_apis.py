"""The HTTP APIs of vLLM and llama.cpp, which accept and return token ids."""

import math
from collections.abc import Sequence
from typing import Any

from crucible.core import CrucibleError
from crucible.engines.exchanges import (
    BackendRequest,
    CompletionRequest,
    CompletionResponse,
    LogprobRequest,
    PoolingRequest,
    build_vllm_sampling_options,
)
from crucible.engines.server.client import ServerClient

CANDIDATE_LOGIT_BIAS = 100
"""Added to every candidate's logit, it preserves their odds and makes every other token negligible."""


def _require_condition(condition: bool, message: str) -> None:
    """Raise ValueError, which makes the client retry the request."""
    if not condition:
        raise ValueError(message)


def _require_token_counts(
    request: CompletionRequest, tokens: Sequence[int], prompt_count: int, completion_count: int
) -> None:
    _require_condition(prompt_count == len(request.tokens), f"{prompt_count=}; expected {len(request.tokens)}")
    _require_condition(completion_count == len(tokens), f"{completion_count=}, but {len(tokens)} tokens were returned")


class VllmApi:
    context_hint = "Start the server with a larger --max-model-len."

    def __init__(self, client: ServerClient, model_entry: dict[str, Any]) -> None:
        self._client, self._model_name = client, model_entry["id"]
        self.context_length = int(model_entry["max_model_len"])
        self.provenance = {
            "vllm": client.send_request(
                "/version", None, lambda response: client.redact_secret(str(response["version"]))
            )
        }

    def tokenise(self, text: str) -> list[int]:
        body = {"model": self._model_name, "prompt": text, "add_special_tokens": False}
        return self._client.send_request("/tokenize", body, lambda response: response["tokens"])

    def send_request(self, request: BackendRequest) -> Any:
        if isinstance(request, PoolingRequest):
            body = {
                "model": self._model_name,
                "input": request.tokens,
                "task": "token_classify",
                "use_activation": False,
            }
            return self._client.send_request("/pooling", body, _parse_pooling_response)
        body = {
            "model": self._model_name,
            "prompt": request.tokens,
            "return_token_ids": True,
            "return_tokens_as_token_ids": True,
        }
        if isinstance(request, LogprobRequest):
            body |= {
                "max_tokens": 1,
                "temperature": 0,
                "logprobs": len(request.candidate_tokens),
                "logprob_token_ids": request.candidate_tokens,
            }
            return self._client.send_request(
                "/v1/completions", body, lambda response: self._parse_logprobs(request, response)
            )
        body |= build_vllm_sampling_options(request) | {"watermarking": False}
        if request.schema is not None:
            body["structured_outputs"] = {"json": request.schema}
        return self._client.send_request(
            "/v1/completions", body, lambda response: self._parse_completion(request, response)
        )

    @staticmethod
    def _parse_logprobs(request: LogprobRequest, response: Any) -> list[float]:
        (logprobs,) = response["choices"][0]["logprobs"]["top_logprobs"]
        return [float(logprobs[f"token_id:{token}"]) for token in request.candidate_tokens]

    @staticmethod
    def _parse_completion(request: CompletionRequest, response: Any) -> CompletionResponse:
        (choice,), usage = response["choices"], response["usage"]
        finish_reason = choice["finish_reason"]
        _require_condition(finish_reason in ("stop", "length"), f"{finish_reason=}; expected stop or length")
        _require_token_counts(request, choice["token_ids"], usage["prompt_tokens"], usage["completion_tokens"])
        return CompletionResponse(choice["token_ids"], list(map(float, choice["logprobs"]["token_logprobs"])))


def _parse_pooling_response(response: Any) -> list[tuple[float, ...]]:
    rows = [tuple(map(float, row)) for row in response["data"][0]["data"]]
    _require_condition(bool(rows), "data is empty; expected rows of scores")
    return rows


class LlamaApi:
    context_hint = "Start the server with a larger --ctx-size, which its slots share."

    def __init__(self, client: ServerClient, model_entry: dict[str, Any]) -> None:
        self._client, self._model_name = client, model_entry["id"]
        self.context_length, build_info = client.send_request(
            "/props",
            None,
            lambda response: (int(response["default_generation_settings"]["n_ctx"]), response["build_info"]),
        )
        self.provenance = {
            "llama.cpp": client.redact_secret(str(build_info)),
            "weights_bytes": int(model_entry["meta"]["size"]),
        }

    def tokenise(self, text: str) -> list[int]:
        return self._client.send_request(
            "/tokenize", {"content": text, "add_special": False}, lambda response: response["tokens"]
        )

    def send_request(self, request: BackendRequest) -> Any:
        if isinstance(request, PoolingRequest):
            raise CrucibleError("A llama.cpp server cannot run a reward model. Give the model another engine.")
        # Only these samplers run, in this order. The default order truncates the distribution before the temperature.
        body = {
            "model": self._model_name,
            "prompt": request.tokens,
            "samplers": ["temperature", "top_p"],
            "cache_prompt": True,
        }
        body |= {"mirostat": 0, "dynatemp_range": 0, "ignore_eos": False, "grammar": "", "n_cmpl": 1}
        if isinstance(request, LogprobRequest):
            body |= {"n_predict": 1, "temperature": 1, "top_p": 1, "seed": 0, "post_sampling_probs": True}
            body |= {
                "n_probs": len(request.candidate_tokens),
                "logit_bias": [[token, CANDIDATE_LOGIT_BIAS] for token in request.candidate_tokens],
            }
            return self._client.send_request(
                "/completion", body, lambda response: self._parse_logprobs(request, response)
            )
        body |= {
            "n_predict": request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
        }
        body |= {"stop": [request.stop] if request.stop else [], "n_probs": 1, "post_sampling_probs": False}
        body |= {"return_tokens": True}
        if request.schema is not None:
            # llama.cpp ignores a schema that comes with a grammar, even an empty one.
            del body["grammar"]
            body["json_schema"] = request.schema
        return self._client.send_request(
            "/completion", body, lambda response: self._parse_completion(request, response)
        )

    def _parse_logprobs(self, request: LogprobRequest, response: Any) -> list[float]:
        self._require_same_model(response)
        prompt_count = response["tokens_evaluated"]
        _require_condition(prompt_count == len(request.tokens), f"{prompt_count=}; expected {len(request.tokens)}")
        probabilities = {
            option["id"]: option["prob"] for option in response["completion_probabilities"][0]["top_probs"]
        }
        candidate_probabilities = [probabilities.get(token, 0) for token in request.candidate_tokens]
        candidate_mass = sum(candidate_probabilities)
        _require_condition(math.isclose(candidate_mass, 1, abs_tol=1e-4), f"{candidate_mass=}; expected 1")
        return [math.log(max(probability, 1e-30)) for probability in candidate_probabilities]

    def _parse_completion(self, request: CompletionRequest, response: Any) -> CompletionResponse:
        self._require_same_model(response)
        stop_type = response["stop_type"]
        _require_condition(stop_type in ("eos", "word", "limit"), f"{stop_type=}; expected eos, word or limit")
        _require_token_counts(request, response["tokens"], response["tokens_evaluated"], response["tokens_predicted"])
        # llama.cpp reports no logprob for the stop string's tokens, or for a token that ends inside a character.
        reported_tokens = response.get("completion_probabilities", [])[::-1]
        logprobs = [
            float(reported_tokens.pop()["logprob"]) if reported_tokens and reported_tokens[-1]["id"] == token else None
            for token in response["tokens"]
        ]
        return CompletionResponse(response["tokens"], logprobs)

    def _require_same_model(self, response: Any) -> None:
        """llama.cpp accepts any model name, so a restart with another model would otherwise go unnoticed."""
        if response["model"] != self._model_name:
            raise CrucibleError(
                f"{self._client.base_url} now serves {response['model']!r}, and not {self._model_name!r}."
            )
