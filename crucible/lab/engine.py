"""A live-mode model backed by one of Crucible's engines."""

import json
from collections import deque
from functools import cached_property

from crucible.core import (
    ChatRequest,
    CrucibleError,
    Engine,
    Generation,
    Job,
    Message,
    OutputReference,
    Trace,
    compute_digest,
)
from crucible.engines import open_engine, resolve_revision
from crucible.lab.live import ModelRequest
from crucible.lab.prompts import SYSTEM
from crucible.settings.engines import ServerSettings
from crucible.settings.models import UNPINNED_REVISION, Model, assign_engines

TEMPERATURE = 0.4
MAX_TOKENS = 4096


class EngineModel:
    def __init__(self, model: Model, max_tokens: int = MAX_TOKENS, seed: int = 0) -> None:
        self._model, self.max_tokens, self.seed = model, max_tokens, seed

    @property
    def destination(self) -> str:
        if isinstance(server := self._model.engine, ServerSettings):
            return f"the server at {server.url}, for {server.served_as or self._model.name}"
        return f"{self._model.name}, which runs on this machine"

    def generate_reply(self, request: ModelRequest) -> str:
        model, engine = self._model_and_engine
        messages = (Message("system", (SYSTEM,)), Message("user", (OutputReference("", request.prompt),)))
        chat_request = ChatRequest(
            *(model.name, model.revision, model.precision_key, compute_digest(request.prompt, 16), request.key, ()),
            *(self.seed, request.sample_index, TEMPERATURE, self.max_tokens),
            schema=json.dumps(request.schema),
        )
        ((_, reply),) = engine.serve(deque([Job(chat_request, None, "", Trace(), messages)]))
        assert isinstance(reply, Generation)
        if reply.finish_reason == "refused":
            raise CrucibleError(f"The endpoint of {model.name} refused the prompt. Reword the material.")
        if not reply.output.tokens:
            raise CrucibleError(f"The prompt does not fit the context of {model.name}. Use less material.")
        return reply.text

    @cached_property
    def _model_and_engine(self) -> tuple[Model, Engine]:
        try:
            (model,) = assign_engines({self._model.name: self._model}, None).values()
        except ValueError as error:
            raise CrucibleError(f"{error}.") from None
        if model.revision == UNPINNED_REVISION and model.size != "unknown":
            model = model.model_copy(update={"revision": resolve_revision(model.name)})
        return model, open_engine(model)
