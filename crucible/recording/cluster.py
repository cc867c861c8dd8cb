"""Record a study's shards on Ray, with one worker per GPU. All nodes must share the project's directory."""

import logging
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import astuple, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from crucible.core import CrucibleError, Engine, Problem
from crucible.engines import open_engine
from crucible.recording import shards
from crucible.recording.recorder import RecordingStats, record_study
from crucible.runtime.plan import Plan, Shard
from crucible.sandbox import Isolation
from crucible.settings import Model
from crucible.settings.engines import LocalSettings, VllmSettings

MAX_RETRIES = 3
"""For a worker that dies. Its replacement resumes from its spool."""
REPORT_INTERVAL_SECONDS = 60


def record_on_ray(
    plan: Plan,
    problems: Sequence[Problem],
    address: str,
    worker_count: int | None = None,
    *,
    minutes: float = math.inf,
    isolation: Isolation | None = None,
    engines: Callable[[Model], Engine] = open_engine,
    log: Callable[[str], None] = lambda message: None,
) -> RecordingStats:
    """Record a study in shards on a Ray cluster, and merge the shards if all of them finish.

    Args:
        plan: The study.
        problems: Its problems, in order.
        address: `auto`, `host:port`, or `local` to start a private cluster for this call.
        worker_count: The number of shards. The default is that of the existing shards, else of GPUs, else of nodes.
        minutes: The time after which no new call starts.
        isolation: How to run a model's code. None forbids running it.
        engines: Opens the engine for a model, in a worker.
        log: Receives progress messages.

    Returns:
        The counts of runs and calls, summed over the shards.

    Raises:
        CrucibleError: If the cluster is unreachable, or, once all shards have ended, if one failed.
    """
    deadline = time.time() + 60 * minutes
    with connect_to_ray(address) as ray:
        gpu_count = int(ray.cluster_resources().get("GPU", 0)) if any(map(_needs_gpu, plan.models.values())) else 0
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        existing_totals = [shard.total for shard in shards.list_shards(plan)]
        shard_count = worker_count or max(existing_totals, default=gpu_count or len(nodes))
        shards.require_same_split(plan, shard_count)
        remote_function = ray.remote(
            num_gpus=int(gpu_count > 0),
            num_cpus=_count_worker_cores(nodes, shard_count, uses_gpu=gpu_count > 0),
            max_retries=MAX_RETRIES,
            max_calls=1,
            scheduling_strategy="SPREAD",
        )(_record_shard)
        shards_by_future = {}
        for shard in (Shard(number, shard_count) for number in range(1, shard_count + 1)):
            shards.get_shard_directory(plan, shard).mkdir(parents=True, exist_ok=True)
            shard_plan = replace(plan, shard=shard)
            future = remote_function.remote(Path.cwd(), shard_plan, problems, deadline, isolation, engines)
            shards_by_future[future] = shard
        stats = _gather_stats(ray, shards_by_future, log)
    if stats.whole == stats.runs:
        stats.set_aside = shards.merge_shards(plan, problems).set_aside
    return stats


def _count_worker_cores(nodes: Sequence[dict[str, float]], shard_count: int, *, uses_gpu: bool) -> float:
    """Return a worker's share of the smallest node's cores. Ray gives it one thread per requested core."""
    usable_nodes = [node for node in nodes if node.get("GPU" if uses_gpu else "CPU")]
    shares = (
        node.get("CPU", 1) // (node["GPU"] if uses_gpu else math.ceil(shard_count / len(usable_nodes)))
        for node in usable_nodes
    )
    return max(min(shares, default=1), 1)


@contextmanager
def connect_to_ray(address: str) -> Iterator[Any]:
    """Yield the module `ray`, connected to the cluster at `address`."""
    if not find_spec("ray"):
        raise CrucibleError("--ray needs the cluster extra: pip install -c constraints.txt -e '.[cluster]'")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    is_local = address == "local"
    # Ray prints its workers' logs, and standard output is for results.
    with (
        redirect_stdout(sys.stderr),
        # A private cluster listens only on loopback.
        patch.dict(os.environ, {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if is_local else {}),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", not is_local),
        # Even with usage statistics off, that server queries the cloud providers' metadata addresses.
        patch("ray._private.node.Node.start_api_server"),
    ):
        try:
            ray.init(address, logging_level=logging.WARNING)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise CrucibleError(f"Could not use the Ray cluster at {address}: {error}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


def _needs_gpu(model: Model) -> bool:
    engine = model.engine or LocalSettings(kind="local")
    return isinstance(engine, VllmSettings) or (isinstance(engine, LocalSettings) and engine.device != "cpu")


def _gather_stats(ray: Any, shards_by_future: dict[Any, Shard], log: Callable[[str], None]) -> RecordingStats:
    """Wait for every shard. One that fails does not stop the others, whose calls are kept."""
    total, failures = RecordingStats(), []
    while shards_by_future:
        finished, _ = ray.wait(list(shards_by_future), timeout=REPORT_INTERVAL_SECONDS)
        if not finished:
            log(f"Shards still recording: {', '.join(map(str, shards_by_future.values()))}.")
            continue
        shard = shards_by_future.pop(finished[0])
        try:
            result = ray.get(finished[0])
        except ray.exceptions.RayError as error:
            result = str(error)
        if isinstance(result, RecordingStats):
            total = RecordingStats(*map(sum, zip(astuple(total), astuple(result), strict=True)))
            log(f"Shard {shard}: {result.whole} of {result.runs} runs are recorded.")
        else:
            failures.append(f"Shard {shard} failed: {result}")
            log(f"Shard {shard} failed.")
    if failures:
        raise CrucibleError(failures[0])
    return total


def _record_shard(
    project: Path,
    plan: Plan,
    problems: Sequence[Problem],
    deadline: float,
    isolation: Isolation | None,
    engines: Callable[[Model], Engine],
) -> RecordingStats | str:
    """Run in a worker. A `CrucibleError` is returned as its message, which Ray would wrap in a traceback."""
    assert plan.shard
    if not (project / shards.get_shard_directory(plan, plan.shard)).is_dir():
        return f"Its worker cannot see {project}. Every node must share the project's directory, at the same path."
    os.chdir(project)
    try:
        with shards.open_plan_writer(plan) as writer:
            minutes = (deadline - time.time()) / 60
            return record_study(plan, problems, writer, minutes=minutes, isolation=isolation, engines=engines)
    except CrucibleError as error:
        return str(error)
