"""Open a study's cassette for replay."""

from dataclasses import dataclass, field

from crucible.cassettes.cassette import Cassette
from crucible.cassettes.manifest import SPOOL_FILE
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.runtime.plan import Plan


@dataclass
class Snapshot:
    """A cassette in memory, which may include unsealed runs and redone grades."""

    cassette: Cassette
    warnings: list[str] = field(default_factory=list)
    is_sealed: bool = True
    """False if the runs or grades differ from those in the sealed files."""
    problem_count: int = 0
    """The number of problems in the study, or 0 if they were not loaded."""


def has_unsealed_inputs(plan: Plan) -> bool:
    """Return whether replay must also read a file that the manifest does not hash: a spool or a problems file."""
    spool = plan.directory / SPOOL_FILE
    return plan.study.problems.file is not None or (spool.exists() and spool.stat().st_size > 0)


def load_snapshot(plan: Plan, *, regrade: bool = False) -> Snapshot:
    """Read the cassette of `plan`. If it is sealed and its grades are current, this loads no data set or grader."""
    if not regrade and not has_unsealed_inputs(plan):
        cassette = Cassette(plan.directory)
        versions = cassette.grader_versions
        has_same_format = cassette.manifest.answer_format == plan.answer_settings
        if not versions or (has_same_format and versions <= set(GRADER_VERSIONS.values())):
            return Snapshot(cassette)
        del cassette  # Free it before it is read again.
    # Deferred, because it loads data sets and graders, which are above the replay library.
    from crucible.recording.snapshot import open_snapshot

    return open_snapshot(plan, regrade=regrade)
