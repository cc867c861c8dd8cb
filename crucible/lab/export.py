"""Export a journey as an executed notebook. It embeds the complete journey, and reruns the experiment only on request.

Users keep exported notebooks, so every name that the generated cells import is a public interface.
"""

import tempfile
from pathlib import Path

import nbclient
import nbformat
from IPython.display import HTML
from markupsafe import Markup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from crucible.core import CrucibleError
from crucible.lab import files, views
from crucible.lab.journey import EVIDENCE, Journey

KERNEL_METADATA = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
_RERUN_CELL = """\
from crucible.execution.scripts import Sandbox
from crucible.lab.replay import run_again

ALLOW_CODE = False  # True runs the experiment above again, in the sandbox.
if ALLOW_CODE:
    again = run_again(journey)  # A second argument, Sandbox.docker, picks the other sandbox.
    print(again.failure or again.output)"""


def shown(journey: Journey, number: int) -> HTML:
    """Render one stage for a notebook cell. Exported notebooks import this function by name.

    Args:
        journey: The journey to render.
        number: The stage number, from 1 to `journey.stage`.

    Returns:
        The stage's HTML, with the lab's style sheet.
    """
    wrapper = Markup('<style>{}</style><div class="lab" style="padding: 1rem">{}</div>')
    return HTML(str(wrapper.format(views.read_asset("lab.css"), views.render_stage(journey, number, is_replay=True))))


def export_notebook(journey: Journey, path: Path) -> None:
    """Write a journey as an executed notebook.

    Args:
        journey: The journey to export.
        path: The notebook file to create.

    Raises:
        CrucibleError: `path` exists, or cannot be written.
    """
    if path.exists():
        raise CrucibleError(f"{path} is already there. Move it, and export again.")
    # The journey's text is untrusted, so it goes into a string literal and never into Markdown.
    setup_source = (
        "from crucible.lab.export import shown\nfrom crucible.lab.files import parse\n\n"
        f"journey = parse({journey.model_dump_json()!a})"
    )
    notebook = new_notebook(metadata=KERNEL_METADATA)
    notebook.cells = [
        new_markdown_cell("# A journey through Crucible's lab\n\nIts model calls and its run are the saved ones."),
        new_code_cell(setup_source, metadata={"jupyter": {"source_hidden": True}}),
        *(new_code_cell(f"shown(journey, {stage})") for stage in range(1, journey.stage + 1)),
        *[new_code_cell(_RERUN_CELL)] * (journey.stage >= EVIDENCE),
    ]
    # A kernel imports from its working directory first, and a shared journey may come with untrusted modules.
    with tempfile.TemporaryDirectory() as empty_directory:
        nbclient.execute(notebook, cwd=empty_directory, record_timing=False)
    files.write_text_atomically(path, nbformat.writes(notebook) + "\n")
