"""Which problems a study runs on."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from crucible.core.sections import Section, Text

Split = Literal["test", "development", "all"]


_INHERITED_EFFECTS = {
    "split": "so the last fifth of its shuffled rows, at most 100, is left out. Set problems.split: all to use them",
    "ask_for_box": "so every question asks for a boxed answer. Changing problems.ask_for_box replaces every call",
    "ignore_columns": "so those columns are not read. Set problems.ignore_columns: [] to read them",
}


class ProblemSettings(Section):
    benchmark: Text | Annotated[list[Text], Field(min_length=2)] | None = None
    """With several, a problem's id begins with its benchmark and a slash."""
    file: Text | None = None
    game: Text | None = None
    size: PositiveInt | None = None
    """The size of a game's puzzles."""
    count: PositiveInt | None = None
    """If None, the entire split."""
    split: Split | None = None
    shuffle_seed: int = 0
    ask_for_box: bool | None = None
    """Append a request for a boxed answer to each question of `file`."""
    ignore_columns: list[Literal["choices", "answer_type"]] | None = None

    @property
    def name(self) -> str:
        return " and ".join(self.benchmarks) or self.file or self.game or ""

    @property
    def benchmarks(self) -> list[str]:
        return [self.benchmark] if isinstance(self.benchmark, str) else list(dict.fromkeys(self.benchmark or ()))

    @property
    def effective_split(self) -> Split:
        return self.split or ("all" if self.file else "test")

    def select_applicable(self, inherited: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings `inherited` from a cassette that these settings do not override."""
        return {name: value for name, value in inherited.items() if getattr(self, name) is None}

    def describe_inherited(self, inherited: Mapping[str, Any]) -> list[str]:
        """Return a warning for each of the `inherited` settings that applies."""
        return [
            f"{self.file} was recorded with {name}: {str(value).lower()}, {_INHERITED_EFFECTS[name]}."
            for name, value in self.select_applicable(inherited).items()
        ]

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if [self.benchmark, self.file, self.game].count(None) != 2:
            raise ValueError(
                f"give either a benchmark or a file, or a game; got benchmark={self.benchmark!r}, "
                f"file={self.file!r}, game={self.game!r}"
            )
        if (self.game is None) != (self.size is None):
            raise ValueError(f"a game, and nothing else, needs a size; got game={self.game!r}, size={self.size}")
        if not self.file and (self.ask_for_box or self.ignore_columns):
            raise ValueError("ask_for_box and ignore_columns require file; for other problems, edit policy.user")
        return self
