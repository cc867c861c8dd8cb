"""Tables that only this paper needs, built from replayed runs. Read one with `study.get_table(builder)`.

The `replay` stage stores those in `BUILDERS`, so no notebook replays a cassette. A stored table is checked against
this file's hash, so this file must import nothing else from `support`.
"""

from collections.abc import Iterable
from math import exp
from statistics import fmean

import pandas as pd

from crucible.runtime.run import RunResult
from crucible.strategies.search.debate import get_cruxes
from crucible.strategies.search.mcts import get_visit_counts
from crucible.strategies.search.restart_probe import FIRST_STEP_COUNT
from crucible.studies.study import ReplayedStudy

LEAF_STATISTICS = ["answers", "right", "distinct", "any_right", "truncated"]


def build_leaf_table(study: ReplayedStudy) -> pd.DataFrame:
    """Compare the finished traces of each run under the verifier `step` with equally many independent samples.

    Each run has two rows of `LEAF_STATISTICS`, whose `source` is `search` or `samples`.
    """
    pools = study.replay.get_results(study.pool_arms[""])
    tables = []
    for arm in (arm for arm in study.plan.study.arms if arm.verifier == "step"):
        search = summarise_leaves(study.replay.get_results(arm))
        for source, leaves in {"search": search, "samples": summarise_leaves(pools, search["answers"])}.items():
            tables.append(leaves.assign(strategy=arm.strategy, n=arm.n, source=source))
    return pd.concat(tables, ignore_index=True)


def summarise_leaves(results: Iterable[RunResult], leaf_limits: pd.Series | None = None) -> pd.DataFrame:
    """Return `LEAF_STATISTICS` by problem and seed. `leaf_limits` selects runs, and limits each one's leaf count."""
    rows = {}
    for result in results:
        run = result.problem.id, result.seed
        if leaf_limits is None or run in leaf_limits.index:
            leaves = [trace for trace in result.choice.evidence if trace.finished]
            leaves = leaves if leaf_limits is None else leaves[: leaf_limits[run]]
            correctness = [result.verdicts[trace].correct for trace in leaves]
            distinct_count = len({result.forms[trace] for trace in leaves} - {None})
            truncated_rate = fmean(trace.truncated for trace in leaves)
            rows[run] = len(leaves), fmean(correctness), distinct_count, any(correctness), truncated_rate
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows), LEAF_STATISTICS)


def build_example_tree_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return `tabulate_tree` of the first run of the second-narrowest beam arm, with its `arm`, `n` and `problem`."""
    beam_arms = sorted((arm for arm in study.plan.study.arms if arm.strategy == "beam"), key=lambda arm: arm.n)
    result = study.replay.get_results(beam_arms[1])[0]
    return tabulate_tree(result).reset_index().assign(arm=result.arm.name, n=result.arm.n, problem=result.problem.id)


def tabulate_tree(result: RunResult) -> pd.DataFrame:
    """Return one row per node, parents first. `parent` is missing for a first step, and `status` for an inner node."""
    rows = [
        {
            "key": trace.keys[-1],
            "parent": trace.keys[-2] if len(trace.keys) > 1 else None,
            "depth": len(trace.keys),
            "text": trace.parts[-1].text,
            "score": result.scores[trace].score if trace in result.scores else None,
            "visits": get_visit_counts(result.choice).get(trace),
            "answer": result.verdicts[trace].answer if trace.finished else None,
            "status": result.verdicts[trace].status if trace.finished else None,
            "chosen": trace in result.choice.chosen,
        }
        for trace in result.choice.evidence
    ]
    return pd.DataFrame(rows).set_index("key")


def build_probe_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per `restart_probe` run whose prefix could be continued."""
    rows = []
    for result in study.outcomes:
        evidence = result.choice.evidence
        if result.arm.strategy == "restart_probe" and len(evidence[-1].keys) > result.arm.n:
            fresh, *openings = (trace.text for trace in evidence[: FIRST_STEP_COUNT + 1])
            tokens, closed_turn = (trace.parts[-1].text for trace in evidence[-2:])
            run = result.problem.id, result.seed, result.arm.n
            rows.append((*run, evidence[-1].parent.text, tokens, closed_turn, fresh, tuple(openings)))
    columns = ["problem", "seed", "steps", "prefix", "tokens", "closed_turn", "fresh", "openings"]
    return pd.DataFrame(rows, columns=columns)


