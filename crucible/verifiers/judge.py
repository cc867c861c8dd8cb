"""A frozen language model that is asked whether a solution is correct."""

from typing import Self

from pydantic import model_validator

from crucible.core import Call, JudgeRequest, Trace, split_steps
from crucible.core.sections import PromptSettings, Text
from crucible.verifiers.base import CombineMethod, ScoringContext, Verifier


class JudgeVerifier(Verifier, PromptSettings):
    """The score is the probability of the token `yes`, normalised against the token `no`."""

    combine: CombineMethod = "last"
    yes: Text = "Yes"
    no: Text = "No"

    @model_validator(mode="after")
    def _validate_placeholders(self) -> Self:
        self.require_placeholder("{question}")
        self.require_placeholder("{solution}")
        return self

    def build_calls(self, trace: Trace, context: ScoringContext) -> list[Call]:
        """A call gives one score, so to combine steps, a trace needs its parent's calls and one for each new step."""
        if self.combine == "last":
            return [self._build_call(trace, context)]
        parent_calls = context.get_calls(trace.parent) if len(trace.keys) > 1 else []
        part_steps = [len(split_steps(part.text, context.separator)) for part in trace.parts]
        step_counts = range(len(parent_calls) + 1, max(sum(part_steps), 1) + 1)
        if len(step_counts) == 1 and set(part_steps) <= {1}:
            return [*parent_calls, self._build_call(trace, context)]
        return [*parent_calls, *(self._build_call(trace, context, step_count) for step_count in step_counts)]

    def _build_call(self, trace: Trace, context: ScoringContext, step_count: int | None = None) -> Call:
        request = JudgeRequest.build_shared(
            **context.models[self.model].request_fields,
            template=self.template.digest,
            problem=context.problem.digest,
            trace=trace.keys,
            yes=self.yes,
            no=self.no,
            separator=context.separator if step_count else None,
            steps=step_count,
        )
        return Call(request, context.problem, trace, self.model, self.template)
