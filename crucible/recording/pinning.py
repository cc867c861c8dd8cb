"""Pin each model that has no revision to its current one."""

from pathlib import Path

from ruamel.yaml import YAML

from crucible.core import get_by_name
from crucible.core.files import write_atomically
from crucible.engines import resolve_revision
from crucible.settings import Params, load_params
from crucible.settings.models import UNPINNED_REVISION


def pin_revisions(params: Params, study: str) -> Params:
    """Pin the unpinned models of a study, except those of unknown size and uniform policies.

    Args:
        params: The project's settings.
        study: The name of the study.

    Returns:
        A copy of `params` with those models' current revisions.
    """
    roles = get_by_name("study", study, params.studies).model_roles
    study_models = {role.model: params.models[role.model] for role in roles}
    pinned_models = {
        name: model.model_copy(update={"revision": resolve_revision(model.name)})
        for name, model in study_models.items()
        if model.revision == UNPINNED_REVISION and model.size != "unknown" and not model.is_uniform
    }
    return params.model_copy(update={"models": params.models | pinned_models})


def pin_revisions_in_file(path: Path, study: str) -> Params:
    """Do as `pin_revisions` for the params.yaml at `path`, and add the revisions to it. No other byte changes."""
    original = load_params(path)
    pinned = pin_revisions(original, study)
    for name, model in pinned.models.items():
        if model != original.models[name]:
            _add_revision(path, name, model.revision)
    return pinned


def _add_revision(path: Path, name: str, revision: str) -> None:
    text = path.read_bytes().decode("utf-8-sig")
    section, lines = YAML().load(text)["models"][name], text.split("\n")
    if "revision" in section:
        return
    line_index, column, *_ = min(section.lc.data.values())
    separator = ", " if section.fa.flow_style() else "\r" * lines[line_index].endswith("\r") + "\n" + " " * column
    lines[line_index] = f'{lines[line_index][:column]}revision: "{revision}"{separator}{lines[line_index][column:]}'
    write_atomically(path.resolve(), "\n".join(lines).encode())
