"""The checked journeys, whose content is written in advance. Nothing here interprets the learner's free text.

A saved journey embeds its `*_experiment.py` and the text of its YAML file, and replay compares both with the files
here. Editing one of them, even a comment, makes the replay of saved journeys report a difference.
"""

from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

from crucible.core import CrucibleError
from crucible.lab.evidence import evaluate_journey
from crucible.lab.journey import (
    ATLAS,
    HYPOTHESES,
    UPDATE,
    Concept,
    Diagnostic,
    Experiment,
    FrozenModel,
    Hypothesis,
    Invariant,
    Journey,
    Output,
    Source,
    Transfer,
    Update,
)
from crucible.lab.session import MAX_OBJECTIVE_LENGTH, CallRecorder, ExperimentInputs, discard_execution, validate_text
from crucible.lab.weights import Citation, compute_weight_changes

JOURNEY_NAMES = ("attention", "verifier")
_CONTENT_DIRECTORY = Path(__file__).parent


class Position(FrozenModel):
    """One answer to the diagnostic question, with the hypothesis that it implies."""

    stance: str
    model: str
    """The hypothesis's statement."""
    evidence_for: str
    evidence_against: str
    expects: list[str]
    if_failed: str = "What it expected did not happen."
    if_held: str = "What it expected happened."
    distinction: str | None = None
    """The conclusion to display if this position's expectation holds."""
    transfer: Transfer


class JourneyContent(FrozenModel):
    """The schema of a checked journey's YAML file."""

    source: Source
    teaser: str
    atlas: list[Concept]
    question: str
    positions: list[Position]
    purpose: str
    constraints: list[str]
    outputs: list[Output]
    invariants: list[Invariant]
    references: list[str] = []
    not_proved: list[str]


@cache
def load_content(name: str) -> JourneyContent:
    if name not in JOURNEY_NAMES:
        raise CrucibleError(f"There is no checked journey {name!r}. There are {' and '.join(JOURNEY_NAMES)}.")
    document = YAML(typ="safe", pure=True).load((_CONTENT_DIRECTORY / f"{name}.yaml").read_bytes())
    return JourneyContent.model_validate(document)


@cache
def _load_experiment(name: str) -> Experiment:
    content = load_content(name)
    shared_fields = {field: value for field, value in content if field in Experiment.model_fields}
    code = (_CONTENT_DIRECTORY / f"{name}_experiment.py").read_text(encoding="utf-8")
    return Experiment(**shared_fields, code=code, expectations=[position.expects for position in content.positions])


class CheckedProvider:
    """A `ContentProvider` that serves the checked journey `name`, and calls no model."""

    def __init__(self, name: str) -> None:
        self.name, self.content = name, load_content(name)

    @property
    def experiment(self) -> Experiment:
        return _load_experiment(self.name)

    def create_journey(self, objective: str | None = None) -> Journey:
        source = self.content.source
        if objective is not None:
            objective = validate_text("objective", objective, MAX_OBJECTIVE_LENGTH)
            source = source.model_copy(update={"objective": objective})
        return Journey(checked=self.name, source=source)

    def load_inputs(self) -> ExperimentInputs:
        if not self.content.references:
            return "", {}
        from crucible.lab.checked.samples import load_samples

        return load_samples()

    def build_atlas(self, journey: Journey, record_call: CallRecorder) -> Journey:
        if journey.source.text != self.content.source.text:
            raise CrucibleError("This journey's source has changed since it was saved. Begin it again.")
        stances = [position.stance for position in self.content.positions]
        diagnostic = Diagnostic(question=self.content.question, positions=stances)
        return journey.replace_fields(stage=ATLAS, atlas=self.content.atlas, diagnostic=diagnostic)

    def design_experiment(self, journey: Journey, record_call: CallRecorder) -> Journey:
        assert journey.prediction
        selected, confidence = self._get_selected_position(journey), journey.prediction.confidence / 100
        hypotheses = []
        for position in self.content.positions:
            is_selected = position is selected
            hypothesis = Hypothesis(
                statement=position.model,
                weight=round(confidence if is_selected else (1 - confidence) / (len(self.content.positions) - 1), 4),
                evidence_for="You picked it. " * is_selected + position.evidence_for,
                evidence_against="You picked another. " * (not is_selected) + position.evidence_against,
            )
            hypotheses.append(hypothesis)
        return journey.replace_fields(stage=HYPOTHESES, hypotheses=hypotheses, experiment=self.experiment)

    def redesign_experiment(self, journey: Journey, record_call: CallRecorder) -> Journey:
        return discard_execution(journey)

    def build_conclusion(self, journey: Journey, record_call: CallRecorder) -> Journey:
        selected, evidence = self._get_selected_position(journey), evaluate_journey(journey)
        citations, distinction = [], None
        for index, position in enumerate(self.content.positions[: len(evidence.expectations)]):
            is_supported = evidence.supports_hypothesis(index)
            reason = position.if_held if is_supported else position.if_failed
            citations.append(Citation(index, evidence.list_deciding_outputs(index)[0], reason))
            distinction = distinction or (position.distinction if is_supported else None)
        changes = compute_weight_changes(journey, evidence, citations)
        update = Update(changes=changes, distinction=distinction, not_proved=self.content.not_proved)
        return journey.replace_fields(stage=UPDATE, update=update, transfer=selected.transfer)

    def _get_selected_position(self, journey: Journey) -> Position:
        assert journey.diagnostic and journey.prediction
        positions = self.content.positions
        is_current = journey.diagnostic.positions == [position.stance for position in positions]
        if not is_current or journey.prediction.position is None or len(journey.hypotheses) not in (0, len(positions)):
            raise CrucibleError("This journey's positions have changed since it was saved. Begin it again.")
        return positions[journey.prediction.position]