def build_step_count_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return the number of `steps` in each graded trace of the widest beam arm."""
    results = _get_largest_arm_results(study, "beam")
    return pd.DataFrame({"steps": [len(trace.keys) for result in results for trace in result.verdicts]})


def build_checked_move_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return `build_move_table` of a game's largest `best_of_n` arm under the verifier `checker`."""
    moves = build_move_table(_get_largest_arm_results(study, "best_of_n", "checker"))
    # The last bit of `exp` depends on the platform.
    return moves.round({"probability": 9})


def _get_largest_arm_results(study: ReplayedStudy, strategy: str, verifier: str | None = None) -> list[RunResult]:
    arms = [arm for arm in study.plan.study.arms if arm.strategy == strategy and verifier in (None, arm.verifier)]
    return study.replay.get_results(max(arms, key=lambda arm: arm.n))


def build_first_answer_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per recorded arm, with the `steps` of the trace that its first run chose."""
    rows = []
    for arm in study.plan.study.arms:
        for result in study.replay.get_results(arm)[:1]:
            steps = tuple(part.text for trace in result.choice.chosen[:1] for part in trace.parts)
            rows.append((arm.strategy, arm.verifier or "", arm.n, result.problem.id, steps))
    return pd.DataFrame(rows, columns=["strategy", "verifier", "n", "problem", "steps"])


def build_debate_table(study: ReplayedStudy) -> pd.DataFrame:
    """Return one row per argument of the arm `crux`, with its crux's `score` and its run's `accuracy`.

    `judge` is the FLOPs of judging it: half of what the run spent beyond the policy cost of the arm `two_traces`.
    """
    results = {arm.strategy: study.replay.get_results(arm) for arm in study.plan.study.arms}
    pair_flops = {(result.problem.id, result.seed): result.compute.policy.flops for result in results["two_traces"]}
    rows = []
    for result in results["crux"]:
        run = result.problem.id, result.seed
        judge_flops = (result.compute.total.flops - pair_flops.get(run, float("nan"))) / 2
        for crux in get_cruxes(result.choice):
            is_correct, score = result.verdicts[crux.argument].correct, result.scores[crux.step].score
            rows.append((*run, is_correct, score, judge_flops, result.accuracy))
    return pd.DataFrame(rows, columns=["problem", "seed", "correct", "score", "judge", "accuracy"])


BUILDERS = {
    "svamp": [build_leaf_table, build_example_tree_table],
    "restarts": [build_probe_table],
    "facts": [build_step_count_table],
    "debate": [build_debate_table],
    "target-game": [build_checked_move_table],
    "target-random": [build_checked_move_table],
    "floorplan": [build_first_answer_table],
    "floorplan-game": [build_checked_move_table, build_first_answer_table],
    "floorplan-random": [build_checked_move_table, build_first_answer_table],
}


def build_move_table(results: Iterable[RunResult]) -> pd.DataFrame:
    """Return one row per move in `results` that was chosen among several, from a winnable game state.

    `before` holds the earlier moves, `probability` is the policy's, and `solved` is 1 if the game stayed winnable.
    """
    rows = []
    for result in results:
        states = result.game_states
        for step in (trace for trace in states if trace.keys and states[trace.parent].winnable):
            reply = step.parts[-1]
            if reply.mean_logprob is not None and len(states[step.parent].actions) > 1:
                probability = exp(reply.mean_logprob * max(reply.output.tokens, 1))
                earlier_moves = tuple(part.text for part in step.parts[:-1])
                rows.append((result.problem.id, earlier_moves, probability, states[step].winnable))
    moves = pd.DataFrame(rows, columns=["problem", "before", "probability", "solved"])
    return moves.astype({"probability": float, "solved": float}).dropna(ignore_index=True)
