"""Problems: the reference that a strategy holds, and the full text that engines and graders read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from crucible.core.text import compute_digest

AnswerType = Literal["math", "choice", "text"]
GraderName = Literal["answer", "code", "proof", "game"]


@dataclass(frozen=True)
class ProblemRef:
    """A problem's id and the digest of its question. A strategy sees neither the question nor the gold."""

    id: str
    digest: str


@dataclass(frozen=True)
class AnswerFormat:
    """How the grader extracts and compares a problem's answers. It does not reveal which answer is correct."""

    answer_type: AnswerType | None = None
    """If None, `choices` imply it, or else the shape of the gold suggests it."""
    choices: tuple[str, ...] = ()
    """The options' texts, for the letters from A."""
    pattern: str | None = None
    """A regular expression that replaces the grader's own extraction. Its last match is the answer."""


@dataclass(frozen=True)
class CodeSpec:
    """The parts of a code problem other than its hidden tests. The question shows `visible_test` and `preamble`."""

    visible_test: str
    solution: str
    """The benchmark's reference solution, which is used to validate the sandbox."""
    preamble: str = ""


class ProofSpec(NamedTuple):
    """The marking guidelines of a proof problem. `rated_proof` and its `rating` are ground truth for a judge."""

    guidelines: str
    rated_proof: str | None = None
    rating: int | None = None


class Game(Protocol):
    """An immutable state of a puzzle. Its `repr` must identify the state, because it is hashed into request keys."""

    def question(self) -> str:
        """Return the rules and the goal."""

    def state(self) -> str:
        """Return the text that a player is shown before a move."""

    def actions(self) -> Sequence[str]:
        """Return the legal actions, each a line of text. There are none once the game is over."""

    def apply(self, action: str) -> Game:
        """Return the state after the legal `action`."""

    def feedback(self) -> float:
        """Return 1 if the game is solved, 0 if it is lost, and otherwise a heuristic value in between."""

    def actions_in(self, text: str) -> Sequence[str]:
        """Return the actions in the final answer of `text`, legal or not, in the notation of `actions`."""


@dataclass(frozen=True)
class Problem:
    """A problem with its text. Only recording and regrading load one."""

    id: str
    question: str
    gold: str
    """The answer; for a code problem, the hidden tests; for a proof, the reference proof."""
    code_spec: CodeSpec | None = None
    worked_solution: str | None = None
    """From a pinned benchmark. The benchmark file's hash covers it, so the digests omit it."""
    proof_spec: ProofSpec | None = None
    game: Game | None = None
    answer_format: AnswerFormat = AnswerFormat()
    grader: GraderName = "answer"
    """A key of `crucible.recording.graders.GRADERS`."""

    def __post_init__(self) -> None:
        for grader, field in ("code", "code_spec"), ("proof", "proof_spec"), ("game", "game"):
            if (self.grader == grader) != (getattr(self, field) is not None):
                raise ValueError(f"{field} must be set if and only if grader={grader!r}; got grader={self.grader!r}")

    @property
    def ref(self) -> ProblemRef:
        return ProblemRef(self.id, compute_digest(self.question, 16))

    @property
    def reference_digest(self) -> str:
        return compute_digest([self.question, self.gold, *(self.proof_spec or ())], 16)

    @property
    def reference_text(self) -> str:
        """The reference solution that a privileged prompt shows."""
        if self.game:
            return "None is given: any answer that keeps the rules is right."
        return self.worked_solution or (self.code_spec and self.code_spec.solution) or self.gold
