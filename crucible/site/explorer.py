"""The trace explorer: one static page, and a data script for each study.

python -m crucible.site.explorer
"""

import gc
import json
import multiprocessing
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from crucible.core import UNSCORED, Trace
from crucible.runtime.plan import Plan
from crucible.runtime.run import RunResult
from crucible.settings import Params, load_params
from crucible.site.decisions import format_last_message, get_state_before
from crucible.strategies import get_strategy_spec
from crucible.strategies.harnesses.trajectory import STATUS_NAMES, TerminationStatus, get_trajectory
from crucible.strategies.search.debate import get_cruxes
from crucible.strategies.search.mcts import get_visit_counts
from crucible.studies.study import ReplayedStudy

ASSET_DIRECTORY = Path(__file__).with_name("assets")
STATIC_ASSETS = ("explorer.js", "harnesses.js", "marks.js", "site.css")
MAX_WORKERS = 2
"""Each worker holds an entire study in memory."""
MAX_SCRIPT_BYTES = 40_000_000
"""A browser loads a study's entire script, so no problem is added once it exceeds this size."""


def build_explorer(
    params: Params,
    cassettes: Path,
    output_directory: Path,
    *,
    worker_count: int = 1,
    on_replay: Callable[[ReplayedStudy], None] | None = None,
) -> None:
    """Replay every study, and write the explorer's page with a script for each one that has a run.

    Args:
        params: The validated params.yaml.
        cassettes: The directory that holds a cassette for each study.
        output_directory: Where index.html and its files are written.
        worker_count: The number of processes. With 1, studies are replayed in this process.
        on_replay: Called with each study, recorded or not, in the process that replays it. It must be picklable.
    """
    (output_directory / "studies").mkdir(parents=True, exist_ok=True)
    for asset, file_name in {"explorer.html": "index.html", **{name: name for name in STATIC_ASSETS}}.items():
        shutil.copyfile(ASSET_DIRECTORY / asset, output_directory / file_name)
    # Largest first, so that the workers finish at about the same time.
    plans = sorted((Plan(name, params, cassettes) for name in params.studies), key=_get_cassette_size, reverse=True)
    export_study = partial(_export_study, output_directory / "studies", on_replay)
    if worker_count == 1:
        exported = set(map(export_study, plans))
    else:
        # A forked worker need not repeat the imports. Forking is unsafe on macOS.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
        # A cassette is millions of objects with no cycles, which the garbage collector would traverse repeatedly.
        with ProcessPoolExecutor(worker_count, context, initializer=gc.set_threshold, initargs=(10_000_000,)) as pool:
            exported = set(pool.map(export_study, plans))
    names = [name for name in params.studies if name in exported]
    (output_directory / "studies.js").write_text(f"const STUDIES = {json.dumps(names)};\n", encoding="ascii")


def _get_cassette_size(plan: Plan) -> int:
    return sum(path.stat().st_size for path in plan.directory.glob("*.jsonl.gz"))


def _export_study(directory: Path, on_replay: Callable[[ReplayedStudy], None] | None, plan: Plan) -> str | None:
    """Write the script of `plan` and return the study's name, or return None if it has no run."""
    study = ReplayedStudy.open(plan, use_stored_tables=False)
    if on_replay:
        on_replay(study)
    if not study.has_runs:
        return None
    (directory / f"{plan.name}.js").write_text(_render_script(study), encoding="ascii")
    return plan.name


def _render_script(study: ReplayedStudy) -> str:
    """The data is a script because a file: page may not fetch JSON. One line per problem keeps diffs small."""
    settings = study.plan.study
    results_by_problem = defaultdict(list)
    for result in study.outcomes:
        results_by_problem[result.problem.id].append(result)
    lines, byte_count = [], 0
    for problem_id, results in results_by_problem.items():
        problem = _serialise_problem(problem_id, results, settings.policy.separator)
        lines.append(json.dumps(problem, separators=(",", ":")))
        if (byte_count := byte_count + len(lines[-1])) > MAX_SCRIPT_BYTES:
            break
    arms = {}
    for arm in settings.arms:
        spec = get_strategy_spec(arm.strategy)
        flags = {"privileged": spec.is_privileged, "probe": spec.is_probe, "harness": spec.is_harness}
        arms[arm.name] = {"verifier": arm.verifier, **flags}
    header = {
        "name": study.plan.name,
        "policy": study.plan.params.models[settings.policy.model].name,
        "arms": arms,
        "omitted": len(results_by_problem) - len(lines),
    }
    return f"registerStudy({json.dumps(header)}, [\n{',\n'.join(lines)}\n]);\n"


