"""Count the refused calls and the unsupported verdicts of a study's runs, which both score as not right."""

from collections.abc import Iterable

from crucible.core import Trace
from crucible.runtime.run import RunResult


class UnansweredCounter:
    """A call or trace that several runs share counts once."""

    def __init__(self, results: Iterable[RunResult] = ()) -> None:
        self._refused: set[str] = set()
        self._unsupported: set[Trace] = set()
        for result in results:
            self.add_result(result)

    def add_result(self, result: RunResult) -> None:
        self._refused |= result.refused_keys
        self._unsupported |= result.unsupported

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of refused calls and of unsupported verdicts."""
        return len(self._refused), len(self._unsupported)


def describe_unanswered(refused_count: int, unsupported_count: int) -> list[str]:
    descriptions = [
        (refused_count, "model calls were filtered or refused by the endpoint, and have no answer."),
        (unsupported_count, "verdicts are unsupported: the sandbox cannot judge that code, so it counts as not right."),
    ]
    return [f"{count} {text}" for count, text in descriptions if count]
