"""The state machine of a journey's eight stages. Each transition is saved before the next one can start."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from crucible.core import CrucibleError
from crucible.execution.scripts import Sandbox
from crucible.lab import files
from crucible.lab.code_validation import find_code_violations
from crucible.lab.evidence import evaluate_journey
from crucible.lab.journey import (
    CONFIDENCES,
    DIAGNOSTIC,
    EVIDENCE,
    FORGE,
    LIVE_LAB,
    STAGES,
    TRANSFER,
    Answer,
    Attempt,
    Execution,
    Journey,
    ModelCall,
    Prediction,
    Source,
)

MAX_RESPONSE_LENGTH = 2000
"""The limit, in characters, for the learner's prediction and for the reason given with an answer."""
MAX_OBJECTIVE_LENGTH, MIN_MATERIAL_LENGTH, MAX_MATERIAL_LENGTH = 300, 100, 8000
MAX_RETRIES = 2

type CallRecorder = Callable[[ModelCall], None]
type ExperimentInputs = tuple[str, dict[str, float]]
"""An experiment's standard input, and the reference values that its invariants compare with."""


class ContentProvider(Protocol):
    """The source of a journey's content. Each method that takes a journey returns it with its next stage filled in."""

    def build_atlas(self, journey: Journey, record_call: CallRecorder) -> Journey: ...

    def design_experiment(self, journey: Journey, record_call: CallRecorder) -> Journey: ...

    def redesign_experiment(self, journey: Journey, record_call: CallRecorder) -> Journey:
        """Return the journey at the Live Lab stage again, after an invalid execution."""

    def build_conclusion(self, journey: Journey, record_call: CallRecorder) -> Journey: ...

    def load_inputs(self) -> ExperimentInputs: ...


def validate_text(name: str, text: str, max_length: int, min_length: int = 1) -> str:
    """Normalise `text` and check its length. `name` identifies the field in error messages."""
    text = text.replace("\r\n", "\n").removeprefix("\N{BYTE ORDER MARK}").strip()
    if len(text) > max_length:
        raise CrucibleError(f"The {name} has {len(text)} characters, and the limit is {max_length}.")
    if len(text) < min_length:
        raise CrucibleError(
            f"The {name} needs at least {min_length} characters." if text else f"Write the {name} first."
        )
    return text.encode(errors="replace").decode()


def create_live_journey(material: str, objective: str) -> Journey:
    text = validate_text("material", material, MAX_MATERIAL_LENGTH, MIN_MATERIAL_LENGTH)
    first_line = " ".join(text.partition("\n")[0].split())
    title = first_line if len(first_line) <= 60 else first_line[:60].rsplit(" ", 1)[0] + "…"
    source = Source(title=title, text=text, objective=validate_text("objective", objective, MAX_OBJECTIVE_LENGTH))
    return Journey(checked=None, source=source)


def execute_experiment(journey: Journey, provider: ContentProvider, sandbox: Sandbox) -> Execution:
    """Run the journey's experiment in `sandbox`. The code is validated again, since a saved journey is untrusted."""
    # Deferred, so that the static page does not depend on the sandbox.
    from crucible.sandbox.scripts import run_script

    assert journey.experiment
    if violations := find_code_violations(journey.experiment.code):
        raise CrucibleError(f"The experiment will not be run: {'; '.join(violations)}.")
    stdin, references = provider.load_inputs()
    if set(references) != set(journey.experiment.references):
        raise CrucibleError("This experiment needs data that this version of the lab does not give. Begin it again.")
    result = run_script(journey.experiment.code, stdin, sandbox)
    return Execution(sandbox=sandbox, output=result.output, failure=result.failure, references=references)


def discard_execution(journey: Journey) -> Journey:
    """Move the execution to `journey.discarded`, and return to the Live Lab stage."""
    assert journey.experiment and journey.execution
    attempt = Attempt(experiment=journey.experiment, execution=journey.execution)
    return journey.replace_fields(stage=LIVE_LAB, execution=None, discarded=[*journey.discarded, attempt])


