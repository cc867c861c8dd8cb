"""Live mode: a language model writes the journey in three calls. Each reply is validated before it is used.

A call's key is a digest of its prompt and schema, and replay looks replies up by key. Changing a prompt, a key of its
data or a schema therefore breaks the replay of saved journeys.
"""

import json
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import pydantic

from crucible.core import CrucibleError, compute_digest
from crucible.lab import prompts, replies
from crucible.lab.code_validation import find_code_violations
from crucible.lab.evidence import Evidence, evaluate_journey
from crucible.lab.journey import (
    ATLAS,
    HYPOTHESES,
    UPDATE,
    Concept,
    ConceptKind,
    Diagnostic,
    Experiment,
    FrozenModel,
    Hypothesis,
    Journey,
    ModelCall,
    Transfer,
    Update,
    format_validation_error,
)
from crucible.lab.session import CallRecorder, ExperimentInputs, discard_execution
from crucible.lab.weights import Citation, compute_weight_changes

MAX_REPAIRS = 2
MAX_REPLY_LENGTH, MAX_PASSAGES = 40_000, 200


class ModelRequest(NamedTuple):
    key: str
    prompt: str
    schema: dict[str, Any]
    sample_index: int
    """The number of earlier calls in the journey, so that a retry gets a new sample."""


class LanguageModel(Protocol):
    @property
    def destination(self) -> str:
        """The recipient of prompts, phrased to follow "is sent to"."""

    def generate_reply(self, request: ModelRequest) -> str: ...


class InvalidReplyError(CrucibleError):
    """A reply was still invalid after `MAX_REPAIRS` repair prompts."""


class _CallSpec(NamedTuple):
    purpose: str
    instructions: str
    data: dict[str, Any]
    allowed_values: dict[str, Any]
    """An enum constraint for each named field of the reply's schema."""


def split_passages(text: str) -> list[str]:
    """Split `text` into sentences, or into chunks if there are too many. The model quotes a passage by its number."""
    for separator in (r"(?<=[.!?。])\s+|\n\s*\n", r"\Z"):
        sentences = (" ".join(sentence.split()) for sentence in re.split(separator, text))
        passages = [chunk for sentence in sentences for chunk in textwrap.wrap(sentence, 400, break_on_hyphens=False)]
        if len(passages) <= MAX_PASSAGES:
            break
    return passages


