"""The settings that a study on a user's file inherits from its cassette, where params.yaml leaves them unset.

A cassette whose manifest has no `inherited` field was recorded with implicit rules: the split defaulted to `test`, one
gold without a digit appended the request for a box to every question, and the columns `choices` and `answer_type`
were not read. Its paid calls stay reachable only under the same settings, so they are inferred once and then stored.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from crucible.cassettes.manifest import read_manifest
from crucible.core import CrucibleError, ModelRequest
from crucible.datasets.problem_files import load_problem_file
from crucible.recording.writer import DraftCassette

_IGNORABLE_COLUMNS: tuple[list[str], ...] = ([], ["choices"], ["answer_type"], ["choices", "answer_type"])


def read_inherited_settings(path: Path, directory: Path, shard_directories: Sequence[Path]) -> dict[str, Any]:
    """Read or infer the settings that a study inherits.

    Args:
        path: The study's problems file.
        directory: The study's cassette.
        shard_directories: The cassettes of its unmerged shards.

    Returns:
        Values for fields of `ProblemSettings`. Fields that keep their default are absent.
    """
    manifest = read_manifest(directory)
    if manifest.inherited is not None:
        return manifest.inherited
    settings: dict[str, Any] = {}
    if "file" in manifest.selection and manifest.selection["split"] == "test":
        settings["split"] = "test"
    digests = {problem.digest for problem in manifest.problems}
    # A first recording that was interrupted, or is still in shards, has calls and no listed problem.
    for draft in () if digests else map(DraftCassette, [directory, *shard_directories]):
        if draft.latest_manifest.inherited is not None:
            return draft.latest_manifest.inherited
        digests |= {request.problem for request, _, _ in draft.records.values() if isinstance(request, ModelRequest)}
    return settings | _infer_question_layout(path, digests)


def _infer_question_layout(path: Path, digests: set[str]) -> dict[str, Any]:
    """Return the settings under which the file yields the most `digests`. A tie goes to the defaults."""
    best_layout: dict[str, Any] = {}
    best_count = 0
    for columns, ask_for_box in product(_IGNORABLE_COLUMNS, (False, True)):
        if best_count == len(digests):
            break
        with suppress(CrucibleError):
            problems = load_problem_file(path, ask_for_box=ask_for_box, ignore_columns=columns)
            if (count := len(digests & {problem.ref.digest for problem in problems})) > best_count:
                best_layout, best_count = {"ask_for_box": ask_for_box, "ignore_columns": columns}, count
    return {name: value for name, value in best_layout.items() if value}
