"""Start JupyterLab on the lab's notebook."""

import os
import sys
from importlib.util import find_spec

import nbformat

from crucible.core import CrucibleError
from crucible.lab import files, views
from crucible.lab.export import KERNEL_METADATA
from crucible.lab.settings import SETTINGS_VARIABLE, LabSettings

NOTEBOOK_NAME = "lab.ipynb"
_CELL_SOURCE = "# Press Shift+Enter to open the lab.\nfrom crucible.lab.app import open_lab\n\nopen_lab()"
_OFFLINE_OPTIONS = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)


def launch_jupyterlab(settings: LabSettings, *, browser: bool, port: int | None, allow_root: bool) -> None:
    """Create the lab's notebook if it is missing, and serve it on loopback until JupyterLab exits.

    Args:
        settings: The options to pass to the notebook's kernel.
        browser: Whether to open a browser.
        port: The server's port, or None for Jupyter's default.
        allow_root: Whether Jupyter may run as root.

    Raises:
        CrucibleError: The `notebooks` extra is not installed.
    """
    if not (find_spec("jupyterlab") and find_spec("ipywidgets")):
        raise CrucibleError(
            "The lab needs the notebooks extra. In Crucible's checkout, use `make lab`; elsewhere, install it again "
            "with [notebooks]."
        )
    from jupyterlab.labapp import main

    if not (path := settings.directory / NOTEBOOK_NAME).exists():
        notebook = nbformat.v4.new_notebook(metadata=KERNEL_METADATA, cells=[nbformat.v4.new_code_cell(_CELL_SOURCE)])
        files.write_text_atomically(path, nbformat.writes(notebook) + "\n")
    os.environ[SETTINGS_VARIABLE] = settings.model_dump_json()
    # The kernel starts in the journey directory, and must not import a module that came with a shared journey.
    os.environ["PYTHONSAFEPATH"] = "1"
    # assets/labconfig sets two options that have no flag. It disables the prompt about Jupyter's news, and enables a
    # notification when a cell is run before the kernel is ready, which JupyterLab otherwise ignores silently.
    config_paths = [os.environ.get("JUPYTER_CONFIG_PATH"), str(views.ASSETS_DIRECTORY)]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, config_paths))
    options = [
        "--ip=127.0.0.1",
        f"--ServerApp.root_dir={settings.directory}",
        f"--LabApp.default_url=/lab/tree/{NOTEBOOK_NAME}",
    ]
    options += ["--no-browser"] * (not browser) + [f"--port={port}"] * (port is not None)
    options += ["--allow-root"] * allow_root
    sys.argv = ["jupyter-lab", *options, *_OFFLINE_OPTIONS]
    main()
