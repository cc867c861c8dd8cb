"""Load and validate params.yaml."""

from pathlib import Path
from typing import Self

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from crucible.core import CrucibleError
from crucible.core.sections import Name, Section
from crucible.settings.analysis import Analysis, Claim, Coverage
from crucible.settings.frontier import Frontier
from crucible.settings.models import Model, assign_engines
from crucible.settings.studies import Study


class Params(Section):
    """The sections of params.yaml."""

    models: dict[Name, Model] = {}
    studies: dict[Name, Study] = {}
    claims: dict[Name, Claim] = {}
    analysis: Analysis = Analysis()
    coverage: Coverage | None = None
    frontier: Frontier | None = None

    def get_study_models(self, study: Study) -> dict[str, Model]:
        """Return the models that `study` uses, by name, each with its engine."""
        return assign_engines({role.model: self.models[role.model] for role in study.model_roles}, study.engine)

    @model_validator(mode="after")
    def _validate_study_models(self) -> Self:
        for name, study in self.studies.items():
            for role in study.model_roles:
                if role.model not in self.models:
                    raise ValueError(f"study {name} names the model {role.model!r}, which is not in models")
                if getattr(role, "requires_reward_model", False) != bool(self.models[role.model].family):
                    raise ValueError(
                        f"in study {name}, {role.model} needs either a prompt (user) or, as a reward model, a family"
                    )
            try:
                models = self.get_study_models(study)
            except ValueError as error:
                raise ValueError(f"in study {name}, {error}") from None
            if any(models[role.model].is_uniform and not getattr(role, "moves", False) for role in study.model_roles):
                raise ValueError(f"in study {name}, the engine uniform can only be a policy that makes moves")
            if any(getattr(role, "opening", None) and models[role.model].is_chat_only for role in study.model_roles):
                raise ValueError(f"in study {name}, a prompt has an opening, and a chat endpoint cannot start a reply")
        return self


def load_params(path: Path = Path("params.yaml")) -> Params:
    """Read and validate a settings file as YAML 1.2, as DVC does: `yes` stays a word, and a repeated key is an error.

    Args:
        path: The file to read.

    Returns:
        The validated settings.

    Raises:
        CrucibleError: If the file is missing or invalid.
    """
    try:
        return validate_params(YAML(typ="safe", pure=True).load(path.read_bytes()), str(path))
    except FileNotFoundError:
        raise CrucibleError(f"There is no {path} here. Run this from a Crucible project's directory.") from None
    except YAMLError as error:
        raise CrucibleError(f"{path} is not valid YAML: {error}") from None


def validate_params(settings: object, source: str) -> Params:
    """Validate parsed settings.

    Args:
        settings: The contents of params.yaml, as plain dictionaries and lists.
        source: The prefix of the error message, such as the file's name.

    Returns:
        The validated settings.

    Raises:
        CrucibleError: With the path and the cause of every invalid field.
    """
    try:
        return Params.model_validate(settings)
    except ValidationError as error:
        messages = (
            f"{'.'.join(map(str, detail['loc'])) or 'top level'}: {detail['msg'].removeprefix('Value error, ')}"
            for detail in error.errors()
        )
        raise CrucibleError(f"{source}: {'; '.join(messages)}") from None
