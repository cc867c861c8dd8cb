"""A study: its problems, policy, verifiers and arms."""

import sys
from collections import Counter
from functools import cached_property
from typing import Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from crucible.core import AnswerFormat, AnswerType, CrucibleError, PolicyConfig
from crucible.core.answer_formats import compile_answer_pattern, parse_answer_type
from crucible.core.sections import Name, PromptSettings, Section, Text
from crucible.settings.engines import EngineSettings
from crucible.settings.problems import ProblemSettings
from crucible.strategies.harnesses import HARNESSES
from crucible.verifiers import VerifierSettings


class Policy(PromptSettings):
    temperature: float = Field(ge=0)
    max_tokens: PositiveInt
    top_p: float | None = Field(default=None, gt=0, lt=1)
    separator: Text = "\n\n"
    """The text that ends a step."""
    moves: bool = False
    """Play a game by choosing among its legal actions, instead of in free text."""

    @model_validator(mode="after")
    def _validate_prompt(self) -> Self:
        self.require_placeholder("{question}")
        self.require_placeholder("{solution}", is_expected=False)
        if "\\n" in self.separator:
            raise ValueError("separator holds a backslash and an n; write a line break in double quotes")
        return self


class ProofJudge(Section):
    """The model that marks proofs. It is part of the measurement, and not of any strategy."""

    model: Name
    max_tokens: PositiveInt
    temperature: float = Field(default=0, ge=0)


class Arm(Section):
    """A strategy at a budget. With a problem and a seed, it makes one run."""

    strategy: Name
    n: PositiveInt
    verifier: Name | None = None
    problems: PositiveInt | None = None
    """Run only this many, from the start of the study's problems."""

    @property
    def name(self) -> str:
        return f"{self.strategy}{f'({self.verifier})' if self.verifier else ''}@{self.n}"


class Study(Section):
    problems: ProblemSettings
    seeds: list[int] = Field(min_length=1)
    policy: Policy
    verifiers: dict[Name, VerifierSettings] = {}
    arms: list[Arm] = Field(min_length=1)
    options: dict[Name, dict[Name, PositiveInt | PositiveFloat]] = {}
    """By strategy, the values of its keyword arguments."""
    engine: EngineSettings | None = None
    """The default for each model that names no engine."""
    proof_judge: ProofJudge | None = None
    attempt_seeds: list[int] = Field(default=list(range(-8, 0)), min_length=1)
    """The seeds of the earlier attempts that a conditioned harness shows its reviewer."""
    program_flops: float = Field(default=0, ge=0)
    """The cost of each call to a program."""
    answer_type: AnswerType | None = None
    """For every problem, except the rows of a file that state their own."""
    answer_pattern: Text | None = None

    @property
    def answer_format(self) -> AnswerFormat:
        return AnswerFormat(self.answer_type, pattern=self.answer_pattern)

    @cached_property
    def policy_config(self) -> PolicyConfig:
        return PolicyConfig(self.policy.template, self.policy.max_tokens, tuple(self.attempt_seeds))

    @property
    def model_roles(self) -> list[Any]:
        """The sections that name a `model`: the policy, some verifiers and any proof judge."""
        return [role for role in (self.policy, *self.verifiers.values(), self.proof_judge) if hasattr(role, "model")]

    def get_problem_limit(self, arm: Arm) -> int:
        """Return the maximum number of problems that `arm` runs on."""
        return min(arm.problems or sys.maxsize, self.problems.count or sys.maxsize)

    @field_validator("answer_type", "answer_pattern", mode="before")
    @classmethod
    def _parse_answer_setting(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return value
        try:
            return (
                parse_answer_type(value) if info.field_name == "answer_type" else compile_answer_pattern(value).pattern
            )
        except CrucibleError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _validate_game_settings(self) -> Self:
        policy, game, program_flops = self.policy, self.problems.game, self.program_flops
        needs_game = policy.moves or any(verifier.requires_game for verifier in self.verifiers.values())
        if needs_game and not (game and program_flops):
            raise ValueError(
                f"policy.moves and the checker need a game in problems.game, and program_flops > 0; "
                f"got {game=}, {program_flops=}"
            )
        if policy.moves and (policy.opening or policy.separator != "\n"):
            raise ValueError(
                'policy.moves requires no opening, and the separator "\\n"; '
                f"got opening={policy.opening!r}, separator={policy.separator!r}"
            )
        return self

    @model_validator(mode="after")
    def _validate_arms(self) -> Self:
        for field, values in ("seeds", self.seeds), ("arms", [arm.name for arm in self.arms]):
            if duplicates := [value for value, count in Counter(values).items() if count > 1]:
                raise ValueError(f"{duplicates[0]} is listed twice in {field}")
        is_conditioned = any(HARNESSES[arm.strategy].evidence for arm in self.arms if arm.strategy in HARNESSES)
        if is_conditioned and len({*self.seeds, *self.attempt_seeds}) < len(self.seeds) + len(self.attempt_seeds):
            raise ValueError(
                "attempt_seeds must differ from each other and from seeds, or a run would be its own evidence; "
                f"got attempt_seeds={self.attempt_seeds}, seeds={self.seeds}"
            )
        limits: dict[tuple[str, str | None], int] = {}
        for arm in self.arms:
            limit = self.get_problem_limit(arm)
            if limits.setdefault((arm.strategy, arm.verifier), limit) != limit:
                raise ValueError(
                    f"arm {arm.name} must run on the same problems as the other budgets of its curve; "
                    f"got problems={arm.problems}"
                )
            if arm.verifier is not None and arm.verifier not in self.verifiers:
                raise ValueError(
                    f"arm {arm.name} names a verifier that the study does not have; "
                    f"expected one of: {', '.join(self.verifiers) or 'none'}"
                )
        return self
