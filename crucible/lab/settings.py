"""The options of `crucible lab`. An environment variable passes them to the notebook's kernel."""

import os
from pathlib import Path
from typing import Self

from crucible.execution.scripts import Sandbox
from crucible.lab.codex import CodexModel
from crucible.lab.engine import MAX_TOKENS, EngineModel
from crucible.lab.journey import FrozenModel
from crucible.lab.live import LanguageModel
from crucible.sandbox.scripts import DEFAULT_SANDBOX
from crucible.settings.models import Model

SETTINGS_VARIABLE = "CRUCIBLE_LAB"


class LabSettings(FrozenModel):
    directory: Path = Path()
    """Where journeys are saved."""
    sandbox: Sandbox = DEFAULT_SANDBOX
    model: Model | None = None
    """The live-mode model. None selects Codex."""
    max_tokens: int = MAX_TOKENS
    codex_model: str | None = None
    effort: str | None = None

    @classmethod
    def from_environment(cls) -> Self:
        return cls.model_validate_json(os.environ.get(SETTINGS_VARIABLE, "{}"))

    def create_model(self) -> LanguageModel:
        return EngineModel(self.model, self.max_tokens) if self.model else CodexModel(self.codex_model, self.effort)
