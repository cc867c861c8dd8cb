"""The `uniform` engine: a random policy with no model, which measures what a game's structure achieves alone."""

import math
from collections import deque
from collections.abc import Iterator
from random import Random

from crucible.core import ChatRequest, CrucibleError, Engine, FlopsModel, Generation, Job, ModelReply, Segment
from crucible.engines.request_kinds import require_request_kind
from crucible.settings.engines import UniformSettings
from crucible.settings.models import Model


class UniformEngine(Engine):
    flops_model = FlopsModel(0, 0, 0)
    provenance = {"engine": "uniform", "hardware": "none"}

    def __init__(self, model: Model, settings: UniformSettings) -> None:
        """The engine has no state."""

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        while queue:
            request = (job := queue.popleft()).request
            require_request_kind(request, ChatRequest)
            if not (isinstance(request, ChatRequest) and request.options):
                raise CrucibleError("The engine uniform needs a game's actions as `options`; got a request with none.")
            action, logprob = Random(request.seed).choice(request.options), -math.log(len(request.options))
            yield job, Generation(action, "end", round(logprob, 4), (), Segment(request.key[:12], 0))
