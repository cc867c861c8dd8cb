"""The protocol of a log format, its result type, and parsers that several formats share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

from crucible.grading.markers import find_last_box
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record

RANKING_TASK_ERROR = "its task ranks given choices; expected a generative task, since only that has samples"


@dataclass(frozen=True)
class ParsedLog:
    """One file's samples, and what its format states about the run."""

    records: Iterable[Record]
    """One record per sample or per pool, with the canonical columns in `crucible.importers.columns`."""
    format_name: str | None = None
    """The key in `LOG_FORMATS`, or None for a plain sample table. `parse_log` sets it."""
    settings_digest: str | None = None
    """Files with equal digests are seeds or parts of one run."""
    policy: str | None = None
    search_width: int | None = None
    """Set if each record is the answer that a search of this width chose, and not an independent sample."""
    warnings: list[str] = field(default_factory=list)
    is_renamed: bool = False
    """Whether the reader applied `ImportOptions.columns`. If not, they are ignored with a warning."""
    is_pool_shard: bool = False
    """Whether the tool splits each pool across files whose names differ in a sample number."""
    has_programs: bool = False
    """Whether the responses are source code, which has no final answer to extract."""
    has_rewards: bool = False
    """Whether the scores come from a reward function that was given the gold."""
    has_mean_tokens: bool = False
    """Whether each token count is the mean over the samples of one request."""


class LogFormat(Protocol):
    """One tool's output format. A module with these two functions implements it."""

    def matches_row(self, row: dict[str, Any]) -> bool:
        """Detect the format.

        Args:
            row: The file's first row. A JSON document that is not a table is one row.

        Returns:
            Whether `row` has keys that identify the tool. It must be false for a plain sample table.
        """

    def read_log(self, records: list[Record], options: ImportOptions) -> ParsedLog:
        """Convert a matching file.

        Args:
            records: All of the file's records; there is at least one.
            options: The user's import options.

        Returns:
            The samples and the run's metadata.

        Raises:
            ValueError: The file has no usable samples. `parse_log` reports this, and a `LookupError`, `TypeError` or
                `AttributeError` from a malformed file, as a `CrucibleError`.
        """


def extract_gold(reference: Any) -> Any:
    """Return the boxed answer of a `reference` that is a worked solution. Other references are unchanged."""
    box = find_last_box(reference) if isinstance(reference, str) else None
    return box.answer if box else reference


def get_prompt_text(prompt: Any) -> str:
    """Return the text of a `prompt` that is a string or a list of chat turns."""
    if not isinstance(prompt, list):
        return prompt
    return "\n".join(
        str(turn.get("content", turn.get("prompt")) if isinstance(turn, dict) else turn) for turn in prompt
    )
