"""Games: problems that are generated from a seed and graded by their own rules."""

import runpy
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

from crucible.core import CrucibleError, Game, Problem, get_by_name
from crucible.games import floorplan, target

type GameFactory = Callable[[Random, int], Game]
"""The function `new` of a game module. It returns an initial state, given a seeded generator and `problems.size`."""

GAMES: dict[str, GameFactory] = {"target": target.new, "floorplan": floorplan.new}
SEED_COUNT = 500
MAX_SEARCH_STATES = 50_000


def generate_problems(name: str, size: int, project: Path) -> list[Problem]:
    """Generate a game's instances from the seeds 0 to `SEED_COUNT - 1`.

    Args:
        name: A key of `GAMES`, or the path of a Python file that defines `new(random, size)`. The file is executed.
        size: The size of each instance, as the game defines it.
        project: The directory to which the path is relative.

    Returns:
        One problem for each distinct question. Its id ends with the first seed that gives that question.

    Raises:
        CrucibleError: If `name` or `size` is invalid, or an initial state has no legal action.
    """
    create_game = _load_game_file(project / name) if name.endswith(".py") else get_by_name("game", name, GAMES)
    problems_by_question: dict[str, Problem] = {}
    for seed in range(SEED_COUNT):
        game = create_game(Random(seed), size)
        if not game.actions():
            raise CrucibleError(f"The initial state of {name} for seed {seed} has no action; expected at least one.")
        problem = Problem(f"{Path(name).stem}-{seed}", game.question(), repr(game), game=game, grader="game")
        problems_by_question.setdefault(problem.question, problem)
    return list(problems_by_question.values())


def compute_state(game: Game, texts: Sequence[str]) -> Game:
    """Apply a trace to a game.

    Args:
        game: The initial state.
        texts: The text of each call in the trace: either one action each, or free text that ends in an answer.

    Returns:
        The state after the actions, or `game` itself if any of them is illegal.
    """
    if (state := _apply_actions(game, [text.strip() for text in texts])) is None:
        state = _apply_actions(game, game.actions_in("\n".join(texts)))
    return game if state is None else state


def extract_answer_actions(game: Game, texts: Sequence[str]) -> Sequence[str]:
    """Extract a trace's answer.

    Illegal actions in free text are kept. Otherwise a vote would get a legality check at no cost.

    Args:
        game: The initial state.
        texts: The text of each call in the trace, as for `compute_state`.

    Returns:
        The answer's actions. There are none if `texts` are legal actions that do not finish the game.
    """
    actions = [text.strip() for text in texts]
    if (state := _apply_actions(game, actions)) is not None:
        return () if state.actions() else actions
    return game.actions_in("\n".join(texts))


def is_winnable(game: Game) -> bool | None:
    """Search depth-first for a solved state.

    Args:
        game: The state to search from.

    Returns:
        Whether a solved state is reachable, or None if that is undecided after `MAX_SEARCH_STATES` states.
    """
    stack = [game]
    for _ in range(MAX_SEARCH_STATES):
        if not stack:
            return False
        state = stack.pop()
        if (feedback := state.feedback()) == 1:
            return True
        if feedback:
            stack += map(state.apply, state.actions())
    return None


def _load_game_file(path: Path) -> GameFactory:
    try:
        return runpy.run_path(str(path))["new"]
    except (OSError, SyntaxError, KeyError) as error:
        raise CrucibleError(f"{path} must be a Python file that defines new(random, size): {error!r}.") from None


def _apply_actions(game: Game, actions: Sequence[str]) -> Game | None:
    """Return the state after `actions`, or None if one is illegal."""
    for action in actions:
        if action not in game.actions():
            return None
        game = game.apply(action)
    return game
