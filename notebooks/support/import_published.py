"""The frozen stage `import-published`: reanalyse GPU runs that other authors published, and store only aggregates.

Run it with `CRUCIBLE_PUBLISHED=DIRECTORY PYTHONPATH=notebooks python -m support.import_published`.
No notebook may import this module, because it imports `crucible.importers`.
"""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc

from crucible.analysis.differences import estimate_difference, select_series
from crucible.analysis.intervals import curve
from crucible.analysis.pools import compute_pool_runs
from crucible.analysis.stopping import StoppingRule
from crucible.core import CrucibleError, FlopsModel
from crucible.importers import labels
from crucible.importers.loader import SCORE_VERIFIER, ImportedRun, import_run, read_run_part
from crucible.importers.options import ImportOptions
from crucible.report.tables import write_csv
from crucible.settings import Analysis, Params, load_params
from crucible.strategies.search.adaptive import is_vote_decided

OUTPUT_DIRECTORY = Path("aggregates")
SOURCES = {
    "qwen1.5b-skywork": "satchmakua/crucible-ttc@fb470194db4abf0fccee213a57e9cc05d70ffe03:tests/fixtures",
    "best-of-infinity": "jkomiyama/BoInf-code-publish@fbcb0970b0e235e9e5d8d7f5f1a6c81fe96d259c:boinf/jsonl",
}
"""The GitHub repository, commit and path of each subdirectory of CRUCIBLE_PUBLISHED."""
REPORTED_BUDGETS = 1, 2, 4, 8
REPORTED_COUNTS = {"majority": (46, 46, 54, 63), "best_of_n": (46, 54, 64, 66), "oracle": (46, 60, 74, 84)}
"""The numbers of correct runs that qwen1.5b-skywork reports, on each pool's first n samples, by `REPORTED_BUDGETS`."""
SAMPLE_CAP = 32
TUNING_MODELS = ("NVIDIA-Nemotron-Nano-9B-v2", "Phi-4-reasoning")


def is_beta_posterior_decided(first: np.ndarray, second: np.ndarray, sample_count: int, *, level: float) -> np.ndarray:
    """Return whether, under a uniform prior, the leader is likelier than the runner-up with probability `level`."""
    return betainc(second + 1, first + 1, 0.5) >= level


STOPPING_RULES: dict[str, StoppingRule] = {
    "default": is_vote_decided,
    "lead of two": partial(is_vote_decided, lead=2, patience=SAMPLE_CAP),
    "lead of three": partial(is_vote_decided, lead=3, patience=SAMPLE_CAP),
    "Beta": partial(is_beta_posterior_decided, level=0.95),
}


def _import_files(paths: Sequence[Path], **fields: Any) -> ImportedRun:
    options = ImportOptions(**fields)
    return import_run([read_run_part(path, path.name, options) for path in paths], paths[0].name, options)


def _compute_runs_with_flops(run: ImportedRun, model: FlopsModel) -> pd.DataFrame:
    """The files count only generated tokens. The verifier has the policy's size, and reads each token once."""
    pools = replace(run, samples=run.samples.assign(verifier_tokens=run.samples["tokens"])).pools
    charges = pools.charges
    flops = 2.0 * charges["tokens"] * (model.layer_macs + model.lm_head_macs * (charges["role"] == "policy"))
    return compute_pool_runs(replace(pools, charges=charges.assign(flops=flops)))


def _iter_comparisons(small: pd.DataFrame, big: pd.DataFrame, analysis: Analysis) -> Iterator[dict[str, Any]]:
    voting, oracle = select_series(small, "majority"), select_series(small, "oracle")
    best_of_n, big_sample = select_series(small, "best_of_n", SCORE_VERIFIER), select_series(big, "majority")
    budgets = sorted(set(small["n"]))

    def select_budget(series: pd.DataFrame, n: int) -> pd.DataFrame:
        return series[series["n"] == n]

    comparisons: list[tuple[Any, ...]] = [
        ("headroom", budgets[-1], select_budget(oracle, budgets[-1]), select_budget(voting, 1), None),
        *(("same_samples", n, select_budget(best_of_n, n), select_budget(voting, n), None) for n in budgets[1:]),
        *(("matched", n, select_budget(best_of_n, n), voting, "baseline") for n in budgets[1:-1]),
        ("big_over_votes", 1, big_sample, voting, "baseline"),
        ("big_over_picks", 1, big_sample, best_of_n, "baseline"),
    ]
    for name, n, treatment, baseline, match in comparisons:
        yield {"contest": name, "n": n, **asdict(estimate_difference(treatment, baseline, analysis, match=match))}


