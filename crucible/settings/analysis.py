"""Claims, and the settings of the statistical analysis."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from crucible.core.sections import Name, Section, Text
from crucible.strategies import get_strategy_spec


class ClaimSide(Section):
    """One side of a comparison. With no `n`, its curve is interpolated at the other side's compute."""

    study: Name
    strategy: Name
    verifier: Name | None = None
    n: PositiveInt | None = None

    @field_validator("strategy")
    @classmethod
    def _reject_privileged(cls, strategy: str) -> str:
        if get_strategy_spec(strategy).is_privileged:
            raise ValueError(f"{strategy} sees the reference, so it cannot be a side of a claim")
        return strategy


class Claim(Section):
    """The claim that `treatment` is more accurate than `baseline`. One with neither is reserved for a later study."""

    statement: Text
    treatment: ClaimSide | None = None
    baseline: ClaimSide | None = None
    frontier: bool = False
    """Instead of sides: the frontier's rule chooses better than any constant choice."""

    @model_validator(mode="after")
    def _validate_sides(self) -> Self:
        if (self.treatment is None) != (self.baseline is None):
            given = "treatment" if self.treatment else "baseline"
            raise ValueError(f"give both treatment and baseline, or neither; got only {given}")
        if self.frontier and self.treatment:
            raise ValueError("frontier is true, so the claim has no sides; remove treatment and baseline")
        if self.treatment and self.baseline and self.treatment.n is None and self.baseline.n is None:
            raise ValueError("one side needs an n, the claim's primary budget; set treatment.n or baseline.n")
        return self


class Analysis(Section):
    confidence: float = Field(default=0.95, gt=0, lt=1)
    resamples: int = Field(default=20_000, ge=100)
    seed: int = Field(default=0, ge=0)
    ranking_budget: PositiveInt = 4


class Coverage(Section):
    """The grid of the simulation that measures the coverage of the intervals."""

    problems: list[PositiveInt]
    accuracies: list[Annotated[float, Field(gt=0, lt=1)]]
    correlations: list[Annotated[float, Field(gt=0, lt=1)]]
    seeds: PositiveInt
    trials: PositiveInt
