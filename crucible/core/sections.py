"""The base class and field types of every section of params.yaml.

`crucible.core` does not import this module, because pydantic loads slowly.
"""

from functools import cached_property
from typing import Annotated

import pydantic

from crucible.core.prompts import Template

Name = Annotated[str, pydantic.Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Text = Annotated[str, pydantic.Field(min_length=1)]


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class PromptSettings(Section):
    """A model, by its name under `models`, and the fields of its `Template`."""

    model: Name
    user: str
    system: str | None = None
    opening: str | None = None

    @cached_property
    def template(self) -> Template:
        return Template(self.user, self.system, self.opening)

    def require_placeholder(self, placeholder: str, *, is_expected: bool = True) -> None:
        """Raise `ValueError` unless `user` has `placeholder` once (or never) and the other fields lack it."""
        if placeholder in f"{self.system}{self.opening}":
            raise ValueError(f"system or opening has {placeholder}, but placeholders belong in user")
        if (count := self.user.count(placeholder)) != is_expected:
            raise ValueError(
                f"user must hold {placeholder} {'exactly once' if is_expected else 'nowhere'}; got {count}"
            )