def list_inputs(directory: Path) -> list[Path]:
    """Return the files of `directory` that the paper analyses: those on AIME and MATH-500."""
    return sorted(path for path in directory.iterdir() if "aime" in path.name or "math500" in path.name)


def aggregate_skywork(directory: Path, params: Params) -> dict[str, pd.DataFrame]:
    """Return the aggregates of the source qwen1.5b-skywork in `directory`, by file stem."""
    paths, confidence = sorted(directory.glob("*-seed*.json")), params.analysis.confidence
    small_model, big_model = (params.models[name].declared_flops_model for name in ("qwen2_5-1_5b", "qwen2_5-7b"))
    assert small_model and big_model
    stored = _import_files(paths)
    big_runs = _compute_runs_with_flops(_import_files([directory / "math500-7b-pass1.json"]), big_model)
    runs_by_labels = {
        "stored": _compute_runs_with_flops(stored, small_model),
        "regraded": _compute_runs_with_flops(_import_files(paths, regrade=True), small_model),
    }
    curves, comparisons, counts = [], [], []
    for name, runs in runs_by_labels.items():
        curves.append(curve(runs, confidence).assign(labels=name))
        comparisons += [{"labels": name, **row} for row in _iter_comparisons(runs, big_runs, params.analysis)]
    curves.append(curve(select_series(big_runs, "majority"), confidence).assign(labels="big"))
    for index, n in enumerate(REPORTED_BUDGETS):
        runs = _import_files(paths, first=n).compute_runs()
        recomputed = runs[runs["n"] == n].groupby("strategy")["accuracy"].sum()
        counts += [(name, n, reported[index], recomputed[name]) for name, reported in REPORTED_COUNTS.items()]
    disputed_count = len(labels.find_disputed_labels(stored.samples))
    return {
        "skywork_curve": pd.concat(curves).drop(columns="by_seed"),
        "skywork_first": pd.DataFrame(counts, columns=["strategy", "n", "reported", "recomputed"]),
        "skywork_contests": pd.DataFrame(comparisons),
        "skywork_labels": pd.DataFrame([{"samples": len(stored.samples), "disputed": disputed_count}]),
    }


def evaluate_stopping_rules(directory: Path, analysis: Analysis) -> Iterator[dict[str, Any]]:
    """Compare each of `STOPPING_RULES` with a full vote of `SAMPLE_CAP` samples, on each input file in `directory`."""
    for path in list_inputs(directory):
        (_, benchmark, model), pools = path.stem.split("_", 2), _import_files([path]).pools
        for name, rule in STOPPING_RULES.items():
            runs = compute_pool_runs(pools, [SAMPLE_CAP], rule).query(f"n == {SAMPLE_CAP}")
            adaptive, majority = select_series(runs, "adaptive"), select_series(runs, "majority")
            yield {
                "benchmark": benchmark,
                "model": model,
                "tuned_on": model in TUNING_MODELS,
                "rule": name,
                "cap": SAMPLE_CAP,
                "majority": majority["accuracy"].mean(),
                "saving": majority["tokens"].mean() / adaptive["tokens"].mean(),
                **asdict(estimate_difference(adaptive, majority, analysis, match=None, axis="tokens")),
            }


def aggregate_sources(directory: Path, params: Params) -> dict[str, pd.DataFrame]:
    """Return every aggregate by file stem. `directory` has one subdirectory for each of `SOURCES`."""
    if missing := [name for name in SOURCES if not (directory / name).is_dir()]:
        raise CrucibleError(
            f"Set CRUCIBLE_PUBLISHED to a directory that contains {' and '.join(missing)}; got '{directory}'."
        )
    inputs = [
        {"file": f"{name}/{path.name}", "source": source, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        for name, source in SOURCES.items()
        for path in list_inputs(directory / name)
    ]
    stopping = pd.DataFrame(evaluate_stopping_rules(directory / "best-of-infinity", params.analysis))
    skywork = aggregate_skywork(directory / "qwen1.5b-skywork", params)
    return {"inputs": pd.DataFrame(inputs), "stopping": stopping, **skywork}


def main() -> None:
    try:
        tables = aggregate_sources(Path(os.environ.get("CRUCIBLE_PUBLISHED", "")), load_params())
    except CrucibleError as error:
        sys.exit(f"crucible: {error}")
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for name, table in tables.items():
        write_csv(table, OUTPUT_DIRECTORY / f"{name}.csv")


if __name__ == "__main__":
    main()
