"""The data model of a saved journey. docs/journeys.md describes the format, to which fields may only be added.

`Output` and `Invariant` are also part of the hashed reply schemas: see `crucible.lab.replies`. Validation messages are
sent to the model in repair prompts.
"""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field, model_validator

from crucible.lab import comparisons

FORMAT_VERSION = 1
STAGES = ("The Forge", "Concept Atlas", "Diagnostic", "Hypotheses", "Live Lab", "Evidence", "Model Update", "Transfer")
FORGE, ATLAS, DIAGNOSTIC, HYPOTHESES, LIVE_LAB, EVIDENCE, UPDATE, TRANSFER = range(1, 9)
CONFIDENCES = {40: "a hunch", 60: "likelier than not", 80: "fairly sure", 95: "almost certain"}
_FIRST_STAGE_BY_FIELD = {
    "atlas": ATLAS,
    "diagnostic": ATLAS,
    "hypotheses": HYPOTHESES,
    "experiment": HYPOTHESES,
    "execution": EVIDENCE,
    "update": UPDATE,
    "transfer": UPDATE,
}

Comparison = Annotated[str, Field(pattern=comparisons.COMPARISON_PATTERN)]
Index = Annotated[int, Field(ge=0)]
Weight = Annotated[float, Field(ge=0, le=1)]
ConceptKind = Literal["claim", "prerequisite", "assumption", "boundary"]


class FrozenModel(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def format_validation_error(error: pydantic.ValidationError) -> str:
    messages = (
        ": ".join(filter(None, [".".join(map(str, detail["loc"])), detail["msg"].removeprefix("Value error, ")]))
        for detail in error.errors()[:4]
    )
    return "; ".join(messages)[:600]


def _require_condition(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


class Source(FrozenModel):
    title: str
    text: str
    objective: str


class Concept(FrozenModel):
    kind: ConceptKind
    label: str
    note: str
    quote: str
    bears_on: list[Index] = []
    """Indices into the atlas's claims."""


class Diagnostic(FrozenModel):
    question: str
    positions: list[str] = []
    """The answers to choose from. Only a checked journey has them, since it does not interpret free text."""


class Prediction(FrozenModel):
    words: str
    confidence: Annotated[int, Field(ge=1, le=99)]
    position: Index | None = None


class Hypothesis(FrozenModel):
    statement: str
    weight: Weight
    evidence_for: str
    evidence_against: str


class Output(FrozenModel):
    name: Annotated[str, Field(pattern=f"^{comparisons.NAME_PATTERN}$")]
    type: Literal["number", "boolean"]
    meaning: Annotated[str, Field(min_length=1, max_length=160)]


class Invariant(FrozenModel):
    statement: Annotated[str, Field(min_length=1, max_length=160)]
    test: Comparison


class Experiment(FrozenModel):
    purpose: str
    constraints: list[str]
    outputs: list[Output]
    code: str
    invariants: list[Invariant] = Field(min_length=1)
    expectations: list[Annotated[list[Comparison], Field(min_length=1)]]
    """For each hypothesis, the comparisons that must all pass if it is true."""
    references: list[str] = []
    """The names of values that the lab computes independently of the code, for invariants to compare with."""

    @property
    def output_schema(self) -> dict[str, object]:
        properties = {output.name: {"type": output.type} for output in self.outputs}
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    @model_validator(mode="after")
    def _validate_comparisons(self) -> Self:
        output_names = [output.name for output in self.outputs]
        names = [*output_names, *self.references, *comparisons.CONSTANTS]
        _require_condition(len(set(names)) == len(names), "the outputs need distinct names, and not true or false")
        scopes = [(invariant.test, [*output_names, *self.references]) for invariant in self.invariants]
        scopes += [(comparison, output_names) for expectation in self.expectations for comparison in expectation]
        for comparison, scope in scopes:
            left, _, right = comparison.split()
            variables = {left, *comparisons.list_variables(comparison)}
            _require_condition(variables <= set(scope), f"`{comparison}` may name only {', '.join(scope)}")
            _require_condition(left != right, f"`{comparison}` compares an output with itself")
        distinct_count = len(set(map(frozenset, self.expectations)))
        _require_condition(distinct_count > 1, "the hypotheses must expect different results")
        return self


class Execution(FrozenModel):
    sandbox: str
    output: str
    failure: str | None
    references: dict[str, float] = {}


class Attempt(FrozenModel):
    experiment: Experiment
    execution: Execution


class WeightChange(FrozenModel):
    hypothesis: Index
    observation: str
    reason: str
    weight: Weight


class Update(FrozenModel):
    changes: list[WeightChange]
    distinction: str | None
    not_proved: list[str]


class Transfer(FrozenModel):
    setting: str
    question: str
    options: list[str]
    answer: Index
    explanation: str


class Answer(FrozenModel):
    option: Index
    words: str


class ModelCall(FrozenModel):
    purpose: str
    key: str
    """A digest of the original prompt and its schema. A repair has the key of the call that it repairs."""
    destination: str
    prompt: str
    reply: str
    fault: str | None


class Journey(FrozenModel):
    format: Literal[1] = 1
    checked: str | None
    """The name of a checked journey, or None for a live one."""
    stage: Annotated[int, Field(ge=FORGE, le=TRANSFER)] = FORGE
    source: Source
    atlas: list[Concept] = []
    diagnostic: Diagnostic | None = None
    prediction: Prediction | None = None
    hypotheses: list[Hypothesis] = []
    experiment: Experiment | None = None
    execution: Execution | None = None
    discarded: list[Attempt] = []
    update: Update | None = None
    transfer: Transfer | None = None
    answer: Answer | None = None
    calls: list[ModelCall] = []

    @model_validator(mode="after")
    def _validate_stage_fields(self) -> Self:
        for name, first_stage in _FIRST_STAGE_BY_FIELD.items():
            is_expected = self.stage >= first_stage
            _require_condition(bool(getattr(self, name)) == is_expected, f"its {name} does not fit stage {self.stage}")
        _require_condition(self.prediction or self.stage <= DIAGNOSTIC, "it has results and no prediction")
        return self

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        claim_count = sum(concept.kind == "claim" for concept in self.atlas)
        for concept in self.atlas:
            quote = " ".join(concept.quote.split())
            _require_condition(
                quote and quote in " ".join(self.source.text.split()), f"{quote[:60]!r} is not in the source"
            )
            _require_condition(
                max(concept.bears_on, default=-1) < claim_count, f"{concept.label!r} bears on a missing claim"
            )
        if self.prediction:
            indices = range(len(self.diagnostic.positions)) if self.diagnostic else ()
            _require_condition(
                self.prediction.position in (indices or [None]), "the position is not one of those stated"
            )
        if self.experiment:
            _require_condition(
                len(self.experiment.expectations) == len(self.hypotheses), "each hypothesis needs one expectation"
            )
        if self.experiment and self.execution:
            _require_condition(
                set(self.execution.references) == set(self.experiment.references), "its references differ"
            )
        for change in self.update.changes if self.update else ():
            _require_condition(change.hypothesis < len(self.hypotheses), "a change names a missing hypothesis")
        option_count = len(self.transfer.options) if self.transfer else 0
        _require_condition(
            not self.transfer or self.transfer.answer < option_count, "the transfer's key is not one of its options"
        )
        _require_condition(not self.answer or self.answer.option < option_count, "the answer is not one of the options")
        return self

    def replace_fields(self, **changes: object) -> Journey:
        """Return a validated copy with `changes` applied."""
        return Journey.model_validate(dict(self) | changes)
