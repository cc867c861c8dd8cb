"""The interface that each answer type implements."""

from abc import abstractmethod
from typing import NamedTuple, Protocol

from crucible.core import CanonicalAnswer
from crucible.grading.symbolic.client import WorkerClient


class GradingContext(NamedTuple):
    """The problem's options, if it has any, and the worker for symbolic mathematics. It never holds the gold."""

    choices: tuple[str, ...]
    worker: WorkerClient


class AnswerHandler(Protocol):
    """Extracts, compares and canonicalises the answers of one type.

    One instance serves all graders and threads, so it must be stateless. It runs in the parent process with no
    timeout, so a computation whose cost is unbounded belongs in the worker.
    """

    @abstractmethod
    def extract_answer(self, text: str, context: GradingContext, *, truncated: bool, bare: bool) -> str | None:
        """Find the final answer.

        Args:
            text: The response without its reasoning, or the part that `answer_pattern` or a JSON field selects.
            context: The problem's options and the worker.
            truncated: Whether `text` ends at a token limit, so that its last sentence may be incomplete.
            bare: Whether all of `text` is the answer, unless it has a box or an answer statement.

        Returns:
            The answer, or None if `text` has none.
        """

    @abstractmethod
    def is_correct(self, gold: str, answer: str, context: GradingContext) -> bool:
        """Compare an answer with the gold.

        Args:
            gold: A gold answer that passed `validate_gold`.
            answer: A result of `extract_answer`.
            context: The problem's options and the worker.

        Returns:
            Whether `answer` matches `gold`.

        Raises:
            ResourceLimitError: If the worker exceeds a limit. The verdict is then `timeout`.
        """

    @abstractmethod
    def canonicalise_answer(self, answer: str, context: GradingContext) -> CanonicalAnswer:
        """Compute the form by which an answer is grouped in a vote.

        Args:
            answer: A result of `extract_answer`.
            context: The problem's options and the worker.

        Returns:
            `answer` with its form, which must be the same in every process. A form of None abstains.
        """

    def validate_gold(self, gold: str, choices: tuple[str, ...]) -> None:
        """Raise `CrucibleError` if no answer could match `gold`, given `choices`. The default accepts every gold."""
        return
