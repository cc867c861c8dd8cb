"""Record one execution of each checked journey for each position. The static page is built from these files.

python -m crucible.lab.executions
"""

from pathlib import Path

import pydantic

from crucible.core import CrucibleError, compute_digest
from crucible.lab import files
from crucible.lab.checked import JOURNEY_NAMES, CheckedProvider, samples
from crucible.lab.evidence import evaluate_execution, evaluate_journey
from crucible.lab.journey import CONFIDENCES, Execution, FrozenModel
from crucible.lab.session import JourneySession

EXECUTIONS_DIRECTORY = Path("executions")
_REMEDY = "Run `make record-lab`."


class RecordedExecutions(FrozenModel):
    code: str
    """The digest of the experiment's source."""
    cassette: str | None
    """The fingerprint of the cassette that supplies the inputs, or None if the experiment has no inputs."""
    given: str
    """The digest of the experiment's inputs."""
    by_position: list[Execution]


def advance_to_live_lab(provider: CheckedProvider, position: int, confidence: int = min(CONFIDENCES)) -> JourneySession:
    """Return a new session whose prediction is locked, and whose experiment is ready to run."""
    session = JourneySession(provider.create_journey(), provider)
    session.advance_stage()
    session.advance_stage()
    session.lock_prediction("…", confidence, position)
    session.advance_stage()
    session.advance_stage()
    return session


def record_executions(output_directory: Path) -> None:
    # Deferred, so that the static page does not depend on the sandbox.
    from crucible.sandbox.scripts import DEFAULT_SANDBOX

    for provider in map(CheckedProvider, JOURNEY_NAMES):
        executions = []
        for position in range(len(provider.content.positions)):
            session = advance_to_live_lab(provider, position)
            session.run_experiment(DEFAULT_SANDBOX)
            if error := evaluate_journey(session.journey).error:
                raise CrucibleError(f"The journey {provider.name} was not recorded at {position=}. {error}.")
            assert session.journey.execution
            executions.append(session.journey.execution)
        recorded = RecordedExecutions(
            code=compute_digest(provider.experiment.code),
            cassette=_compute_input_fingerprint(provider),
            given=compute_digest(provider.load_inputs()),
            by_position=executions,
        )
        path = output_directory / f"{provider.name}.json"
        files.write_text_atomically(path, recorded.model_dump_json(indent=1) + "\n")


def load_verified_executions(
    provider: CheckedProvider, directory: Path, root: Path = samples.REPOSITORY_ROOT
) -> RecordedExecutions:
    """Load the executions of `provider`'s journey. Raise CrucibleError if they are stale or invalid."""
    path, experiment = directory / f"{provider.name}.json", provider.experiment
    try:
        recorded = RecordedExecutions.model_validate_json(path.read_bytes())
    except OSError, pydantic.ValidationError:
        raise CrucibleError(f"{path} is missing or damaged. {_REMEDY}") from None
    executions = recorded.by_position
    changes = {
        "code": recorded.code != compute_digest(experiment.code),
        "cassette or its study": _has_changed_inputs(provider, recorded, root),
        "positions": len(executions) != len(provider.content.positions),
        "references": any(set(execution.references) != set(experiment.references) for execution in executions),
    }
    if changed := [name for name, has_changed in changes.items() if has_changed]:
        raise CrucibleError(f"{path} is stale: the journey's {' and '.join(changed)} changed. {_REMEDY}")
    for execution in executions:
        if error := evaluate_execution(experiment, execution).error:
            raise CrucibleError(f"{path} holds an invalid execution. {error}. {_REMEDY}")
    return recorded


def _has_changed_inputs(provider: CheckedProvider, recorded: RecordedExecutions, root: Path) -> bool:
    if recorded.cassette == _compute_input_fingerprint(provider, root):
        return False
    # `measure` changes the fingerprint by adding calls, but leaves the pools unchanged. Only a replay can show that.
    return recorded.given != compute_digest(samples.load_samples(root))


def _compute_input_fingerprint(provider: CheckedProvider, root: Path = samples.REPOSITORY_ROOT) -> str | None:
    return samples.compute_fingerprint(root) if provider.content.references else None


if __name__ == "__main__":
    record_executions(EXECUTIONS_DIRECTORY)
