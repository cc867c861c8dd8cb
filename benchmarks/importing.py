"""Measure the time and peak memory of `crucible curve` on a million labelled samples, for three pool sizes."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

SAMPLE_COUNT = 1_000_000
POOL_SIZES = (8, 100, 1000)


def write_samples(path: Path, pool_size: int) -> None:
    rng = np.random.default_rng(0)
    problem_count = SAMPLE_COUNT // pool_size
    golds = np.repeat(rng.integers(0, 1000, problem_count), pool_size)
    is_correct = rng.random(SAMPLE_COUNT) < np.repeat(rng.random(problem_count), pool_size)
    answers = np.where(is_correct, golds, golds + rng.geometric(0.15, SAMPLE_COUNT))
    token_counts = {name: rng.integers(100, 900, SAMPLE_COUNT) for name in ("tokens", "verifier_tokens")}
    columns = {"answer": answers, "gold": golds, "correct": is_correct, "score": rng.random(SAMPLE_COUNT)}
    samples = pd.DataFrame({"problem": np.repeat(range(problem_count), pool_size), **columns, **token_counts})
    samples.to_json(path, orient="records", lines=True)


def measure_curve(path: Path) -> tuple[float, float]:
    """Run `crucible curve` in a new process, and return its wall time in seconds and its peak memory in GB."""
    start_time = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "crucible", "curve", path], stdout=subprocess.DEVNULL)
    _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        raise SystemExit(f"crucible curve exited with status {os.waitstatus_to_exitcode(wait_status)}; expected 0.")
    return time.perf_counter() - start_time, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    print("| Problems | Pool | Seconds | Peak GB |", "|---" * 4 + "|", sep="\n")
    for pool_size in POOL_SIZES:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "samples.jsonl")
            # A child process inherits its parent's peak memory, so the file is generated in another process.
            with ProcessPoolExecutor(1) as executor:
                executor.submit(write_samples, path, pool_size).result()
            seconds, peak_gb = measure_curve(path)
        print(f"| {SAMPLE_COUNT // pool_size:,} | {pool_size:,} | {seconds:.0f} | {peak_gb:.1f} |")


if __name__ == "__main__":
    main()
