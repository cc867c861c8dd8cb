"""Compare Crucible's grader with Math-Verify: python -m benchmarks.grader DIRECTORY [--rows]

DIRECTORY contains JSON Lines files whose rows have `gold`, `response`, `correct` and `source`.
"""

import argparse
import json
import logging
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crucible.grading import Grader

Row = dict[str, Any]
GradeFunction = Callable[[Row, bool], bool]

BARE_FILES = {"hardverify_math"}
"""The files whose responses are bare answers."""
LONG_RESPONSE_LENGTH, LONG_RESPONSE_COUNT = 50_000, 250
LONG_TEMPLATES = {"50 KB of solution steps": "{}\n\n", "50 KB of reasoning": "<think>{}</think>\n\n"}


@dataclass(frozen=True)
class Measurement:
    false_accepts: list[str]
    false_rejects: list[str]
    seconds: float


def measure_grader(grade_row: GradeFunction, rows: list[Row], bare: bool) -> Measurement:
    start = time.perf_counter()
    disagreements = [row for row in rows if grade_row(row, bare) != row["correct"]]
    return Measurement(
        false_accepts=[row["source"] for row in disagreements if not row["correct"]],
        false_rejects=[row["source"] for row in disagreements if row["correct"]],
        seconds=time.perf_counter() - start,
    )


def build_long_rows(rows: list[Row], template: str, seed: int) -> list[Row]:
    """Return a seeded sample of `rows`, each response prefixed with other rows' solution steps in `template`."""
    generator = random.Random(seed)
    paragraphs = [paragraph for row in rows for paragraph in row["response"].split("\n\n")[:-1]]
    # Math-Verify joins boxes into a set, and times out on many of them.
    paragraphs = [
        paragraph
        for paragraph in paragraphs
        if paragraph.isascii() and "boxed" not in paragraph and "answer" not in paragraph.lower()
    ]

    def build_solution_steps() -> str:
        return "\n\n".join(generator.choices(paragraphs, k=2_000))[:LONG_RESPONSE_LENGTH].rpartition("\n\n")[0]

    return [
        row | {"response": template.format(build_solution_steps()) + row["response"]}
        for row in generator.sample(rows, min(len(rows), LONG_RESPONSE_COUNT))
    ]


def build_math_verify_grader() -> GradeFunction:
    """Import Math-Verify outside the timed section. Crucible's time does include its worker's startup."""
    from math_verify import parse, verify

    logging.getLogger("math_verify").setLevel(logging.CRITICAL)  # It logs the entire response on a timeout.

    def grade_with_math_verify(row: Row, bare: bool) -> bool:
        response = f"${row['response']}$" if bare else row["response"]
        return verify(parse(f"${row['gold']}$"), parse(response))

    return grade_with_math_verify


def compare_graders(files: dict[str, list[Row]], baseline: GradeFunction) -> dict[str, tuple[Measurement, Measurement]]:
    """Measure Crucible and `baseline` on each file. They alternate, so that both run under the same system load."""
    with Grader() as grader:

        def grade_with_crucible(row: Row, bare: bool) -> bool:
            return grader.grade(row["gold"], row["response"], bare=bare).correct

        return {
            name: (
                measure_grader(grade_with_crucible, rows, name in BARE_FILES),
                measure_grader(baseline, rows, name in BARE_FILES),
            )
            for name, rows in files.items()
        }


def print_table(files: dict[str, list[Row]], results: dict[str, tuple[Measurement, Measurement]]) -> None:
    print("Each pair is Crucible / Math-Verify.\n")
    print("| File | Rows | False accepts | False rejects | Seconds |\n|---|---|---|---|---|")
    for name, (crucible_result, baseline_result) in results.items():
        print(
            f"| {name} | {len(files[name]):,} "
            f"| {len(crucible_result.false_accepts)} / {len(baseline_result.false_accepts)} "
            f"| {len(crucible_result.false_rejects)} / {len(baseline_result.false_rejects)} "
            f"| {crucible_result.seconds:.2f} / {baseline_result.seconds:.2f} |"
        )
    crucible_seconds, baseline_seconds = (sum(pair[index].seconds for pair in results.values()) for index in (0, 1))
    speedup = baseline_seconds / crucible_seconds
    print(f"\nTotal: {crucible_seconds:.2f} s / {baseline_seconds:.2f} s, a speedup of {speedup:.1f}.")


def print_disagreements(results: dict[str, tuple[Measurement, Measurement]]) -> None:
    for name, pair in results.items():
        print(f"\n{name}")
        for grader, result in zip(("Crucible", "Math-Verify"), pair, strict=True):
            print(f"  {grader}, false accepts:", *result.false_accepts)
            print(f"  {grader}, false rejects:", *result.false_rejects)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rows", action="store_true", help="list the rows that disagree with their label")
    arguments = parser.parse_args()
    files = {
        path.stem: [json.loads(line) for line in path.read_bytes().splitlines()]
        for path in sorted(arguments.directory.glob("*.jsonl"))
    }
    if not files:
        parser.error(f"{arguments.directory} contains no .jsonl files")
    multi_paragraph_rows = [
        row for name, rows in files.items() if name not in BARE_FILES for row in rows if "\n\n" in row["response"]
    ]
    long_files = {
        name: build_long_rows(multi_paragraph_rows, template, seed)
        for seed, (name, template) in enumerate(LONG_TEMPLATES.items())
    }
    results = compare_graders(files | long_files, build_math_verify_grader())
    for group in (files, long_files):
        print_table(group, {name: results[name] for name in group})
        print()
    if arguments.rows:
        print_disagreements(results)


if __name__ == "__main__":
    main()
