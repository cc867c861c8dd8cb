"""A process reward model (PRM), which scores every step in one forward pass."""

from typing import ClassVar

from crucible.core import Call, RewardRequest, Trace
from crucible.core.sections import Name
from crucible.verifiers.base import ScoringContext, Verifier
from crucible.verifiers.families import compute_layout_digest


class RewardVerifier(Verifier):
    requires_reward_model: ClassVar[bool] = True

    model: Name

    def build_calls(self, trace: Trace, context: ScoringContext) -> list[Call]:
        model = context.models[self.model]
        request = RewardRequest(
            **model.request_fields,
            template=compute_layout_digest(model.family, model.marker),
            problem=context.problem.digest,
            trace=trace.keys,
            separator=context.separator,
        )
        return [Call(request, context.problem, trace, self.model)]
