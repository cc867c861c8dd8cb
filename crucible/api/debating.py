"""Find the crux of an open question. No model judges it: the user does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from crucible.api.solving import MAX_N, build_single_run_params, record_question
from crucible.core import Choice, CrucibleError, Tools, Trace
from crucible.core.limits import MAX_QUESTION_LENGTH, validate_text
from crucible.core.reasoning import split_reasoning
from crucible.settings import Params, Policy
from crucible.strategies.search.debate import Debate, DebateDetails, get_cruxes

_STRATEGY_NAME = "open_crux"
SIDES = "A", "B"
_INSTRUCTION = (
    "Reason it out, one short step on each line. On the last line, say which is right: Position A or Position B."
)
_SIDE_PATTERN = re.compile(r"\b(?i:position|option)\W+([AB])\b")
_ECHO_PATTERN = re.compile(r"Position A\W+Position B\W*\Z")
_NEGATION_PATTERN = re.compile(
    r"\b(?:not|cannot|neither|wrong|incorrect|reject\w*|worse|weaker)\b|n['’]t\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Argument:
    """An argument for one position, whose fields are those of `crucible crux --json`.

    Attributes:
        position: The position that the argument reaches.
        steps: The text of each step.
        crux: The index in `steps` of the step that commits the argument to its position.
        instead: The continuation that resampling that step gave.
        instead_reaches: The position that the continuation reaches, or None if it reaches neither.
    """

    position: str
    steps: list[str]
    crux: int
    instead: str
    instead_reaches: str | None


def find_crux(
    question: str,
    positions: Sequence[str],
    n: int = 8,
    *,
    study: str | None = None,
    model: str | None = None,
    seed: int = 0,
) -> list[Argument]:
    """Find the step at which an argument for each of two positions commits to it, as `crucible crux` does.

    Args:
        question: An open question.
        positions: Two different positions on it.
        n: The maximum number of arguments to sample until both positions are reached, from 2 to 1,000.
        study: The study in params.yaml whose policy to use. The default is the first.
        model: Another policy model: a name in params.yaml or on the Hugging Face hub, or a directory.
        seed: The run's seed.

    Returns:
        An argument for each of `positions`, in order, or an empty list if `n` samples do not reach both.

    Raises:
        CrucibleError: If an argument is invalid, or the engine cannot continue a partial trace.
    """
    if not question.strip():
        raise CrucibleError("The question is empty.")
    if len(positions) != 2 or len({position.strip() for position in positions} - {""}) != 2:
        raise CrucibleError(f"positions must be two different positions, neither of them blank; got {positions!r}.")
    if not 2 <= n <= MAX_N:
        raise CrucibleError(f"n is {n}, and must be from 2 to {MAX_N}.")
    position_by_side = dict(zip(SIDES, positions, strict=True))
    position_lines = [f"Position {side}: {position}" for side, position in position_by_side.items()]
    prompt = "\n".join([question, "", *position_lines, "", _INSTRUCTION])
    validate_text("question", prompt, MAX_QUESTION_LENGTH)
    study_name, params = build_single_run_params(_STRATEGY_NAME, n, study, None, model, seed)
    strategies = {_STRATEGY_NAME: partial(_run_debate, positions=positions)}
    _, result = record_question(prompt, None, study_name, _use_plain_prompt(params, study_name), strategies)

    def get_position(trace: Trace) -> str | None:
        return position_by_side.get(_get_trace_side(trace, positions) or "")

    arguments = []
    for trace, crux_prefix, alternative in get_cruxes(result.choice):
        steps, crux_index = [part.text.strip() for part in trace.parts], len(crux_prefix.keys) - 1
        continuation = "".join(part.text for part in alternative.parts[crux_index:]).strip()
        arguments.append(
            Argument(get_position(trace) or "", steps, crux_index, continuation, get_position(alternative))
        )
    return sorted(arguments, key=lambda argument: list(positions).index(argument.position))


def parse_side(text: str, positions: Sequence[str]) -> str | None:
    """Return the one side that the last line of `text` names without a negation, or None.

    This is a pattern match because a small model, if asked, misreads its own conclusion.
    """
    for position in sorted(positions, key=len, reverse=True):
        # Remove a restated position, whose own words may hold a negation.
        text = re.sub(rf"(?<=[AB])[^\w\n]+{re.escape(position.strip())}(?!\w)", "", text, flags=re.IGNORECASE)
    last_line = "" if _ECHO_PATTERN.search(text) else text.strip().rpartition("\n")[2]
    sides = set(_SIDE_PATTERN.findall(last_line))
    return sides.pop() if len(sides) == 1 and not _NEGATION_PATTERN.search(last_line) else None


def _get_trace_side(trace: Trace, positions: Sequence[str]) -> str | None:
    return None if trace.truncated else parse_side(split_reasoning(trace.text).text, positions)


async def _run_debate(tools: Tools, n: int, positions: Sequence[str]) -> Choice:
    """A strategy that finds the cruxes and chooses no answer."""

    async def get_sides(traces: Sequence[Trace]) -> list[str | None]:
        return [_get_trace_side(trace, positions) for trace in traces]

    debate = Debate(tools, get_sides)
    arguments = await debate.find_arguments(n)
    cruxes = await debate.find_cruxes(arguments) if len(arguments) == 2 else ()
    return Choice((), tuple(debate.tree), details=DebateDetails(cruxes))


def _use_plain_prompt(params: Params, study_name: str) -> Params:
    """Return `params` without the study's own prompt, which would ask for an answer in the study's format."""
    study = params.studies[study_name]
    overrides = {"user": "{question}", "opening": None, "separator": "\n"}
    policy = Policy.model_validate(study.policy.model_dump() | overrides)
    return params.model_copy(update={"studies": {study_name: study.model_copy(update={"policy": policy})}})