class LiveProvider:
    """A `ContentProvider` that generates each stage with `model`."""

    def __init__(self, model: LanguageModel) -> None:
        self.model = model

    def load_inputs(self) -> ExperimentInputs:
        return "", {}

    def build_atlas(self, journey: Journey, record_call: CallRecorder) -> Journey:
        passages = dict(enumerate(split_passages(journey.source.text), 1))

        def build_concept(kind: ConceptKind, entry: replies.Claim) -> Concept:
            if entry.passage not in passages:
                raise ValueError(f"there is no passage {entry.passage}")
            claim_indices = [entry.claim - 1] if isinstance(entry, replies.Link) else []
            quote = passages[entry.passage]
            return Concept(kind=kind, label=entry.label, note=entry.note, quote=quote, bears_on=claim_indices)

        def apply_reply(reply: replies.Charted) -> Journey:
            entries_by_kind: dict[ConceptKind, Sequence[replies.Claim]] = {
                "claim": reply.claims,
                "prerequisite": reply.prerequisites,
                "assumption": reply.assumptions,
                "boundary": reply.boundaries,
            }
            atlas = [build_concept(kind, entry) for kind, entries in entries_by_kind.items() for entry in entries]
            return journey.replace_fields(stage=ATLAS, atlas=atlas, diagnostic=Diagnostic(question=reply.question))

        data = {"objective": journey.source.objective, "passages": passages}
        spec = _CallSpec("atlas and diagnostic", prompts.BUILD_ATLAS, data, {"passage": list(passages)})
        return self._call_model(journey, record_call, spec, replies.Charted, apply_reply)

    def design_experiment(self, journey: Journey, record_call: CallRecorder) -> Journey:
        def apply_reply(reply: replies.Designed) -> Journey:
            total_weight = sum(hypothesis.weight for hypothesis in reply.hypotheses)
            hypotheses = [
                Hypothesis.model_validate(dict(hypothesis) | {"weight": round(hypothesis.weight / total_weight, 4)})
                for hypothesis in reply.hypotheses
            ]
            experiment = _build_experiment(reply.experiment)
            return journey.replace_fields(stage=HYPOTHESES, hypotheses=hypotheses, experiment=experiment)

        spec = _CallSpec("hypotheses and experiment", prompts.DESIGN_EXPERIMENT, _build_prediction_data(journey), {})
        return self._call_model(journey, record_call, spec, replies.Designed, apply_reply)

    def redesign_experiment(self, journey: Journey, record_call: CallRecorder) -> Journey:
        def apply_reply(reply: replies.Planned) -> Journey:
            return discard_execution(journey).replace_fields(experiment=_build_experiment(reply))

        data = _build_execution_data(journey, evaluate_journey(journey)) | {"attempt": len(journey.discarded) + 2}
        spec = _CallSpec("repaired experiment", prompts.REDESIGN_EXPERIMENT, data, {})
        return self._call_model(journey, record_call, spec, replies.Planned, apply_reply)

    def build_conclusion(self, journey: Journey, record_call: CallRecorder) -> Journey:
        evidence = evaluate_journey(journey)

        def apply_reply(reply: replies.Concluded | replies.Inconclusive) -> Journey:
            changes, distinction = [], None
            if isinstance(reply, replies.Concluded):
                citations = [_build_citation(revision, evidence) for revision in reply.revisions]
                changes = compute_weight_changes(journey, evidence, citations)
                distinction = reply.distinction if changes else None
            if len(set(reply.transfer.options)) < len(reply.transfer.options):
                raise ValueError("the transfer's options must differ")
            update = Update(changes=changes, distinction=distinction, not_proved=reply.not_proved)
            transfer = Transfer.model_validate(dict(reply.transfer) | {"answer": reply.transfer.answer - 1})
            return journey.replace_fields(stage=UPDATE, update=update, transfer=transfer)

        purpose, data = "update and transfer", _build_execution_data(journey, evidence)
        if evidence.error:
            spec = _CallSpec(purpose, prompts.CONCLUDE_WITHOUT_EVIDENCE, data, {})
            return self._call_model(journey, record_call, spec, replies.Inconclusive, apply_reply)
        allowed_values = {"hypothesis": range(1, len(journey.hypotheses) + 1), "observation": list(evidence.values)}
        spec = _CallSpec(purpose, prompts.CONCLUDE, data, allowed_values)
        return self._call_model(journey, record_call, spec, replies.Concluded, apply_reply)

    def _call_model[Reply: FrozenModel](
        self,
        journey: Journey,
        record_call: CallRecorder,
        spec: _CallSpec,
        reply_type: type[Reply],
        apply_reply: Callable[[Reply], Journey],
    ) -> Journey:
        """Request a reply, and send a repair prompt whenever parsing it or `apply_reply` raises ValueError."""
        schema = replies.build_schema(reply_type, **spec.allowed_values)
        prompt = _format_prompt(spec.instructions, spec.data)
        key, error_message = compute_digest([prompts.SYSTEM, prompt, schema]), ""
        for attempt in range(MAX_REPAIRS + 1):
            # Reuse a reply that was saved just before a crash, so that it is not paid for twice.
            accepted_replies = (call.reply for call in journey.calls if call.key == key and not call.fault)
            saved_reply = None if attempt else next(accepted_replies, None)
            request = ModelRequest(key, prompt, schema, len(journey.calls) + attempt)
            reply = saved_reply or self.model.generate_reply(request)
            reply = reply[:MAX_REPLY_LENGTH].encode(errors="replace").decode()
            try:
                updated_journey, error_message = apply_reply(reply_type.model_validate_json(reply)), ""
            except pydantic.ValidationError as error:
                error_message = format_validation_error(error)
            except ValueError as error:
                error_message = str(error)
            if not saved_reply:
                record_call(
                    ModelCall(
                        purpose=spec.purpose,
                        key=key,
                        destination=self.model.destination,
                        prompt=prompt,
                        reply=reply,
                        fault=error_message or None,
                    )
                )
            if not error_message:
                return updated_journey
            rejection = {"refused": {"reply": reply[:3000], "fault": error_message}}
            prompt = _format_prompt(f"{spec.instructions}\n{prompts.REPAIR}", spec.data | rejection)
        hint = " It was cut off, perhaps by --max-tokens." if "EOF while parsing" in error_message else ""
        raise InvalidReplyError(
            f"The model gave no valid {spec.purpose} in {MAX_REPAIRS + 1} replies. The last one's fault: "
            f"{error_message}.{hint} The journey is kept: try again, or open it with another model."
        )


def _format_prompt(instructions: str, data: dict[str, Any]) -> str:
    return f"DATA\n{json.dumps(data, ensure_ascii=False)}\n\nTASK\n{instructions}"


def _build_prediction_data(journey: Journey) -> dict[str, Any]:
    assert journey.diagnostic and journey.prediction
    return {
        "source": journey.source.text,
        "objective": journey.source.objective,
        "question": journey.diagnostic.question,
        "prediction": journey.prediction.words,
        "confidence": f"{journey.prediction.confidence}%",
    }


def _build_execution_data(journey: Journey, evidence: Evidence) -> dict[str, Any]:
    assert journey.experiment and journey.execution
    hypotheses = [
        {"number": number, "statement": hypothesis.statement} for number, hypothesis in enumerate(journey.hypotheses, 1)
    ]
    for index, hypothesis in enumerate(() if evidence.error else hypotheses):
        hypothesis |= {
            "expectation": "held" if evidence.supports_hypothesis(index) else "failed",
            "decided_by": evidence.list_deciding_outputs(index),
        }
    data = _build_prediction_data(journey) | {
        "hypotheses": hypotheses,
        "experiment": journey.experiment.model_dump(exclude={"references"}),
        "output": journey.execution.output[:2000],
    }
    return data | ({"reason": evidence.error} if evidence.error else {})


def _build_experiment(reply: replies.Planned) -> Experiment:
    code = reply.code.replace("\r\n", "\n")
    if violations := find_code_violations(code):
        raise ValueError(f"the code is refused: {'; '.join(violations[:4])}")
    expectations = [[comparison] for comparison in reply.expectations]
    return Experiment.model_validate(dict(reply) | {"code": code, "expectations": expectations})


def _build_citation(revision: replies.Revision, evidence: Evidence) -> Citation:
    index = revision.hypothesis - 1
    if index not in range(len(evidence.expectations)):
        raise ValueError(f"there is no hypothesis {revision.hypothesis}")
    if (revision.effect == "supports") != evidence.supports_hypothesis(index):
        outcome = "held" if evidence.supports_hypothesis(index) else "failed"
        raise ValueError(f"the expectation of hypothesis {index + 1} {outcome}, so its effect is not {revision.effect}")
    return Citation(index, revision.observation, revision.reason)
