"""Compare the arms that were recorded on one built-in game."""

from collections.abc import Mapping
from functools import cache
from random import Random
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from crucible.analysis.differences import estimate_difference, select_series
from crucible.analysis.intervals import curve, select_largest_pools
from crucible.core import Game
from crucible.games import GAMES, compute_state, is_winnable
from crucible.report import wording
from crucible.strategies import get_strategy_spec
from crucible.studies.study import ReplayedStudy
from support.sentences import NOT_RECORDED
from support.study_tables import build_first_answer_table


@cache
def generate_game(problem_id: str, size: int) -> Game:
    """Return the initial state of a built-in game's problem. `problem_id` holds the game's name and its seed."""
    name, _, seed = problem_id.rpartition("-")
    return GAMES[name](Random(int(seed)), size)


class GameArm(NamedTuple):
    """One strategy, verifier and budget of a study on a game."""

    study: ReplayedStudy
    strategy: str
    verifier: str
    n: int

    @property
    def series(self) -> pd.DataFrame:
        """The runs of the strategy and verifier at every budget."""
        if get_strategy_spec(self.strategy).is_pool:
            return select_largest_pools(select_series(self.study.sampling_runs, self.strategy, self.verifier))
        return select_series(self.study.get_search_runs([self.strategy]), self.strategy, self.verifier)

    @property
    def runs(self) -> pd.DataFrame:
        """The runs at the budget `n`."""
        return self.series.loc[lambda runs: runs["n"] == self.n]

    def get_game(self, problem_id: str) -> Game:
        size = self.study.plan.study.problems.size
        assert size is not None
        return generate_game(problem_id, size)


def format_arm_table(arms: Mapping[str, GameArm]) -> pd.DataFrame:
    """Return the accuracy and cost of each of `arms`, and the accuracy of one sample in its study."""
    rows = []
    for name, arm in arms.items():
        cells = [NOT_RECORDED, wording.UNKNOWN, wording.UNKNOWN]
        if arm.study.is_complete:
            point = curve(arm.runs, arm.study.plan.params.analysis.confidence).iloc[0]
            pass_rate = GameArm(arm.study, "majority", "", 1).runs["accuracy"].mean()
            gigaflops = wording.round_stably(point["flops"] / 1e9, 1)
            cells = [wording.accuracy(point), f"{gigaflops:,.1f}", f"{wording.percent(pass_rate)}%"]
        rows.append((name, f"{arm.strategy}({arm.verifier})@{arm.n}", *cells))
    return pd.DataFrame(rows, columns=["Way", "Arm", "Accuracy", "GFLOPs", "One draw"])


def format_contrast_table(arms: Mapping[str, GameArm], pairs: Mapping[str, tuple[str, str]]) -> pd.DataFrame:
    """Return the paired difference for each (treatment, baseline) in `pairs`, which holds keys of `arms`.

    For equal FLOPs, the treatment's curve is interpolated at the baseline's cost.
    """
    rows = []
    for name, keys in pairs.items():
        treatment, baseline = (arms[key] for key in keys)
        if treatment.study.is_complete and baseline.study.is_complete:
            analysis, runs, baseline_runs = treatment.study.plan.params.analysis, treatment.runs, baseline.runs
            differences = (
                estimate_difference(runs, baseline_runs, analysis, match=None),
                estimate_difference(treatment.series, baseline_runs, analysis, match="treatment"),
            )
            equal_n, equal_cost = (wording.format_difference(pd.Series(vars(value))) for value in differences)
            cost_ratio = wording.round_stably(runs["flops"].mean() / baseline_runs["flops"].mean(), 1)
            rows.append((name, equal_n, f"{cost_ratio:,.1f}", equal_cost))
    return pd.DataFrame(rows, columns=["Contrast", "Equal n", "FLOPs multiple", "Equal FLOPs"])


def compute_first_move_solve_rate(arm: GameArm) -> float:
    """Return the fraction of the recorded problems of `arm` that always playing the first legal move solves."""

    def is_solved(game: Game) -> bool:
        return is_solved(game.apply(actions[0])) if (actions := game.actions()) else game.feedback() == 1

    return pd.Series([is_solved(arm.get_game(problem)) for problem in arm.runs["problem"].unique()], dtype=float).mean()


def compute_random_move_rate(arm: GameArm, moves: pd.DataFrame) -> float:
    """Return the probability that a random legal move, instead of each of `moves`, leaves the game winnable."""
    rates = []
    for problem, earlier_moves in zip(moves["problem"], moves["before"], strict=True):
        state = compute_state(arm.get_game(problem), earlier_moves)
        rates.append(fmean(bool(is_winnable(state.apply(move))) for move in state.actions()))
    return pd.Series(rates, dtype=float).mean()


def get_first_final_state(arm: GameArm) -> Game:
    """Return the state after the chosen trace of the first run, solved or not, at the largest budget of `arm`."""
    answers = select_series(arm.study.get_table(build_first_answer_table), arm.strategy, arm.verifier)
    answer = answers.nlargest(1, "n").iloc[0]
    return compute_state(arm.get_game(answer["problem"]), answer["steps"])
