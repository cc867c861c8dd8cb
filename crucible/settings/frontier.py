"""The domains of the frontier map, and how its prediction is scored."""

from typing import Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from crucible.core.sections import Name, Section, Text


class Domain(Section):
    """A point on the map: a study's policy, under one of its verifiers."""

    study: Name
    verifier: Name
    feedback: Text
    bigger: Name | None = None
    """A study of the bigger model on the same problems."""
    budget: PositiveFloat | None = None
    """In answers of the bigger model. With it, the domain is scored."""
    moved_from: Text | None = None
    """The domain with the same problems and without this harness."""


class Frontier(Section):
    pilot: PositiveInt
    scored: PositiveInt
    """A domain is scored on all its problems after the pilot, if there are at least this many."""
    fewest_domains: PositiveInt
    training_tokens: dict[Name, PositiveFloat]
    domains: dict[Text, Domain]

    @model_validator(mode="after")
    def _validate_domains(self) -> Self:
        if unknown := {domain.moved_from for domain in self.domains.values()} - {None, *self.domains}:
            raise ValueError(f"moved_from names {unknown.pop()!r}, which is not in domains")
        for name, domain in self.domains.items():
            if domain.budget and not domain.bigger:
                raise ValueError(f"domain {name!r} has budget={domain.budget}, so it needs a bigger study")
        return self
