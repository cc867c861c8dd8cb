"""`crucible audit`."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crucible.cli.options import JsonOption
from crucible.cli.output import print_json, print_message, print_table

if TYPE_CHECKING:
    from crucible.audit.provenance import CassetteSource, ProvenanceRecord

MAX_PRINTED_TRACES = 3
"""For each arm. `--json` prints all of them."""
MAX_PRINTED_PROBLEMS = 5


def run_audit(
    key: Annotated[str | None, typer.Argument(help="Such as curve.one_sample or figure.ladder.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Recompute every number of the paper and README, or show one number's provenance down to its traces."""
    if key is not None:
        _print_provenance(key, as_json)
        return
    from crucible.audit import checks

    result = checks.run_audit(Path.cwd(), print_message)
    if as_json:
        print_json({"passed": not result.faults, **asdict(result)})
    elif result.faults:
        print("\n".join([*(f"FAILED: {failure}" for failure in result.faults), "The audit failed."]))
    else:
        print(f"The audit passed: {len(result.recomputed)} numbers, tables and figures recompute to the same bytes.")
        for name, stage in result.frozen.items():
            print(f"Not recomputed: {name}, which the frozen stage {stage} measured. Its hash matches dvc.lock.")
    raise typer.Exit(1 if result.faults else 0)


def _print_provenance(key: str, as_json: bool) -> None:
    from crucible.api.provenance import find_provenance

    record, runs = find_provenance(Path.cwd(), key)
    if as_json:
        print_json({**asdict(record), "runs": runs})
        return
    if isinstance(record.value, str):
        print(f"{record.key} = {record.value}")
    else:
        header, *rows = record.value
        print_table(record.key, header, rows, len(header))
    print("\n".join(_iter_provenance_lines(record, runs)))


def _iter_provenance_lines(record: ProvenanceRecord, runs: list[dict[str, Any]]) -> Iterator[str]:
    yield f"\nCited in: {', '.join(record.cited) or 'no page'}"
    if record.frozen:
        yield f"Measured by the frozen stage {record.frozen}. Replay cannot recompute it, so the audit checks its hash."
    if record.cell:
        yield f"Stage {record.stage}: {record.cell.notebook}, cell [{record.cell.number}]\n"
        yield textwrap.indent(record.cell.source, "    ")
    yield "\nParameters:"
    yield from (f"    {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in record.parameters.items())
    if not record.cassettes:
        yield "\nIt depends on no recorded run."
        return
    for source in record.cassettes:
        yield from _iter_cassette_lines(source, [run for run in runs if run["study"] == source.study])
    yield f"\n--json lists every problem and trace. To browse them, open site/numbers.html#{record.key}"


def _iter_cassette_lines(source: CassetteSource, runs: list[dict[str, Any]]) -> Iterator[str]:
    yield f"\nCassette of {source.study}:"
    yield from (f"    {file}  sha256 {sha256}" for file, sha256 in source.files.items())
    for arm, problem_ids in source.problems.items():
        arm_runs = [run for run in runs if run["arm"] == arm]
        traces = [(run, trace) for run in arm_runs for trace in run["traces"]]
        first_ids = ", ".join(problem_ids[:MAX_PRINTED_PROBLEMS])
        yield f"\n{arm}: {len(problem_ids)} problems (from {first_ids}), {len(arm_runs)} runs, {len(traces)} traces"
        for run, trace in traces[:MAX_PRINTED_TRACES]:
            # JSON escapes the control codes in a model's text.
            text = json.dumps(textwrap.shorten(trace["text"], 80, placeholder=" ..."))
            score = "" if trace["score"] is None else f", scored {trace['score']:.3g}"
            yield f"    {run['problem']}, seed {run['seed']}, call {trace['key']}, {trace['status']}{score}: {text}"