class _NodeTable:
    """The traces of one problem. Runs share traces, so each is stored once, and a run refers to it by index."""

    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self._indexes: dict[Trace, int] = {}

    def get_index(self, trace: Trace) -> int:
        """Return the index of `trace`, after adding it and its ancestors if they are new."""
        if trace not in self._indexes:
            node: dict[str, Any] = {"key": trace.keys[-1], "text": trace.parts[-1].text}
            if len(trace.keys) > 1:
                node["parent"] = self.get_index(trace.parent)
            if trace.finish_reason == "cap":
                node["capped"] = True
            if trace.finish_reason == "refused":
                node["refused"] = True
            if reasoning := trace.parts[-1].reasoning:
                node["reasoning"] = reasoning
            self._indexes[trace] = len(self.nodes)
            self.nodes.append(node)
        return self._indexes[trace]

    def get_node(self, trace: Trace) -> dict[str, Any]:
        return self.nodes[self.get_index(trace)]


def _serialise_problem(problem_id: str, results: Sequence[RunResult], separator: str) -> dict[str, Any]:
    table, runs = _NodeTable(), []
    for result in results:
        runs.append(_serialise_run(result, table))
        _annotate_nodes(result, table, separator)
    return {"id": problem_id, "nodes": table.nodes, "runs": runs}


def _serialise_run(result: RunResult, table: _NodeTable) -> dict[str, Any]:
    choice = result.choice
    run = {
        "arm": result.arm.name,
        "seed": result.seed,
        "accuracy": round(result.accuracy, 4),
        "nodes": list(map(table.get_index, choice.evidence)),
        "chosen": list(map(table.get_index, choice.chosen)),
        "fooled": is_verifier_fooled(result),
        "outvoted": is_outvoted(result),
        "bill": [list(vars(usage).values()) for usage in (result.compute.policy, result.compute.verifier)],
    }
    if trajectory := get_trajectory(choice):
        run["exit"], run["code"] = STATUS_NAMES[trajectory.status], trajectory.status
        run["verdicts"] = trajectory.review_codes
        run["turns"] = [[turn.role, table.get_index(reply)] for turn, reply in result.dialogue]
    if cruxes := get_cruxes(choice):
        run["cruxes"] = [table.get_index(crux.step) for crux in cruxes]
    if visit_counts := get_visit_counts(choice):
        run["visits"] = {table.get_index(trace): count for trace, count in visit_counts.items() if trace.keys}
    return run


def _annotate_nodes(result: RunResult, table: _NodeTable, separator: str) -> None:
    """Add the prompts, game states, verdicts and scores of `result` to the nodes of its non-empty traces."""
    if get_trajectory(result.choice):
        texts_by_key = {reply.keys[-1]: reply.text.strip() for _, reply in result.dialogue}
        for turn, reply in result.dialogue:
            table.get_node(reply).update(asked=format_last_message(turn, texts_by_key), tokens=reply.tokens)
    for trace in result.game_states:
        if trace.keys:
            table.get_node(trace)["state"] = get_state_before(result, trace)
    for trace, verdict in result.verdicts.items():
        if trace.keys:
            table.get_node(trace).update(status=verdict.status, vote=result.forms[trace])
            # A multi-line answer is a program, which the node's text already shows.
            if verdict.answer and "\n" not in verdict.answer:
                table.get_node(trace)["answer"] = verdict.answer
    for trace, trace_score in result.scores.items():
        if trace.keys:
            node, steps = table.get_node(trace), Trace(trace.keys[-1:], trace.parts[-1:]).get_steps(separator)
            has_step_scores = len(trace_score.steps) == len(trace.get_steps(separator))
            step_scores = trace_score.steps[-len(steps) :] if has_step_scores else ()
            total = None if trace_score.score == UNSCORED else trace_score.score
            node.setdefault("scores", {})[result.arm.verifier] = [total, *(round(score, 3) for score in step_scores)]
            if len(step_scores) > 1:
                node["steps"] = steps


def is_verifier_fooled(result: RunResult) -> bool:
    """Return whether a wrong answer was accepted, or scored at least as high as every correct one (1, if none is)."""
    if trajectory := get_trajectory(result.choice):
        is_accepted = trajectory.status == TerminationStatus.ACCEPTED
        return is_accepted and result.verdicts[result.choice.chosen[0]].status in ("wrong", "no_answer")
    answered = [trace for trace in result.scores if result.forms.get(trace) is not None]
    correct_scores = [result.scores[trace].score for trace in answered if result.verdicts[trace].correct]
    wrong_scores = [result.scores[trace].score for trace in answered if not result.verdicts[trace].correct]
    return bool(wrong_scores) and max(wrong_scores) >= max(correct_scores, default=1)


def is_outvoted(result: RunResult) -> bool:
    """Return whether a correct answer was sampled, and lost or tied the vote."""
    return result.choice.voted and result.accuracy < 1 and any(verdict.correct for verdict in result.verdicts.values())


if __name__ == "__main__":
    build_explorer(load_params(), Path("cassettes"), Path("site/explorer"), worker_count=MAX_WORKERS)