class JourneySession:
    """A journey in progress. Each change is saved to `path`, unless that is None."""

    def __init__(self, journey: Journey, provider: ContentProvider, path: Path | None = None) -> None:
        self.journey, self.provider, self.path = journey, provider, path
        if path and not path.exists():
            files.save_journey(journey, path)

    def advance_stage(self) -> None:
        """Move to the next stage. This may call a model, but never runs code."""
        journey = self.journey
        if journey.stage == DIAGNOSTIC and not journey.prediction:
            raise CrucibleError("Lock a prediction first.")
        if journey.stage in (LIVE_LAB, TRANSFER):
            raise CrucibleError("Run the experiment first." if journey.stage == LIVE_LAB else "This is the last stage.")
        transitions = {
            FORGE: self.provider.build_atlas,
            DIAGNOSTIC: self.provider.design_experiment,
            EVIDENCE: self.provider.build_conclusion,
        }
        if journey.stage in transitions:
            self._apply_transition(transitions[journey.stage])
        else:
            self._commit_journey(journey.replace_fields(stage=journey.stage + 1))

    def lock_prediction(self, text: str, confidence: int | None, position: int | None = None) -> None:
        if self.journey.prediction:
            raise CrucibleError("The prediction is locked.")
        self._require_stage(DIAGNOSTIC)
        assert self.journey.diagnostic
        text = validate_text("prediction", text, MAX_RESPONSE_LENGTH)
        if position not in (range(len(self.journey.diagnostic.positions)) or [None]):
            raise CrucibleError("Pick the position nearest to yours.")
        if confidence not in CONFIDENCES:
            raise CrucibleError("Say how sure you are.")
        prediction = Prediction(words=text, confidence=confidence, position=position)
        self._commit_journey(self.journey.replace_fields(prediction=prediction))

    def run_experiment(self, sandbox: Sandbox) -> None:
        self._require_stage(LIVE_LAB)
        self.store_execution(execute_experiment(self.journey, self.provider, sandbox))

    def store_execution(self, execution: Execution) -> None:
        self._require_stage(LIVE_LAB)
        self._commit_journey(self.journey.replace_fields(stage=EVIDENCE, execution=execution))

    @property
    def can_retry(self) -> bool:
        """Only an invalid execution can be retried. A valid one is final, whatever its result."""
        journey = self.journey
        has_retries = journey.stage == EVIDENCE and len(journey.discarded) < MAX_RETRIES
        return has_retries and bool(evaluate_journey(journey).error)

    def retry_experiment(self) -> None:
        if not self.can_retry:
            raise CrucibleError(f"Only a run that counted for nothing can be tried again, {MAX_RETRIES} times at most.")
        self._apply_transition(self.provider.redesign_experiment)

    def lock_answer(self, option: int | None, reason: str) -> None:
        if self.journey.answer:
            raise CrucibleError("The answer is locked.")
        self._require_stage(TRANSFER)
        assert self.journey.transfer
        if option is None or option not in range(len(self.journey.transfer.options)):
            raise CrucibleError("Pick an answer.")
        answer = Answer(option=option, words=validate_text("reason", reason, MAX_RESPONSE_LENGTH))
        self._commit_journey(self.journey.replace_fields(answer=answer))

    def _require_stage(self, stage: int) -> None:
        if self.journey.stage != stage:
            raise CrucibleError(f"That belongs to {STAGES[stage - 1]}, and this is {STAGES[self.journey.stage - 1]}.")

    def _apply_transition(self, transition: Callable[[Journey, CallRecorder], Journey]) -> None:
        self._require_unchanged_file()
        journey = transition(self.journey, self._record_call)
        self._commit_journey(journey.replace_fields(calls=self.journey.calls))

    def _record_call(self, call: ModelCall) -> None:
        self._commit_journey(self.journey.replace_fields(calls=[*self.journey.calls, call]))

    def _require_unchanged_file(self) -> None:
        """Prevent a second window from overwriting a locked prediction."""
        if self.path and self.path.exists() and files.load_journey(self.path) != self.journey:
            raise CrucibleError(f"{self.path.name} was changed elsewhere. Open it again from the list of journeys.")

    def _commit_journey(self, journey: Journey) -> None:
        self._require_unchanged_file()
        if self.path:
            files.save_journey(journey, self.path)
        self.journey = journey
