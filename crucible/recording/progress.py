"""Record a study with a progress bar and an estimate of the remaining time."""

import math
from collections.abc import Callable, Sequence

from tqdm import tqdm

from crucible.cassettes.codec import CassetteRecord
from crucible.core import UNKNOWN_FLOPS_MODEL, Engine, FlopsModel, ModelRequest, Problem
from crucible.engines import load_flops_model, open_engine
from crucible.recording.recorder import RecordingStats, record_study
from crucible.recording.writer import CassetteWriter, DraftCassette
from crucible.runtime.estimate import estimate_missing_usage
from crucible.runtime.plan import Plan, list_problems
from crucible.sandbox import Isolation
from crucible.settings import Model

_BAR_FORMAT = "{percentage:3.0f}%|{bar}| {desc}, {elapsed} elapsed, {remaining} left"


def find_flops_models(plan: Plan, draft: DraftCassette) -> dict[str, FlopsModel]:
    """Return the FLOPs models by model id, from the manifest or else the model's configuration. Omit unknown ones."""
    return {
        model.id: flops_model
        for model in plan.models.values()
        if (flops_model := draft.manifest.models.get(model.id) or load_flops_model(model))
    }


def record_with_progress(
    plan: Plan,
    problems: Sequence[Problem],
    writer: CassetteWriter,
    minutes: float = math.inf,
    isolation: Isolation | None = None,
    engines: Callable[[Model], Engine] | None = None,
) -> RecordingStats:
    """Call `record_study`, and draw a progress bar on standard error.

    Each call advances the bar by its model's size, so that the time estimate accounts for a large verifier.

    Args:
        plan: The study, or the shard of it, to record.
        problems: The study's problems, in order.
        writer: The cassette that receives the calls.
        minutes: The time after which no new call starts.
        isolation: How to run a model's code. None forbids running it.
        engines: Opens the engine for a model. The default is `open_engine`.

    Returns:
        The counts of runs and calls.
    """
    estimate = estimate_missing_usage(plan, writer, list_problems(problems), writer.manifest.models)
    call_counts = {model_id: usage.calls for model_id, usage in estimate.missing_usage.items()}
    flops_models = find_flops_models(plan, writer) if call_counts else {}
    weights = {model_id: flops_models.get(model_id, UNKNOWN_FLOPS_MODEL).layer_macs or 1 for model_id in call_counts}
    total_weight = sum(weights[model_id] * count for model_id, count in call_counts.items())
    expected_count, finished_count = sum(call_counts.values()), 0
    with tqdm(
        total=total_weight, desc="loading", bar_format=_BAR_FORMAT, smoothing=0, mininterval=2, disable=not call_counts
    ) as bar:

        def advance_bar(record: CassetteRecord) -> None:
            nonlocal finished_count
            if isinstance(record.request, ModelRequest):
                finished_count += 1
                description = f"{finished_count} of {max(finished_count, expected_count)} calls"
                bar.set_description_str(description, refresh=False)
                bar.update(min(weights.get(record.request.model_id, 0), total_weight - bar.n))

        engines = engines or open_engine
        return record_study(
            plan, problems, writer, minutes=minutes, isolation=isolation, engines=engines, on_call=advance_bar
        )
