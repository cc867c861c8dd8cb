"""Replay a saved journey from its recorded calls and executions, without a model."""

from crucible.core import CrucibleError
from crucible.execution.scripts import Sandbox
from crucible.lab.checked import CheckedProvider
from crucible.lab.journey import DIAGNOSTIC, EVIDENCE, LIVE_LAB, Execution, Journey
from crucible.lab.live import InvalidReplyError, LiveProvider, ModelRequest
from crucible.lab.session import ContentProvider, JourneySession, execute_experiment
from crucible.sandbox.scripts import DEFAULT_SANDBOX


class ReplayModel:
    """A `LanguageModel` that returns the accepted replies of a saved journey."""

    destination = "a recording"

    def __init__(self, journey: Journey) -> None:
        self._replies = {call.key: call.reply for call in journey.calls if not call.fault}

    def generate_reply(self, request: ModelRequest) -> str:
        if request.key not in self._replies:
            raise CrucibleError(
                f"The journey has no recorded reply to the call with key {request.key}. It was edited, or saved by a "
                "release with different prompts."
            )
        return self._replies[request.key]


def find_replay_differences(saved: Journey, sandbox: Sandbox | None = None) -> list[str]:
    """Replay a journey, and compare the result with what was saved.

    Args:
        saved: The journey to replay.
        sandbox: The sandbox in which to rerun the last experiment, or None to run no code.

    Returns:
        The names of the `Journey` fields that differ.

    Raises:
        CrucibleError: A call has no recorded reply, or the experiment cannot be run.
    """
    session = JourneySession(Journey(checked=saved.checked, source=saved.source), _create_provider(saved))
    try:
        _replay_stages(session, saved)
    except InvalidReplyError:
        return ["calls"]
    differences = [name for name, value in session.journey if name != "calls" and value != getattr(saved, name)]
    if sandbox and saved.execution and not differences:
        execution = run_again(saved, sandbox).model_copy(update={"sandbox": saved.execution.sandbox})
        return [] if execution == saved.execution else ["execution"]
    return differences


def run_again(saved: Journey, sandbox: Sandbox = DEFAULT_SANDBOX) -> Execution:
    """Rerun a saved journey's experiment. Exported notebooks import this function by name.

    Args:
        saved: A journey that has an experiment.
        sandbox: The sandbox to run it in.

    Returns:
        The new execution. `saved` is not modified.
    """
    return execute_experiment(saved, _create_provider(saved), sandbox)


def _create_provider(saved: Journey) -> ContentProvider:
    return CheckedProvider(saved.checked) if saved.checked else LiveProvider(ReplayModel(saved))


def _replay_stages(session: JourneySession, saved: Journey) -> None:
    discarded = list(saved.discarded)
    while session.journey.stage < saved.stage or discarded:
        if session.journey.stage == LIVE_LAB and discarded:
            session.store_execution(discarded.pop(0).execution)
            session.retry_experiment()
        elif session.journey.stage == LIVE_LAB and saved.stage >= EVIDENCE and saved.execution:
            session.store_execution(saved.execution)
        else:
            session.advance_stage()
        if session.journey.stage == DIAGNOSTIC and (prediction := saved.prediction):
            session.lock_prediction(prediction.words, prediction.confidence, prediction.position)
    if saved.answer:
        session.lock_answer(saved.answer.option, saved.answer.words)
