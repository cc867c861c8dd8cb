"""Count the grader's false rejects in published runs: python -m benchmarks.extraction DIRECTORY

DIRECTORY contains the subdirectories `mathai` and `multi-agent-verification`. A response counts as right if the answer
that its publishers extracted is identical to the gold.
"""

import argparse
import gzip
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from crucible.grading import Grader


class Sample(NamedTuple):
    gold: str
    response: str
    published_answer: str | None


def read_mathai_samples(directory: Path) -> Iterator[Sample]:
    for path in sorted(directory.glob("se_samples_*.json.gz")):
        for problem in json.loads(gzip.decompress(path.read_bytes())).values():
            yield from (Sample(str(problem["gold"]), sample["raw"], sample["answer"]) for sample in problem["samples"])


def read_multi_agent_samples(directory: Path) -> Iterator[Sample]:
    with zipfile.ZipFile(directory / "example_math_gemini-1.5-flash.zip") as archive:
        for name in sorted(name for name in archive.namelist() if name.startswith("solutions/problem_")):
            problem = json.loads(archive.read(name))
            for response, answer in zip(problem["solutions"], problem["extracted_answers"], strict=True):
                yield Sample(problem["correct_answer"], response, answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    print("| Run | Responses | Right by string match | False rejects |\n|---|---|---|---|")
    with Grader() as grader:
        for name, read_samples in {
            "mathai": read_mathai_samples,
            "multi-agent-verification": read_multi_agent_samples,
        }.items():
            samples = list(read_samples(directory / name))
            string_matches = [sample for sample in samples if sample.published_answer == sample.gold]
            false_reject_count = sum(
                not grader.grade(sample.gold, sample.response).correct for sample in string_matches
            )
            print(f"| {name} | {len(samples):,} | {len(string_matches):,} | {false_reject_count} |")


if __name__ == "__main__":
    main()
