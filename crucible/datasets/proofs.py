"""Proof problems, in the columns of IMO-ProofBench or ProofBench."""

import json
from collections.abc import Iterable
from pathlib import Path

from crucible.core import CrucibleError, Problem, ProofSpec, compute_digest
from crucible.core.limits import MAX_QUESTION_LENGTH, validate_text
from crucible.tabular.rows import Row, read_rows
from crucible.tabular.values import parse_required_text, parse_text

_ID_COLUMNS = ("problem id", "problem_id", "id")
_QUESTION_COLUMNS = ("problem", "question")
_REFERENCE_COLUMNS = ("reference_solution", "solution")
_GUIDELINE_COLUMNS = ("grading guidelines", "marking_scheme")
PROOF_COLUMNS = (*_ID_COLUMNS, *_QUESTION_COLUMNS, *_REFERENCE_COLUMNS, *_GUIDELINE_COLUMNS)

_PROOFBENCH_REPOSITORY = "wenjiema02/ProofBench"
_PROOFBENCH_FILE = "data/train-00000-of-00001.parquet"


def is_proof_row(row: Row) -> bool:
    return any(column in row.values for column in _GUIDELINE_COLUMNS)


def read_proof_problems(rows: Iterable[Row]) -> list[Problem]:
    """Return the distinct problems in `rows`. ProofBench repeats a problem for each proof that it rates."""
    first_by_id: dict[str, tuple[Problem, Row]] = {}
    for row in rows:
        problem = _read_proof_problem(row)
        first_problem, first_row = first_by_id.setdefault(problem.id, (problem, row))
        if first_problem != problem:
            raise row.build_error(
                f"it has the same id as {first_row.location} ({problem.id!r}), "
                "but a different problem, solution or guidelines."
            )
    return [problem for problem, _ in first_by_id.values()]


def _read_proof_problem(row: Row) -> Problem:
    question = _read_text(row, _QUESTION_COLUMNS)
    has_id = any(column in row.values for column in _ID_COLUMNS)
    problem_id = _read_text(row, _ID_COLUMNS) if has_id else compute_digest(question, 8)
    reference = _read_text(row, _REFERENCE_COLUMNS)
    proof_spec = ProofSpec(_read_text(row, _GUIDELINE_COLUMNS, allow_empty=True))
    return Problem(problem_id, question, reference, proof_spec=proof_spec, grader="proof")


def _read_text(row: Row, columns: tuple[str, ...], *, allow_empty: bool = False) -> str:
    """Return the text in the first of `columns` that `row` has."""
    row.require_column(*columns)
    column = next(column for column in columns if column in row.values)
    text = row.parse_column(column, parse_text if allow_empty else parse_required_text).replace("\r\n", "\n").strip()
    with row.locate_errors():
        validate_text(column, text, MAX_QUESTION_LENGTH)
    return text


def load_proofbench() -> list[Problem]:
    """Download ProofBench from the Hugging Face Hub, and return its problems."""
    try:
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(_PROOFBENCH_REPOSITORY, _PROOFBENCH_FILE, repo_type="dataset"))
    except (ImportError, OSError) as error:
        raise CrucibleError(
            f"Could not download {_PROOFBENCH_REPOSITORY} from the Hugging Face Hub: {error} "
            f"If you have a copy of {_PROOFBENCH_FILE}, set problems.file to its path."
        ) from error
    return read_proof_problems(read_rows(path, PROOF_COLUMNS, {}))


def parse_rated_proofs(content: bytes) -> list[Problem]:
    """Parse the proofs that DeepSeek-Math-V2's authors published with human ratings."""
    problems = []
    for row in map(json.loads, content.splitlines()):
        prediction = row["model_prediction"]
        proof_spec = ProofSpec(row["grading guidelines"], prediction["proof"], int(prediction["human_rating"]))
        problems.append(
            Problem(row["problem_idx"], row["question"], row["solution"], proof_spec=proof_spec, grader="proof")
        )
    return problems
