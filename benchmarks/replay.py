"""Measure how replay's time and memory scale, on copies of the committed cassettes with `SCALES` times the problems."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from crucible.cassettes.cassette import Cassette
from crucible.cassettes.codec import CassetteRecord
from crucible.core import ChatRequest, compute_digest
from crucible.recording.writer import open_writer
from crucible.runtime.plan import Plan, get_completed_runs, set_completed_runs
from crucible.settings import Params, load_params
from crucible.studies.study import ReplayedStudy

SCALES = (1, 3, 10)
LARGEST_STUDY = "svamp"


def scale_params(scale: int) -> Params:
    """`particles` is omitted: its choices are seeded by the problem's digest, so a copy would need new calls."""
    settings = load_params().model_dump(exclude_unset=True)
    for study in settings["studies"].values():
        study["problems"]["count"] *= scale
        arms = (arm for arm in study["arms"] if arm["strategy"] != "particles")
        study["arms"] = [arm | {"problems": arm["problems"] * scale} if "problems" in arm else arm for arm in arms]
    return Params.model_validate(settings)


def write_scaled_cassettes(scale: int, directory: Path) -> None:
    for name in load_params().studies:
        original = Cassette(Path("cassettes", name))
        # A turn's request holds the digest of a conversation that is not stored, so it cannot be copied.
        if any(isinstance(record.request, ChatRequest) for record in original.records.values()):
            continue
        with open_writer(directory / name) as writer:
            for copy_index in range(scale):
                keys: dict[str, str] = {}
                for record in original.records.values():
                    fields = record.request.get_fields()
                    changes: dict[str, Any] = {"trace": tuple(keys[key] for key in fields.get("trace", ()))}
                    changes |= (
                        {"problem": compute_digest([fields["problem"], copy_index], 16)} if "problem" in fields else {}
                    )
                    request = replace(record.request, **changes)
                    keys[record.request.key] = request.key
                    writer.records[request.key] = CassetteRecord(request, record.reply, record.source)
            problems = [
                problem.model_copy(
                    update={
                        "id": f"{problem.id}/{copy_index}",
                        "digest": compute_digest([problem.digest, copy_index], 16),
                    }
                )
                for problem in original.manifest.problems
                for copy_index in range(scale)
            ]
            writer.manifest = original.manifest.model_copy(update={"chunks": [], "problems": problems})
            runs = get_completed_runs(original.manifest)
            set_completed_runs(
                writer.manifest, ((a, s, f"{p}/{copy_index}") for a, s, p in runs for copy_index in range(scale))
            )
            writer.unsealed_records = list(writer.records.values())
            writer.seal()


def measure_replay(scale: int, directory: Path) -> dict[str, tuple[int, float, float]]:
    """Replay each study into its table of runs. Return the call count, seconds and peak MiB of svamp and of all."""
    params, started = scale_params(scale), time.perf_counter()
    call_count, measurements = 0, {}
    for name in sorted(params.studies, key=lambda name: name != LARGEST_STUDY):
        study = ReplayedStudy.open(Plan(name, params, directory))
        call_count, _ = call_count + len(study.cassette.records), (study.outcomes, study.runs)
        del study, _
        measurements[LARGEST_STUDY if name == LARGEST_STUDY else "all"] = (
            call_count,
            time.perf_counter() - started,
            _get_peak_mib(),
        )
    return measurements


def _get_peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    print("| Cassettes | Scale | Calls | Seconds | × time | Peak MiB | × memory |", "|---" * 7 + "|", sep="\n")
    measurements = {}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as executor:
        import_mib = executor.submit(_get_peak_mib).result()
        for scale in SCALES:
            with tempfile.TemporaryDirectory() as directory:
                executor.submit(write_scaled_cassettes, scale, Path(directory)).result()
                measurements[scale] = executor.submit(measure_replay, scale, Path(directory)).result()
            for name, (call_count, seconds, memory) in measurements[scale].items():
                _, first_seconds, first_memory = measurements[1][name]
                time_ratio, memory_ratio = seconds / first_seconds, (memory - import_mib) / (first_memory - import_mib)
                cells = f"{call_count:,} | {seconds:.0f} | {time_ratio:.1f} | {memory:,.0f} | {memory_ratio:.1f}"
                print(f"| {name} | {scale} | {cells} |")


if __name__ == "__main__":
    main()
