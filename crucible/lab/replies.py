"""The reply schemas of live mode's calls. Indices in them start at 1, as in the prompts.

Class names, field names and class docstrings all appear in the JSON Schema, which is hashed into the keys of saved
calls. Renaming a class here, or adding a docstring to one, breaks the replay of saved journeys.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from crucible.lab.journey import Comparison, FrozenModel, Invariant, Output

Label = Annotated[str, Field(min_length=1, max_length=40)]
Sentence = Annotated[str, Field(min_length=1, max_length=300)]
Passage = Annotated[str, Field(min_length=1, max_length=600)]


class Claim(FrozenModel):
    passage: int
    label: Label
    note: Sentence


class Link(Claim):
    claim: Literal[1, 2]


class Charted(FrozenModel):
    claims: list[Claim] = Field(min_length=2, max_length=2)
    prerequisites: list[Link] = Field(min_length=1, max_length=2)
    assumptions: list[Link] = Field(min_length=1, max_length=2)
    boundaries: list[Link] = Field(min_length=1, max_length=3)
    question: Passage


class Rival(FrozenModel):
    statement: Sentence
    weight: Literal[1, 2, 3, 4, 5, 6, 7, 8, 9]
    evidence_for: Sentence
    evidence_against: Sentence


class Planned(FrozenModel):
    purpose: Sentence
    constraints: list[Sentence] = Field(min_length=1, max_length=3)
    outputs: list[Output] = Field(min_length=1, max_length=6)
    code: str
    invariants: list[Invariant] = Field(min_length=1, max_length=4)
    expectations: list[Comparison] = Field(min_length=2, max_length=4)


class Designed(FrozenModel):
    hypotheses: list[Rival] = Field(min_length=2, max_length=4)
    experiment: Planned


class Revision(FrozenModel):
    hypothesis: int
    observation: str
    effect: Literal["supports", "weakens"]
    reason: Sentence


class Task(FrozenModel):
    setting: Passage
    question: Sentence
    options: list[Sentence] = Field(min_length=3, max_length=3)
    answer: Literal[1, 2, 3]
    explanation: Passage


class Inconclusive(FrozenModel):
    not_proved: list[Sentence] = Field(min_length=1, max_length=3)
    transfer: Task


class Concluded(FrozenModel):
    revisions: list[Revision] = Field(max_length=4)
    distinction: Passage
    not_proved: list[Sentence] = Field(min_length=1, max_length=3)
    transfer: Task


def build_schema(reply_type: type[FrozenModel], **allowed_values: Sequence[object]) -> dict[str, Any]:
    """Return the JSON Schema of `reply_type`, with an enum constraint on each field named in `allowed_values`."""
    schema = reply_type.model_json_schema()
    for definition in schema.get("$defs", {}).values():
        for name in allowed_values.keys() & definition["properties"].keys():
            definition["properties"][name]["enum"] = list(allowed_values[name])
    return schema
