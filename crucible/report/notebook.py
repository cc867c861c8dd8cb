"""Run a DVC stage's notebooks with papermill, and write executed copies whose bytes depend only on their inputs.

python -m crucible.report.notebook STAGE [NOTEBOOK...]
"""

import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path
from typing import Any

from traitlets.config import Config

from crucible.core import CrucibleError
from crucible.report.kernels import ForkedKernelManager, KernelManager, start_fork_server
from crucible.report.stages import get_parameter, read_stages
from crucible.settings import load_params


def read_stage_parameters(stage_name: str) -> dict[str, Any]:
    """Return exactly the parts of params.yaml that the stage lists, so that DVC tracks all that a notebook reads."""
    stages = {stage.name: stage for stage in read_stages(Path())}
    if stage_name not in stages:
        raise CrucibleError(f"dvc.yaml has no stage {stage_name!r}; expected one of {', '.join(stages)}.")
    params = load_params()
    # A section that params.yaml omits is passed with its defaults.
    settings = params.model_dump() | params.model_dump(exclude_unset=True)
    parameters: dict[str, Any] = {}
    for dotted_name in stages[stage_name].params:
        *parents, key = dotted_name.split(".")
        section = reduce(lambda section, name: section.setdefault(name, {}), parents, parameters)
        section[key] = get_parameter(settings, dotted_name)
    return parameters


def execute_notebook(
    source: Path,
    target: Path,
    parameters: dict[str, Any],
    kernel_manager_class: type[KernelManager] = KernelManager,
) -> None:
    """Run one notebook in the working directory, and write its executed copy without timings.

    Args:
        source: The notebook. Modules in its directory are importable, as they are in JupyterLab.
        target: The path of the executed copy.
        parameters: A value for each name in the notebook's `parameters` cell, and for no other.
        kernel_manager_class: Starts the kernel.

    Raises:
        CrucibleError: `parameters` does not have the names that the notebook declares.
    """
    # Deferred, so that the fork server's imports run in parallel with these.
    import nbformat
    import papermill

    if (declared := _read_declared_parameters(source)) != set(parameters):
        raise CrucibleError(f"{source} declares {sorted(declared)}, but its stage passes {sorted(parameters)}.")
    startup_lines = [
        # A cassette is millions of objects with no cycles, which the garbage collector would traverse repeatedly.
        "__import__('gc').set_threshold(1000000)",
        # On a busy machine, ipykernel may use a socket that its shutdown has closed, and tornado logs the error.
        "__import__('logging').getLogger('tornado').setLevel('CRITICAL')",
        f"__import__('sys').path.insert(0, {str(source.parent.resolve())!r})",
    ]
    # The interrupt that stops a kernel would otherwise be logged as an error.
    kernel_arguments = ["--IPKernelApp.log_level=CRITICAL", f"--IPKernelApp.exec_lines={'; '.join(startup_lines)}"]
    with tempfile.TemporaryDirectory() as socket_directory:
        # Unix sockets in a private directory, so that the kernel opens no TCP port.
        config = Config({"KernelManager": {"transport": "ipc", "ip": str(Path(socket_directory, "kernel"))}})
        notebook = papermill.execute_notebook(
            str(source),
            None,
            parameters,
            progress_bar=False,
            config=config,
            coalesce_streams=True,
            extra_arguments=kernel_arguments,
            kernel_manager_class=kernel_manager_class,
        )
    notebook.metadata = nbformat.read(source, as_version=4).metadata
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    target.parent.mkdir(exist_ok=True)
    nbformat.write(notebook, target)


def _read_declared_parameters(source: Path) -> set[str]:
    import papermill

    return set(papermill.inspect_notebook(str(source)))


def run_stage(stage_name: str, notebook_names: Sequence[str]) -> None:
    """Run a stage's notebooks in parallel, because DVC runs one stage at a time. This sets environment variables.

    Args:
        stage_name: A stage in dvc.yaml. Each notebook receives those of its parameter sections that it declares.
        notebook_names: File stems in notebooks/. They start in this order, so list the slowest first.

    Raises:
        CrucibleError: The notebooks together do not declare exactly the sections that the stage lists.
    """
    # Use this environment's kernel, and not one that is installed for the user.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    # If JupyterLab is installed, nbformat would import this IRI validator, which takes a second and is never used.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Forking after imports is unsafe on macOS.
    should_fork = len(notebook_names) > 1 and sys.platform == "linux"
    if should_fork:
        start_fork_server()
    parameters = read_stage_parameters(stage_name)
    sources = [Path("notebooks", f"{name}.ipynb") for name in notebook_names]
    declared = {source: _read_declared_parameters(source) for source in sources}
    if (all_declared := set().union(*declared.values())) != set(parameters):
        raise CrucibleError(
            f"The stage {stage_name} passes {sorted(parameters)}, but its notebooks declare {sorted(all_declared)}."
        )

    def run_notebook(source: Path) -> None:
        sections = {name: section for name, section in parameters.items() if name in declared[source]}
        manager_class = ForkedKernelManager if should_fork else KernelManager
        execute_notebook(source, source.parent / "executed" / source.name, sections, manager_class)

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(pool.map(run_notebook, sources))


if __name__ == "__main__":
    try:
        _, stage, *notebooks = sys.argv
        run_stage(stage, notebooks or [stage])
    except CrucibleError as error:
        sys.exit(f"crucible: {error}")
