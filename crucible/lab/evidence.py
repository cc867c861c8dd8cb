"""Evaluate an execution's output, outside the sandbox, against the experiment's schema, invariants and expectations.

The error strings are part of live-mode prompts, which are hashed into the keys of saved calls. Do not reword them.
"""

import json
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from crucible.lab import comparisons
from crucible.lab.journey import Execution, Experiment, Journey

_OUTPUT_TYPES = {"number": float, "boolean": bool}


class ComparisonResult(NamedTuple):
    comparison: str
    substituted: str
    """The comparison with each variable replaced by its value."""
    passed: bool


@dataclass(frozen=True)
class Evidence:
    error: str | None
    """Why the execution is invalid, or None if it is valid."""
    values: dict[str, float] = field(default_factory=dict)
    invariants: list[ComparisonResult] = field(default_factory=list)
    expectations: list[list[ComparisonResult]] = field(default_factory=list)
    """One list for each hypothesis. Empty if `error` is set."""

    def supports_hypothesis(self, index: int) -> bool:
        return all(result.passed for result in self.expectations[index])

    def list_deciding_outputs(self, index: int) -> list[str]:
        """Return the names of the outputs that decided whether the expectation of hypothesis `index` held."""
        deciding = (result for result in self.expectations[index] if result.passed == self.supports_hypothesis(index))
        return [name for result in deciding for name in comparisons.list_variables(result.comparison)]


def evaluate_journey(journey: Journey) -> Evidence:
    assert journey.experiment and journey.execution
    return evaluate_execution(journey.experiment, journey.execution)


def evaluate_execution(experiment: Experiment, execution: Execution) -> Evidence:
    if execution.failure is not None:
        return Evidence(f"The run failed: {execution.failure}")
    try:
        values = json.loads(execution.output, parse_int=float)
    except ValueError, RecursionError:
        return Evidence("The run did not print one JSON document")
    declared_types = {output.name: _OUTPUT_TYPES[output.type] for output in experiment.outputs}
    if not isinstance(values, dict) or {name: type(value) for name, value in values.items()} != declared_types:
        expected = ", ".join(f"{output.name} ({output.type})" for output in experiment.outputs)
        return Evidence(f"The output breaks its schema, which asks for exactly {expected}")
    if not all(map(math.isfinite, values.values())):
        return Evidence("The output has a number that is not finite")
    scope = values | execution.references

    def run_comparison(comparison: str) -> ComparisonResult:
        substituted = comparisons.substitute_values(comparison, scope)
        return ComparisonResult(comparison, substituted, comparisons.evaluate_comparison(comparison, scope))

    invariants = [run_comparison(invariant.test) for invariant in experiment.invariants]
    if violated := next((result for result in invariants if not result.passed), None):
        return Evidence(f"An invariant broke: {violated.comparison}", values, invariants)
    expectations = [list(map(run_comparison, expectation)) for expectation in experiment.expectations]
    return Evidence(None, values, invariants, expectations)
