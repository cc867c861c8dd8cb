"""An index of experiments, in the format of Asap7772/value_as_tool: a manifest, and cells by benchmark."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import pandas as pd
import pydantic
from pydantic import Field, NonNegativeInt

from crucible.core import CrucibleError
from crucible.core.files import write_atomically
from crucible.strategies.harnesses.proof_judge import FULL_MARKS
from crucible.strategies.harnesses.trajectory import DECISION_NAMES, STATUS_NAMES, TerminationStatus
from crucible.studies.trajectories import CELL_COLUMNS, CELL_FIELDS

INDEX_MANIFEST_FILE = "experiments.json"
MAX_FILE_BYTES = 2**28
"""The limit for one file, decompressed."""

Score = Annotated[int | float, Field(ge=0, le=FULL_MARKS)]
Verdicts = Annotated[str, Field(pattern=r"^([cmx]*|q[0-9]+)$")]
Cell = tuple[int, Score | None, TerminationStatus, Verdicts, NonNegativeInt, NonNegativeInt]


class IndexModel(pydantic.BaseModel):
    """Unknown fields are preserved, and written back unchanged."""

    model_config = pydantic.ConfigDict(extra="allow")


class IndexBenchmark(IndexModel):
    id: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    label: str


class IndexArm(IndexModel):
    id: str
    label: str
    description: str


class IndexExperiment(IndexModel):
    id: str
    label: str
    model: str
    seeds: list[int]
    description: str
    artifact: str
    arms: list[IndexArm]


class IndexManifest(IndexModel):
    benchmarks: list[IndexBenchmark]
    experiments: list[IndexExperiment]
    status_codes: dict[str, str] = STATUS_NAMES
    verdict_codes: dict[str, str] = Field(default=dict(DECISION_NAMES.items()))
    cell_fields: list[str] = CELL_FIELDS

    @pydantic.model_validator(mode="after")
    def _validate_cell_fields(self) -> Self:
        if self.cell_fields != CELL_FIELDS:
            raise ValueError(f"cell_fields must be {', '.join(CELL_FIELDS)}; got {', '.join(self.cell_fields)}")
        return self


class IndexProblem(IndexModel):
    id: str
    preview: str
    bank: list[bool | None] | None
    cells: dict[str, dict[str, list[Cell]]]


class BenchmarkCells(IndexModel):
    benchmark: str
    problems: list[IndexProblem]


@dataclass
class ExperimentIndex:
    manifest: IndexManifest
    benchmark_cells: dict[str, BenchmarkCells]

    @classmethod
    def read_file(cls, path: Path) -> ExperimentIndex:
        """Read an index.

        Args:
            path: The manifest. Each benchmark's cells are in BENCHMARK.json.gz beside it, which may be absent.

        Returns:
            The validated index.

        Raises:
            CrucibleError: A file is invalid, too large, or was decompressed.
        """
        manifest = _parse_file(IndexManifest, path)
        files = {benchmark.id: path.with_name(f"{benchmark.id}.json.gz") for benchmark in manifest.benchmarks}
        for file in files.values():
            if not file.exists() and file.with_suffix("").exists():
                raise CrucibleError(f"{file} is missing, and there is {file.stem}. Compress that again with gzip.")
        return cls(manifest, {name: _parse_file(BenchmarkCells, file) for name, file in files.items() if file.exists()})

    def write_file(self, path: Path) -> None:
        """Write the manifest to `path`, after writing each benchmark's cells beside it."""
        files = {
            path.with_name(f"{name}.json.gz"): gzip.compress(cells.model_dump_json().encode(), mtime=0)
            for name, cells in self.benchmark_cells.items()
        }
        files[path] = json.dumps(self.manifest.model_dump(), ensure_ascii=False, indent=1).encode()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            for file, data in files.items():
                write_atomically(file, data)
        except OSError as error:
            raise CrucibleError(f"Could not write to {path.parent}: {error}.") from None

    def iter_tables(self) -> Iterator[tuple[IndexExperiment, str, pd.DataFrame]]:
        """Yield each experiment, benchmark id and table of cells. Cells do not store the token budget, so `n` is 1."""
        for experiment in self.manifest.experiments:
            for benchmark, benchmark_cells in self.benchmark_cells.items():
                rows = [
                    (arm, 1, problem.id, *cell)
                    for problem in benchmark_cells.problems
                    for arm, cells in problem.cells.get(experiment.id, {}).items()
                    for cell in cells
                ]
                table = pd.DataFrame(rows, columns=CELL_COLUMNS, dtype=object)
                for row in table[table.duplicated(["strategy", "problem", "seed"])].itertuples():
                    raise CrucibleError(
                        f"{benchmark}.json.gz has two cells for {row.strategy} on {row.problem} under seed {row.seed}; "
                        "expected one."
                    )
                if rows:
                    yield experiment, benchmark, table


def find_index_manifest(source: Path) -> Path | None:
    """Return the manifest's path if `source` is a manifest, its directory or that directory's parent, else None."""
    for path in (source, source / INDEX_MANIFEST_FILE, source / "index" / INDEX_MANIFEST_FILE):
        is_candidate = path.suffix.lower() == ".json" and path.is_file() and path.stat().st_size < 2**20
        # Without its null bytes, UTF-16 matches too.
        if is_candidate and b'"cell_fields"' in path.read_bytes().replace(b"\0", b""):
            return path
    return None


def _parse_file[T: IndexModel](model_type: type[T], path: Path) -> T:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise CrucibleError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB when decompressed.")
        return model_type.model_validate(json.loads(data))
    except pydantic.ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(map(str, detail["loc"])) or "the top level"
        raise CrucibleError(f"{path}, at {location}: {detail['msg']}.") from None
    except (OSError, ValueError, EOFError, RecursionError, zlib.error) as error:
        raise CrucibleError(f"{path} could not be read as JSON: {error}.") from None
