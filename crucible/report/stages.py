"""Read the stages of dvc.yaml, for the notebook runner and the audit."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from crucible.core import CrucibleError, compute_digest


@dataclass(frozen=True)
class Stage:
    """A stage with its variables resolved. A `foreach` group yields one stage per item, named `GROUP@ITEM`."""

    name: str
    command: str
    frozen: bool
    deps: list[str]
    params: list[str]
    """Dotted names in params.yaml."""
    outs: list[str]
    persistent: list[str]
    """The outputs that DVC does not delete before it runs the stage."""

    def produces_path(self, path: str) -> bool:
        """Return whether `path`, relative to the project root, is an output or is inside one."""
        return any(Path(path).is_relative_to(output) for output in self.outs)


def read_stages(root: Path) -> list[Stage]:
    """Parse dvc.yaml with DVC's own schema and resolver.

    Args:
        root: The project directory. It need not be a DVC repository, and nothing is written to it.

    Returns:
        The stages in file order, with `vars`, `foreach` and `matrix` expanded.

    Raises:
        CrucibleError: dvc.yaml is missing or invalid.
    """
    # Deferred, because notebooks import this module and do not need DVC.
    from dvc.exceptions import DvcException
    from dvc.fs import LocalFileSystem
    from dvc.parsing import DataResolver
    from dvc.schema import COMPILED_MULTI_STAGE_SCHEMA
    from dvc.utils import strictyaml

    if not (path := root / "dvc.yaml").is_file():
        raise CrucibleError(f"There is no dvc.yaml in {root}. Run this from a Crucible project's directory.")
    # The resolver reads only these attributes. A real `Repo` would write to .dvc/ and parse dvc.lock.
    repository: Any = SimpleNamespace(fs=LocalFileSystem(), config={})
    try:
        document, _ = strictyaml.load(str(path), COMPILED_MULTI_STAGE_SCHEMA)
        definitions = DataResolver(repository, str(root), document).resolve()["stages"]
    except DvcException as error:
        raise CrucibleError(f"dvc.yaml is not valid: {error}. {error.__cause__ or ''}".strip()) from None
    return [_build_stage(name, definition) for name, definition in (definitions or {}).items()]


def _build_stage(name: str, definition: dict[str, Any]) -> Stage:
    outputs: dict[str, Any] = {}
    for output in definition.get("outs", []):
        outputs |= output if isinstance(output, dict) else {output: {}}
    command = definition["cmd"]
    return Stage(
        name=name,
        command=command if isinstance(command, str) else " && ".join(command),
        frozen=definition.get("frozen", False),
        deps=definition.get("deps", []),
        params=definition.get("params", []),
        outs=list(outputs),
        persistent=[path for path, options in outputs.items() if options.get("persist")],
    )


def get_parameter(params: Any, dotted_name: str) -> Any:
    """Return the value at `dotted_name`, such as `studies.svamp`, in the parsed params.yaml `params`."""
    try:
        return reduce(lambda section, name: section[name], dotted_name.split("."), params)
    except KeyError:
        raise CrucibleError(f"dvc.yaml names {dotted_name}, which is not in params.yaml.") from None


def compute_cell_digest(source: str) -> str:
    """Return the id of the notebook cell with this `source`, which is the same under papermill and in JupyterLab."""
    return compute_digest(source.strip(), 8)
