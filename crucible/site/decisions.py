"""A recorded run as rows of state, action and outcome."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from crucible.core import UNSCORED, ChatTurn, MessagePart, OutputReference, Placeholder, Trace
from crucible.runtime.run import RunResult
from crucible.strategies.harnesses.trajectory import get_trajectory
from crucible.strategies.search.debate import get_cruxes


def iter_decisions(study_name: str, result: RunResult) -> Iterator[dict[str, Any]]:
    """Yield the rows that `crucible export` prints for one run.

    Args:
        study_name: The value of each row's `study`.
        result: The replayed run.

    Yields:
        One row per generation call. Its `outcome` is the fraction of correct answers among the graded traces that
        extend it, or None if there are none. In a harness run it is the run's accuracy.
    """
    run_fields = {"study": study_name, "arm": result.arm.name, "problem": result.problem.id, "seed": result.seed}
    crux_steps = {crux.step for crux in get_cruxes(result.choice)}
    for step, state, outcome in _iter_steps(result):
        trace_score = result.scores.get(step)
        yield run_fields | {
            "call": step.keys[-1],
            "parent": step.keys[-2] if len(step.keys) > 1 else None,
            "state": state,
            "action": step.parts[-1].text,
            "score": trace_score.score if trace_score and trace_score.score != UNSCORED else None,
            "outcome": outcome and round(outcome, 4),
            "crux": step in crux_steps,
            "mark": None,
        }


def _iter_steps(result: RunResult) -> Iterator[tuple[Trace, str, float | None]]:
    if get_trajectory(result.choice):
        yield from ((reply, format_last_message(turn), result.accuracy) for turn, reply in result.dialogue)
        return
    correctness: dict[Trace, list[bool]] = defaultdict(list)
    for trace, verdict in result.verdicts.items():
        if verdict.status != "unjudged":
            for prefix in _iter_prefixes(trace):
                correctness[prefix].append(verdict.correct)
    for step in dict.fromkeys(prefix for trace in result.choice.evidence for prefix in _iter_prefixes(trace)):
        yield step, get_state_before(result, step), fmean(correctness[step]) if step in correctness else None


def _iter_prefixes(trace: Trace) -> Iterator[Trace]:
    return (trace.get_prefix(length) for length in range(1, len(trace.keys) + 1))


def get_state_before(result: RunResult, step: Trace) -> str:
    """Return the game state before `step` or, outside a game, the text that precedes it."""
    return result.game_states[step.parent].text if result.game_states else step.parent.text


def format_last_message(turn: ChatTurn, texts_by_key: Mapping[str, str] | None = None) -> str:
    """Render the last message of `turn`. A quote that equals a call's text in `texts_by_key` is shown as its key."""

    def format_part(part: MessagePart) -> str:
        if isinstance(part, OutputReference):
            return f"⟨call {part.key}⟩" if texts_by_key and texts_by_key.get(part.key) == part.text else part.text
        return f"⟨{part.value}⟩" if isinstance(part, Placeholder) else part

    return "".join(map(format_part, turn.messages[-1].parts))
