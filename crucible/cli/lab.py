"""`crucible lab`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.core import CrucibleError
from crucible.execution.scripts import Sandbox

if TYPE_CHECKING:
    from crucible.settings import Model


def run_lab(
    directory: Annotated[Path, typer.Option("--folder", help="The directory for saved journeys.")] = Path("journeys"),
    model: Annotated[
        str | None,
        typer.Option(help="The live-mode model, instead of Codex: a name in params.yaml, a hub name or a directory."),
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="With --model: the reply's token limit (4096).")] = None,
    codex_model: Annotated[str | None, typer.Option(help="Codex's model. Its default if unset.")] = None,
    effort: Annotated[str | None, typer.Option(help="Codex's reasoning effort, such as low or high.")] = None,
    sandbox: Annotated[
        Sandbox | None, typer.Option(help="The sandbox that runs experiments (bubblewrap on Linux, otherwise docker).")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Jupyter's port.")] = None,
    allow_root: Annotated[bool, typer.Option("--allow-root", help="Let Jupyter run as root.")] = False,
    replay: Annotated[
        Path | None, typer.Option(help="Replay this journey, compare it with the file, and exit.")
    ] = None,
    allow_code: Annotated[bool, typer.Option("--allow-code", help="With --replay: run its experiment again.")] = False,
    export: Annotated[Path | None, typer.Option(help="Write this journey as a notebook beside it, and exit.")] = None,
) -> None:
    """Open the lab, where an experiment tests your own understanding."""
    from crucible.sandbox.scripts import DEFAULT_SANDBOX

    sandbox = sandbox or DEFAULT_SANDBOX
    if allow_code and not replay:
        raise CrucibleError("--allow-code requires --replay. In the lab, you allow each run with a button.")
    if export:
        _export_journey(export)
    if replay:
        _replay_journey(replay, sandbox if allow_code else None)
    if export or replay:
        return
    if model and (codex_model or effort):
        raise CrucibleError(f"--codex-model and --effort are for Codex, which --model {model} replaces.")
    if max_tokens and not model:
        raise CrucibleError(f"--max-tokens {max_tokens} requires --model.")
    for option, value in (("--codex-model", codex_model), ("--effort", effort)):
        if value is not None and not re.fullmatch(r"\w[\w./:-]*", value):
            raise CrucibleError(f"{option} must be one name, of letters, digits and _./:-; got {value!r}.")
    from crucible.lab.engine import MAX_TOKENS
    from crucible.lab.launch import launch_jupyterlab
    from crucible.lab.settings import LabSettings

    settings = LabSettings(
        directory=directory.resolve(),
        sandbox=sandbox,
        model=_resolve_model(model) if model else None,
        max_tokens=max_tokens or MAX_TOKENS,
        codex_model=codex_model,
        effort=effort,
    )
    launch_jupyterlab(settings, browser=browser, port=port, allow_root=allow_root)


def _resolve_model(name: str) -> Model:
    from crucible.settings import Model, load_params

    models = load_params().models if Path("params.yaml").exists() else {}
    if name not in models and "/" not in name and not Path(name).is_dir():
        hint = f" It has {', '.join(models)}." if models else ""
        raise CrucibleError(
            f"--model {name} is not a directory, not a hub name such as owner/model, and not in params.yaml.{hint}"
        )
    model = models.get(name) or Model(name=name)
    if model.family:
        raise CrucibleError(f"--model {name} is a reward model; expected a model that generates text.")
    # The kernel has a different working directory, so a local path must be absolute.
    return model.model_copy(update={"name": str(Path(model.name).resolve())}) if Path(model.name).is_dir() else model


def _export_journey(path: Path) -> None:
    from crucible.lab import files
    from crucible.lab.export import export_notebook

    journey = files.load_journey(path)
    notebook_path = path.with_name(f"{path.name.removesuffix(files.SUFFIX)}.ipynb")
    export_notebook(journey, notebook_path)
    print(notebook_path)


def _replay_journey(path: Path, sandbox: Sandbox | None) -> None:
    from crucible.lab import files
    from crucible.lab.replay import find_replay_differences

    journey = files.load_journey(path)
    if differences := find_replay_differences(journey, sandbox):
        print(f"These parts come out otherwise: {', '.join(differences)}.")
        raise typer.Exit(1)
    has_run = sandbox and journey.execution
    detail = "The experiment was run again, with the same output." if has_run else "No code was run."
    print(f"The journey follows from its records, up to stage {journey.stage}. {detail}")
