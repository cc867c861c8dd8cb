"""The input of the verifier journey: the paper's cassette, replayed as the paper's notebooks replay it."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from crucible.core import CrucibleError, compute_digest
from crucible.settings import Params, load_params

REPOSITORY_ROOT = Path(__file__).parents[3]
STUDY, JUDGE, SMALL_BUDGET, LARGE_BUDGET = "svamp", "judge", 8, 32


def _load_repository_params(root: Path) -> Params:
    if not (root / "cassettes" / STUDY / "manifest.json").exists():
        raise CrucibleError(
            "This journey replays the paper's cassettes, which only a clone of Crucible has. Start the lab there, "
            "with `make lab`."
        )
    return load_params(root / "params.yaml")


def compute_fingerprint(root: Path = REPOSITORY_ROOT) -> str:
    """Return a digest of the cassette's files and of its study's settings, without replaying it."""
    params, directory = _load_repository_params(root), root / "cassettes" / STUDY
    study = params.studies[STUDY]
    models = {name: [model.id, model.precision_key] for name, model in params.get_study_models(study).items()}
    paths = [directory / "manifest.json", *directory.glob("*.jsonl.gz")]
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    return compute_digest([hashes, models, study.model_dump(mode="json", exclude_defaults=True)])


@cache
def load_samples(root: Path = REPOSITORY_ROOT) -> tuple[str, dict[str, float]]:
    """Return the samples and costs of every run as JSON, and reference values from the paper's own analysis."""
    import pandas as pd

    from crucible.analysis.differences import estimate_difference, select_series
    from crucible.analysis.pools import RUN_KEYS, compute_pool_runs
    from crucible.runtime.plan import Plan
    from crucible.studies.study import ReplayedStudy

    params = _load_repository_params(root)
    study = ReplayedStudy.open(Plan(STUDY, params, root / "cassettes"))
    judged_pools, plain_pools = study.pools[JUDGE], study.pools[""]
    judged_runs, plain_runs = compute_pool_runs(judged_pools), compute_pool_runs(plain_pools)
    weighted = select_series(judged_runs, "weighted", JUDGE)
    small_vote = select_series(judged_runs, "majority").query(f"n == {SMALL_BUDGET}")
    large_vote = select_series(plain_runs, "majority").query(f"n == {LARGE_BUDGET}")

    runs: dict[Any, dict[str, Any]] = {}
    for name, pool in (("judged", judged_pools), ("plain", plain_pools)):
        for run_key, samples in pool.samples.groupby(RUN_KEYS):
            answers = pd.factorize(samples["form"])[0].tolist()
            scores = [None if pd.isna(score) else score for score in samples["score"]]
            rows = zip(answers, samples["correct"].tolist(), scores, strict=True)
            runs.setdefault(run_key, {"problem": run_key[0], "flops": {}})[name] = [list(row) for row in rows]
    for name, series in (("weighted", weighted), ("vote", pd.concat([small_vote, large_vote]))):
        for row in series.itertuples():
            runs[row.problem, row.seed]["flops"][f"{name} {row.n}"] = round(row.flops)

    same_samples = estimate_difference(weighted.query(f"n == {SMALL_BUDGET}"), small_vote, params.analysis, match=None)
    matched_compute = estimate_difference(weighted, large_vote, params.analysis, match="treatment")
    references = {
        "paper_problems": float(same_samples.problems),
        "paper_same_gain": round(100 * same_samples.difference, 2),
        "paper_matched_gain": round(100 * matched_compute.difference, 2),
    }
    return json.dumps(list(runs.values())), references
