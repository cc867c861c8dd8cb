"""The generated problems and their texts are hashed into request keys, so a change makes recorded calls unreachable."""

from pathlib import Path

import pytest

from crucible.core import compute_digest
from crucible.games import generate_problems


@pytest.mark.parametrize(
    ("name", "problem_count", "identities_digest", "states_digest"),
    [
        ("target", 390, "e7b6958539942497b1079afe", "2764879ca8809d5d54055023"),
        ("floorplan", 184, "73c04edffe8f205ee0ff8c7e", "3b6b68b71cea2b8fbafa52c6"),
    ],
)
def test_ids_digests_and_initial_states_are_pinned(name, problem_count, identities_digest, states_digest):
    problems = generate_problems(name, 3, Path())
    identities = [[problem.id, problem.ref.digest, problem.reference_digest] for problem in problems]
    assert len(problems) == problem_count
    assert compute_digest(identities) == identities_digest
    assert compute_digest([[problem.game.state(), problem.game.actions()] for problem in problems]) == states_digest


def test_first_target_problem_is_pinned():
    problem = generate_problems("target", 3, Path())[0]
    assert (problem.ref.digest, problem.reference_digest) == ("b67a0e52b3fed16a", "39b6f8012b5b9483")
    assert problem.gold == "Target(numbers=(1, 7, 9), target=56)"
    game = problem.game.apply("9 + 7 = 16")
    assert game.state() == "Numbers left: 1, 16. Combine two of them, on the way to 56."
    assert game.actions() == ["16 + 1 = 17", "16 - 1 = 15", "16 * 1 = 16"]
    assert game.feedback() == pytest.approx(0.3214285714285714)


def test_first_floorplan_problem_is_pinned():
    problem = generate_problems("floorplan", 3, Path())[0]
    assert (problem.ref.digest, problem.reference_digest) == ("327fdf5093ed0549", "01178cb1d96624a8")
    assert problem.gold == "Floorplan(shapes=((2, 1), (1, 2), (1, 2)), wires=((0, 1), (1, 2)), bound=4, corners=())"
    game = problem.game.apply("A: row 1, column 1")
    corners = [(1, 2), (1, 3), (2, 2), (2, 3), (3, 1), (3, 2), (3, 3), (4, 1), (4, 2), (4, 3)]
    assert game.state() == "Placed so far: A: row 1, column 1. Where does B go?"
    assert game.actions() == [f"B: row {row}, column {column}" for row, column in corners]
    assert game.feedback() == 0.5
