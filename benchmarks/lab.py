"""Measure how often a local model produces a valid experiment in live mode.

python -m benchmarks.lab [MODEL of params.yaml] [--trials N] [--out DIRECTORY]

An experiment is valid if its reply and code pass validation, it exits normally in the sandbox, and its output satisfies
its schema and invariants. That does not make it a good test. Each material gets one journey, with the lab's repair
prompts and no retry. This runs the model's code in the sandbox without showing it first.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from crucible.analysis.intervals import compute_wilson_interval
from crucible.cli.output import escape_control_codes
from crucible.core import get_by_name
from crucible.lab import files
from crucible.lab.engine import EngineModel
from crucible.lab.evidence import evaluate_journey
from crucible.lab.journey import LIVE_LAB, STAGES, TRANSFER
from crucible.lab.live import InvalidReplyError, LiveProvider
from crucible.lab.session import JourneySession, create_live_journey
from crucible.sandbox.scripts import DEFAULT_SANDBOX
from crucible.settings import load_params

OBJECTIVE = "Find out when this stops being true."
MATERIALS = [
    (
        "Addition is associative. Computers store real numbers as floats with 53 bits of precision. Each operation "
        "rounds its result. A compiler that reorders a sum is said to leave its value alone.",
        "The order of a sum does not matter, because addition is associative.",
    ),
    (
        "The mean and the median both describe the centre of a sample. For symmetric data they agree. One extreme "
        "value is only a small part of a large sample, so it should barely move either.",
        "One outlier among a hundred values moves neither by much.",
    ),
    (
        "To make change, a greedy method takes the largest coin that fits, again and again. It is fast and simple. "
        "With everyday coins it uses the fewest coins possible.",
        "Greedy change uses the fewest coins for any set of coins.",
    ),
    (
        "A hash function spreads keys evenly over buckets. Two keys collide when they share a bucket. With far fewer "
        "keys than buckets, most buckets stay empty and collisions are rare.",
        "With 30 keys and 365 buckets, a collision has a chance under ten percent.",
    ),
    (
        "Gradient descent moves against the slope, by a step that the learning rate scales. A convex function has no "
        "false minimum. A larger learning rate covers more ground with each step.",
        "On a convex function, a larger learning rate always converges sooner.",
    ),
    (
        "An investment's return is its gain as a share of its value. Returns compound from year to year. The average "
        "of the yearly returns is often quoted as the rate of growth.",
        "Gaining half and then losing half leaves the value where it began.",
    ),
]


def run_trial(model: EngineModel, material: str, prediction: str, path: Path) -> tuple[bool, str]:
    session, last_error = JourneySession(create_live_journey(material, OBJECTIVE), LiveProvider(model), path), ""
    try:
        session.advance_stage()
        session.advance_stage()
        session.lock_prediction(prediction, 80)
        while session.journey.stage < TRANSFER:
            session.run_experiment(DEFAULT_SANDBOX) if session.journey.stage == LIVE_LAB else session.advance_stage()
    except InvalidReplyError:
        last_error = session.journey.calls[-1].fault or ""
    journey = session.journey
    error = evaluate_journey(journey).error if journey.execution else "no experiment"
    progress = f"reached {STAGES[journey.stage - 1]} in {len(journey.calls)} calls"
    return not error, f"{progress}; {error or 'valid'}; {last_error}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="smollm2-360m")
    parser.add_argument("--max-tokens", type=int, default=1200)
    parser.add_argument("--trials", type=int, choices=range(1, len(MATERIALS) + 1), default=len(MATERIALS))
    parser.add_argument("--out", type=Path, help="The directory in which to save the journeys.")
    options = parser.parse_args()
    settings = get_by_name("model", options.model, load_params().models).model_copy(update={"cache_gb": 1})
    model, valid_count = EngineModel(settings, options.max_tokens), 0
    with tempfile.TemporaryDirectory() as temporary_directory:
        for material, prediction in MATERIALS[: options.trials]:
            path = files.create_journey_path(options.out or Path(temporary_directory), material)
            is_valid, summary = run_trial(model, material, prediction, path)
            valid_count += is_valid
            print(escape_control_codes(f"{material[:30]}: {summary}"), flush=True)
    low, high = compute_wilson_interval(np.array(valid_count / options.trials), np.array(options.trials), 0.95)
    print(
        f"{valid_count} of {options.trials} valid ({low:.0%} to {high:.0%}), in {time.process_time():.0f} CPU seconds"
    )


if __name__ == "__main__":
    main()
