"""A model, and its assignment to an engine in a study."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from crucible.core import UNKNOWN_FLOPS_MODEL, FlopsModel, compute_digest
from crucible.core.sections import Section, Text
from crucible.settings.engines import EngineSettings, FloatPrecision, ServerSettings, UniformSettings, VllmSettings
from crucible.verifiers.families import FamilyName

UNPINNED_REVISION = "0" * 40
"""The revision of a model that has none yet. Recording looks it up."""
DEFAULT_GPU_SHARE = 0.9
"""The share of GPU memory that a study's vLLM models take together, unless they specify more."""
MAX_GPU_SHARE = 0.95
"""CUDA itself needs the rest."""


class Size(Section):
    """A Llama-like model's dimensions, from which a dry run computes FLOPs with no download."""

    layers: PositiveInt
    width: PositiveInt
    heads: PositiveInt
    kv_heads: PositiveInt
    mlp: PositiveInt
    vocabulary: PositiveInt

    @property
    def flops_model(self) -> FlopsModel:
        kv_width = self.width // self.heads * self.kv_heads
        layer_macs = self.layers * self.width * (2 * self.width + 2 * kv_width + 3 * self.mlp)
        return FlopsModel(layer_macs, 2 * self.layers * self.width, self.width * self.vocabulary)


class Model(Section):
    name: Text
    revision: Text = UNPINNED_REVISION
    precision: FloatPrecision | Literal["int8-hadamard64"] = "float32"
    cache_gb: PositiveFloat = 4
    family: FamilyName | None = None
    """Set for a process reward model."""
    marker: Text | None = None
    size: Size | Literal["unknown"] | None = None
    engine: EngineSettings | None = None

    @property
    def id(self) -> str:
        return f"{self.name}@{self.revision}"

    @property
    def precision_key(self) -> str:
        """A request's `precision`. It names the engine too, since engines sample differently from one seed."""
        if isinstance(self.engine, VllmSettings):
            return f"vllm-{self.engine.precision}"
        if isinstance(self.engine, ServerSettings):
            return f"{self.engine.api}-{self.engine.precision}"
        if self.engine is None or self.engine.kind in ("local", "uniform"):
            return self.precision
        options = self.engine.model_dump(mode="json", exclude_none=True)
        return f"{self.engine.kind}-{self.precision}-{compute_digest(options, 8)}"

    @property
    def request_fields(self) -> dict[str, Any]:
        """The fields of a `ModelRequest` that identify this model."""
        return {"model": self.name, "revision": self.revision, "precision": self.precision_key}

    @property
    def is_chat_only(self) -> bool:
        return isinstance(self.engine, ServerSettings) and self.engine.api == "chat"

    @property
    def is_uniform(self) -> bool:
        return isinstance(self.engine, UniformSettings)

    @property
    def declared_flops_model(self) -> FlopsModel | None:
        return (
            UNKNOWN_FLOPS_MODEL
            if self.size == "unknown" or self.is_uniform
            else self.size.flops_model
            if self.size
            else None
        )

    @model_validator(mode="after")
    def _validate_revision(self) -> Self:
        if self.size != "unknown" and (len(self.revision) != 40 or self.revision.strip("0123456789abcdef")):
            raise ValueError(
                f"revision must be a hub commit's 40 hex digits, since a branch can move; got {self.revision!r}. "
                "Leave it out, and recording writes the current one"
            )
        return self

    @model_validator(mode="after")
    def _validate_marker(self) -> Self:
        if (self.family == "trl") != (self.marker is not None):
            raise ValueError(
                "the family trl, and no other, needs a marker: the step separator it was trained with; "
                f"got family={self.family!r}, marker={self.marker!r}"
            )
        return self


def assign_engines(models: Mapping[str, Model], default: EngineSettings | None) -> dict[str, Model]:
    """Return `models`, each with its own engine or else `default`, and on vLLM with its share of GPU memory."""
    engines = {name: model.engine or default for name, model in models.items()}
    default_model_ids = {model.id for model in models.values() if not model.engine}
    if isinstance(default, ServerSettings) and default.served_as and len(default_model_ids) > 1:
        raise ValueError("one served_as cannot stand for several models; give each model an engine of its own")
    vllm_engines = {name: engine for name, engine in engines.items() if isinstance(engine, VllmSettings)}
    specified_share = sum(engine.memory or 0 for engine in vllm_engines.values())
    unspecified_names = [name for name, engine in vllm_engines.items() if engine.memory is None]
    if specified_share > MAX_GPU_SHARE + 1e-9 or (unspecified_names and specified_share >= DEFAULT_GPU_SHARE):
        raise ValueError(
            f"the memory shares of {', '.join(vllm_engines)} come to more than one GPU can give, {MAX_GPU_SHARE}"
        )
    for name in unspecified_names:
        engines[name] = vllm_engines[name].model_copy(
            update={"memory": (DEFAULT_GPU_SHARE - specified_share) / len(unspecified_names)}
        )
    assigned = {name: model.model_copy(update={"engine": engines[name]}) for name, model in models.items()}
    for name, model in assigned.items():
        if model.size == "unknown" and not model.is_chat_only:
            raise ValueError(f"{name} has an unknown size, so it needs a server with the api chat")
    return assigned
