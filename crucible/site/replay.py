"""The pipeline's replay stage: replay each study once, into tables/ and the trace explorer.

python -m crucible.site.replay [BUILDERS_FILE]

BUILDERS_FILE is a Python file whose dictionary `BUILDERS` maps a study's name to its extra table builders.
"""

import importlib.util
import sys
from functools import partial
from pathlib import Path

from crucible.core import CrucibleError
from crucible.settings import load_params
from crucible.site.explorer import MAX_WORKERS, build_explorer
from crucible.studies.study import ReplayedStudy, TableBuilder


def load_builders(path: Path) -> dict[str, list[TableBuilder]]:
    """Import the Python file at `path`, and return its `BUILDERS`."""
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if not (path.is_file() and spec and spec.loader):
        raise CrucibleError(f"BUILDERS_FILE must be a Python file; got {path}.")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.BUILDERS


def write_study_tables(builders_path: Path | None, study: ReplayedStudy) -> None:
    builders = load_builders(builders_path) if builders_path else {}
    study.write_tables(builders.get(study.plan.name, ()))


if __name__ == "__main__":
    try:
        write_tables = partial(write_study_tables, Path(sys.argv[1]) if len(sys.argv) > 1 else None)
        build_explorer(
            load_params(), Path("cassettes"), Path("site/explorer"), worker_count=MAX_WORKERS, on_replay=write_tables
        )
    except CrucibleError as error:
        sys.exit(f"crucible: {error}")
