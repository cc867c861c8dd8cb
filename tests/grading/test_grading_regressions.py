"""Regression tests for bugs that published graders have had."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from crucible.grading import Grader


@pytest.mark.parametrize(
    ("gold", "response", "status"),
    [
        (r"\frac{1}{3^{40}}", r"\boxed{\frac{1}{3^{41}}}", "wrong"),
        (r"2-\frac{3}{\mathrm{e}}", r"So we get $2+\frac{3}{\mathrm{e}}$", "wrong"),
        (r"2\sqrt{3}", r"\boxed{2}", "wrong"),
        (r"(-\infty,5]", r"\boxed{t \le 5}", "right"),
        (r"t \le 5", r"\boxed{(-\infty,5]}", "right"),
        ("58", "We have 3*12 = 36 left.\n\nFinal Answer: **58**", "right"),
        ("31_5", r"\boxed{31_8}", "wrong"),
        ("3", r"\boxed{300}", "wrong"),
        ("78", r"\boxed{\$78}", "right"),
        ("12", r"First \boxed{9}. That was wrong, so \boxed{12}.", "right"),
    ],
)
def test_commonly_misgraded_responses_get_expected_status(grader, gold, response, status):
    assert grader.grade(gold, response).status == status


def test_last_number_of_truncated_response_is_not_extracted(grader):
    assert grader.grade("12", "7 + 5 = 12, and next we multiply by", truncated=True).status == "no_answer"


def test_grader_recovers_after_consecutive_timeouts():
    with Grader(time_limit=0.5) as grader:
        statuses = [grader.grade("1", r"\boxed{9^{9^{9^{9^{9}}}}}").status for _ in range(3)]
        assert statuses == ["timeout"] * 3
        assert grader.grade("0.5", r"\boxed{1/2}").status == "right"


def grade_with_new_grader(gold):
    with Grader() as grader:
        return grader.grade(gold, r"\boxed{6}").status


# The second gold is not a plain integer, so it requires the worker.
GOLDS = ["6", "12/2"]


def test_grader_works_in_non_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert list(pool.map(grade_with_new_grader, GOLDS)) == ["right", "right"]


def test_grader_works_in_spawned_daemon_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(grade_with_new_grader, GOLDS) == ["right", "right"]


@pytest.mark.parametrize("votes", list(permutations([r"25\%", "25", "0.25"])))
def test_vote_groups_do_not_depend_on_order(grader, votes):
    groups = {}
    for vote in votes:
        groups.setdefault(grader.canonical(vote, bare=True).form, set()).add(vote)
    assert sorted(groups.values(), key=len) == [{"0.25"}, {r"25\%", "25"}]
