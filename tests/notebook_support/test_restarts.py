"""The restart probe and its detector."""

import pytest
from scripted import build_toy_plan, record_plan

from crucible.core import CrucibleError
from crucible.studies.study import ReplayedStudy
from support.restarts import is_restart
from support.study_tables import build_probe_table


def test_probe_continues_each_prefix_by_both_methods_and_has_no_curve(tmp_path):
    plan = build_toy_plan(tmp_path, studies__toy__arms=[{"strategy": "restart_probe", "n": n} for n in (1, 2)])
    closed_turns = [request for request in record_plan(plan).served_requests if request.closed_turn]
    study = ReplayedStudy.open(plan)
    probes = study.get_table(build_probe_table)
    assert len(closed_turns) == len(probes) == 8
    assert set(probes["prefix"]) == {"Think.\n\n"}
    with pytest.raises(CrucibleError, match="only probes"):
        study.require_runs()


@pytest.mark.parametrize(
    ("step", "expected"),
    [("\nTo find out, HOW far", True), ("To find the total", False), ("So 3 + 4 = 7", False), ("\n", False)],
)
def test_restart_has_the_first_words_of_an_opening(step, expected):
    assert is_restart(step, ["To find out how many there are:\n", "\n"]) == expected
