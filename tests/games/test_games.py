"""Instance generation and free-text parsing in the built-in games."""

from pathlib import Path

import pytest

from crucible.core import CrucibleError
from crucible.games import GAMES, compute_state, floorplan, generate_problems, is_winnable, target

FLOORPLAN = floorplan.Floorplan(((1, 2), (1, 1), (2, 1)), ((0, 1), (1, 2)), 2)


@pytest.mark.parametrize("name", GAMES)
def test_instances_are_deterministic_distinct_and_solvable(name):
    problems = generate_problems(name, 3, Path())
    assert problems == generate_problems(name, 3, Path())
    assert len({problem.question for problem in problems}) == len(problems) > 100
    assert all(is_winnable(problem.game) and 0 < problem.game.feedback() < 1 for problem in problems)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("chess", 3, "'chess'.*floorplan"), ("target", 7, "2 to 6.*size=7"), ("floorplan", 1, "2 to 5.*size=1")],
)
def test_unknown_game_or_invalid_size_raises(name, size, message):
    with pytest.raises(CrucibleError, match=message):
        generate_problems(name, size, Path())


@pytest.mark.parametrize(
    ("text", "feedback"),
    [
        ("(3 + 4) * 2", 1),
        (r"So \(2 \times (4+3) = 14\).", 1),
        ("4 + 3 = 7, and 7 x 2 = 14", 1),
        ("3 + 4 * 2 = 14", 0),
        ("(3 + 4) * 2. No: 3 + 4 + 2", 0),
        ("3 + 4 + 2. No: (3 + 4) * 2", 1),
        ("7 * 2 = 14", None),
        ("4 * 4 - 2", None),
        ("4 * 3 + 2 / 0", None),
        ("2 * (3 + 4) + 10", None),
        ("(3 + 4) * 2 * 4 = 56", None),
        ("(3 + 4) * 2 - 3 = 11", None),
        ("(3 + 4) * 2.5", None),
        ("(3 + 4) * 2^2", None),
        ("-2 * (3 + 4)", None),
        ("4 + 3 = 7, 7 * 2 = 14, 14 + 1 = 15", None),
        ("**(3 + 4) * 2** = 7 * 2 = 14.", 1),
        ("14", None),
        ("(" * 500 + "9**9**9", None),
    ],
)
def test_target_evaluates_the_last_expression_in_free_text(text, feedback):
    game = compute_state(target.Target((2, 3, 4), 14), [text])
    assert (None if game.actions() else game.feedback()) == feedback


@pytest.mark.parametrize(
    ("text", "feedback"),
    [
        ("A: row 1, column 1\nB: row 2, column 1\nC: row 2, column 2", 1),
        ("C at (2, 2), then A: 1 1 and B goes to row 2 and column 1.", 1),
        ("A: 1, 1\nB: 4, 4\nC: 2, 2", 0),
        ("A: 1, 1\nB: 1, 2\nC: 2, 2", None),
        ("A: 1, 4\nB: 2, 4\nC: 3, 4", None),
        ("A: 1, 1\nB: 2, 1", None),
        ("A: 1, 1\nB: 2, 1\nC: 2, 2\nOr C: 1, 1", None),
        ("A: 1, 1\nB: 2, 1\nC: 2, 22", None),
    ],
)
def test_floorplan_requires_all_blocks_in_bounds_with_no_overlap_and_short_wires(text, feedback):
    game = compute_state(FLOORPLAN, [text])
    assert (None if game.actions() else game.feedback()) == feedback
