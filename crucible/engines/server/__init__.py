"""The `server` engine: a model behind an HTTP server at the URL that the user configured."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from crucible.core import CrucibleError, Engine, Job, ModelReply
from crucible.engines import checkpoint, exchanges, reward_heads
from crucible.engines.exchanges import Exchange, TokenExchangeFactory
from crucible.engines.server.chat_api import ChatApi
from crucible.engines.server.client import PARSE_ERRORS, NonRetryableError, ServerClient
from crucible.engines.server.thread_backend import ThreadBackend
from crucible.engines.server.token_apis import LlamaApi, VllmApi
from crucible.settings.engines import ServerSettings
from crucible.settings.models import Model

_TOKENISER_PROBE = "The ferry's 48 cars make seven crossings"
"""Different tokenisers encode this text to different ids."""
_TOKEN_APIS: dict[str, type[VllmApi | LlamaApi]] = {"vllm": VllmApi, "llama.cpp": LlamaApi}


class ServerEngine(Engine):
    def __init__(self, model: Model, settings: ServerSettings) -> None:
        self._client, self._settings = ServerClient(settings), settings
        self.flops_model = (model.is_chat_only and model.declared_flops_model) or checkpoint.compute_flops_model(model)
        served_name = settings.served_as or model.name
        model_entry = self._fetch_model_entry(served_name)
        self.provenance: dict[str, Any] = {
            "engine": "server",
            "hardware": "not reported",
            "recipe": model.precision_key,
            "served_as": served_name,
        }
        self._api: ChatApi | VllmApi | LlamaApi
        self._start_exchange: Callable[[Job], Exchange]
        if settings.api == "chat":
            self._api = ChatApi(self._client, served_name)
            self._start_exchange = self._api.start_exchange
            self.unsupported_capabilities = self._api.unsupported_capabilities
        else:
            self._api, self._start_exchange = self._connect_token_api(model, model_entry)
            if model.family:
                reward_heads.validate_reward_head(self, model)
        self.provenance |= self._api.provenance

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        backend = ThreadBackend(self._client, self._api.send_request, self._settings.concurrency)
        return exchanges.run_exchanges(queue, self._start_exchange, backend)

    def close(self) -> None:
        self._client.close()

    def _connect_token_api(
        self, model: Model, model_entry: dict[str, Any]
    ) -> tuple[VllmApi | LlamaApi, TokenExchangeFactory]:
        """Connect to a server that accepts token ids, and check that it has the tokeniser and size of `model`."""
        url, api_type = self._settings.url, _TOKEN_APIS[self._settings.api]
        try:
            api = api_type(self._client, model_entry)
        except (NonRetryableError, *PARSE_ERRORS):
            raise CrucibleError(f"{url} does not respond as a {self._settings.api} server. Check engine.api.") from None
        config = checkpoint.load_config(model)
        renderer, hidden_size = checkpoint.load_prompt_renderer(model, config), config.get_text_config().hidden_size
        if tuple(api.tokenise(_TOKENISER_PROBE)) != renderer.encode(_TOKENISER_PROBE):
            raise CrucibleError(f"The model at {url} does not have the tokeniser of {model.name}.")
        if model_entry.get("meta", {}).get("n_embd", hidden_size) != hidden_size:
            raise CrucibleError(f"The model at {url} does not have the hidden size of {model.name}, {hidden_size}.")
        return api, TokenExchangeFactory(renderer, api.context_length, api.context_hint)

    def _fetch_model_entry(self, name: str) -> dict[str, Any]:
        """Find `name` in the server's model list. Some servers accept any name for the one model that they have.

        A chat endpoint need not have a list, and the entry is then empty.
        """
        is_chat = self._settings.api == "chat"
        path = "/models" if is_chat else "/v1/models"
        try:
            entries = self._client.send_request(path, None, partial(_index_models, is_optional=is_chat))
        except NonRetryableError:
            if is_chat:
                return {}
            raise
        if entries is None:
            return {}
        if name not in entries:
            served_names = self._client.redact_key(", ".join(map(repr, list(entries)[:10])))
            raise CrucibleError(
                f"{self._settings.url} serves {served_names}, and not {name!r}. "
                "If it serves this model under another name, set served_as."
            )
        return entries[name]


def _index_models(response: Any, *, is_optional: bool) -> dict[str, Any] | None:
    if is_optional and not (isinstance(response, dict) and "data" in response):
        return None
    return {str(entry["id"]): entry for entry in response["data"]}
