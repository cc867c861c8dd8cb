from itertools import permutations

import pytest

from crucible.core.votes import group_votes


def compute_vote_groups(grader, answers):
    canonicals = [grader.canonical(answer, bare=True) for answer in answers]
    labels = group_votes(
        [canonical.form for canonical in canonicals], [canonical.unit_form for canonical in canonicals]
    )
    return {
        frozenset(answer for answer, answer_label in zip(answers, labels, strict=True) if answer_label == label)
        for label in labels
    }


@pytest.mark.parametrize(
    "groups",
    [
        [["5 cm"], ["5 km"]],
        [["5 cm", "5"]],
        [["5 km", "5 kilometres", "5"], ["5 cm"]],
        [["5 cm", "5"], ["5 km"]],
        [["150 cm", "1.5 m"], ["150 km"]],
        [["150 cm", "150"], ["1.5 m", "1.5"]],
        [[r"25\%", "0.25", "1/4"]],
        [[r"25\%", "25"], ["0.25"]],
        [[r"25\%", "0.25"], ["25 cm"]],
        [[r"25\%"], [r"0.25\%"], ["0.25 kg"]],
        [[r"45^\circ", r"\pi/4"]],
        [[r"\$5", "5 dollars"], ["5 cents"]],
    ],
    ids=str,
)
def test_unit_grouping_is_order_independent(grader, groups):
    for answers in permutations(answer for group in groups for answer in group):
        assert compute_vote_groups(grader, answers) == set(map(frozenset, groups))


def test_single_answer_is_labelled_by_form_and_none_abstains():
    assert group_votes(["5", None], ["1/20 length", None]) == ["5", None]


def test_unit_after_box_is_part_of_answer(grader):
    assert compute_vote_groups(grader, [r"$\boxed{5}$ minutes.", r"\boxed{5} hours"]) == {
        frozenset([r"$\boxed{5}$ minutes."]),
        frozenset([r"\boxed{5} hours"]),
    }
    assert grader.grade("5 hours", r"\boxed{5} minutes").status == "wrong"
