"""`Grader`, the entry point: it validates the inputs, and dispatches to the handler of the answer type."""

from typing import Self

from crucible.core import AnswerFormat, CanonicalAnswer, Verdict
from crucible.core.answer_formats import DEFAULT_ANSWER_FORMAT
from crucible.core.limits import MAX_GOLD_LENGTH, MAX_RESPONSE_LENGTH, validate_text, validate_time_limit
from crucible.grading.answer_types import get_answer_handler
from crucible.grading.answer_types.protocol import AnswerHandler, GradingContext
from crucible.grading.extraction import select_answer_text
from crucible.grading.formats import resolve_format, strip_gold_marker, validate_gold
from crucible.grading.symbolic.client import ResourceLimitError, WorkerClient


class Grader:
    """Grades responses and computes their canonical forms. It is thread-safe, and is a context manager.

    Args:
        time_limit: The timeout in seconds for each symbolic computation, excluding the worker's startup.

    Raises:
        CrucibleError: If `time_limit` is not positive and finite.
    """

    def __init__(self, time_limit: float = 5.0) -> None:
        validate_time_limit(time_limit)
        self._worker = WorkerClient(time_limit)

    def grade(
        self,
        gold: str,
        response: str,
        *,
        truncated: bool = False,
        bare: bool = False,
        answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT,
    ) -> Verdict:
        """Extract the final answer of a response, and compare it with the gold.

        Args:
            gold: The reference answer.
            response: The model's output. Its reasoning is ignored.
            truncated: Whether `response` ended at a token limit.
            bare: Whether `response` is only an answer, with no surrounding text.
            answer_format: The answer type, options and pattern. `resolve_format` infers a missing type.

        Returns:
            The extracted answer and its status: `right`, `wrong`, `no_answer` or `timeout`.

        Raises:
            CrucibleError: If `gold`, `response` or `answer_format` is invalid.
            RuntimeError: If the worker crashes.
        """
        validate_text("gold answer", gold, MAX_GOLD_LENGTH)
        answer_format = resolve_format(answer_format, gold)
        answer = self.extract_answer(response, truncated=truncated, bare=bare, answer_format=answer_format)
        return self.compare_answer(gold, answer, answer_format)

    def canonical(
        self,
        response: str,
        *,
        truncated: bool = False,
        bare: bool = False,
        answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT,
    ) -> CanonicalAnswer:
        """Extract the final answer of a response, and compute the forms by which it is grouped in a vote.

        Args:
            response: The model's output. Its reasoning is ignored.
            truncated: Whether `response` ended at a token limit.
            bare: Whether `response` is only an answer, with no surrounding text.
            answer_format: The answer type, options and pattern. With no type and no options, the type is `math`.

        Returns:
            The extracted answer and its forms. `form` is None if the response abstains.
        """
        answer = self.extract_answer(response, truncated=truncated, bare=bare, answer_format=answer_format)
        return self.canonicalise_answer(answer, answer_format)

    def extract_answer(
        self,
        response: str,
        *,
        truncated: bool = False,
        bare: bool = False,
        answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT,
    ) -> str | None:
        """Extract the final answer of a response. This is the first step of `grade` and `canonical`.

        Args:
            response: The model's output. Its reasoning is ignored.
            truncated: Whether `response` ended at a token limit.
            bare: Whether `response` is only an answer, with no surrounding text.
            answer_format: The answer type, options and pattern. With no type and no options, the type is `math`.

        Returns:
            The answer, or None if `response` has none.
        """
        validate_text("response", response, MAX_RESPONSE_LENGTH)
        handler, context = self._resolve_handler(answer_format)
        text, truncated, bare = select_answer_text(response, answer_format.pattern, truncated=truncated, bare=bare)
        return handler.extract_answer(text, context, truncated=truncated, bare=bare)

    def compare_answer(
        self, gold: str, answer: str | None, answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT
    ) -> Verdict:
        """Compare an extracted answer with the gold. This is the second step of `grade`.

        Args:
            gold: The reference answer.
            answer: A result of `extract_answer`.
            answer_format: The format that `answer` was extracted with.

        Returns:
            `answer` and its status.
        """
        validate_gold(gold, answer_format)
        if answer is None:
            return Verdict(None, "no_answer")
        handler, context = self._resolve_handler(answer_format, gold)
        try:
            is_correct = handler.is_correct(strip_gold_marker(gold), answer, context)
        except ResourceLimitError:
            return Verdict(answer, "timeout")
        return Verdict(answer, "right" if is_correct else "wrong")

    def canonicalise_answer(
        self, answer: str | None, answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT
    ) -> CanonicalAnswer:
        """Compute the forms of an extracted answer. This is the second step of `canonical`.

        Args:
            answer: A result of `extract_answer`.
            answer_format: The format that `answer` was extracted with.

        Returns:
            `answer` and its forms. In a choice problem, only a selection of options has a form.
        """
        handler, context = self._resolve_handler(answer_format)
        return CanonicalAnswer(None, None) if answer is None else handler.canonicalise_answer(answer, context)

    def close(self) -> None:
        """Terminate the worker. A later call starts a new one."""
        self._worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _resolve_handler(self, answer_format: AnswerFormat, gold: str = "") -> tuple[AnswerHandler, GradingContext]:
        handler = get_answer_handler(resolve_format(answer_format, gold).answer_type)
        return handler, GradingContext(answer_format.choices, self._worker)
