"""Engines run models. Only this package imports torch, vLLM or an HTTP client for a model's server.

This module imports an engine's module only when the engine is opened, so replay needs none of those libraries.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from crucible.core import Capability, CrucibleError, Engine, FlopsModel
from crucible.settings.engines import LocalSettings, ServerSettings
from crucible.settings.models import Model
from crucible.verifiers.families import FAMILIES

_MODEL_LIBRARIES = ("torch", "transformers", "numba")
_RECORD_HINT = (
    "the record extra. In Crucible's checkout, use `make record STUDY=name` or "
    "pip install -c constraints.txt -e '.[record]'; elsewhere, install it again with [record]."
)
_GPU_HINT = "the gpu extra: use `make record STUDY=name GPU=1`."


@dataclass(frozen=True)
class EngineSpec:
    """How to open one kind of engine."""

    factory: str
    """`module:name` of a callable that takes the model and the engine's settings, and returns an `Engine`."""
    required_libraries: Sequence[str] = ()
    install_hint: str = _RECORD_HINT
    """Completes "The engine needs ..." if a required library is missing."""
    get_limits: Callable[[Model, Any], dict[Capability, str]] | None = None
    """Given the model and the settings, returns the capabilities that they rule out, each with the reason."""


def _get_server_limits(model: Model, settings: ServerSettings) -> dict[Capability, str]:
    limits: dict[Capability, str] = {}
    if settings.api == "chat":
        limits["continue"] = "a chat endpoint cannot continue a partial answer"
    if model.family and not (settings.api == "vllm" and FAMILIES[model.family].supports_pooling):
        limits["reward"] = f"its server cannot run a reward model of the family {model.family}; give it another engine"
    return limits


ENGINES: dict[str, EngineSpec] = {
    "local": EngineSpec("crucible.engines.local:LocalEngine", _MODEL_LIBRARIES),
    "vllm": EngineSpec("crucible.engines.vllm:open_vllm_engine", ("vllm", *_MODEL_LIBRARIES), _GPU_HINT),
    "server": EngineSpec(
        "crucible.engines.server:ServerEngine", (*_MODEL_LIBRARIES, "openai"), get_limits=_get_server_limits
    ),
    "uniform": EngineSpec("crucible.engines.uniform:UniformEngine"),
}
"""Every engine, by the `kind` of its settings class."""


def open_engine(model: Model) -> Engine:
    """Load a model, or connect to its server.

    Args:
        model: The model. Its `engine` selects the engine, and None means `local`.

    Returns:
        An engine that is ready to serve jobs. The caller closes it.

    Raises:
        CrucibleError: The kind of engine is unknown, a library is missing, or the model cannot be loaded or reached.
    """
    settings = model.engine or LocalSettings(kind="local")
    spec = _get_engine_spec(settings.kind)
    if missing := _find_missing_libraries(spec.required_libraries):
        raise CrucibleError(f"{missing[0]} is not installed. The engine {settings.kind} needs {spec.install_hint}")
    return resolve_name(spec.factory)(model, settings)


def get_unsupported_capabilities(model: Model) -> dict[Capability, str]:
    """Return what a model's engine cannot do, as far as its settings show, without opening it.

    Args:
        model: The model, with its engine's settings.

    Returns:
        Each unsupported capability, with the reason. An open engine may report more.
    """
    if model.engine and (get_limits := _get_engine_spec(model.engine.kind).get_limits):
        return get_limits(model, model.engine)
    return {}


def resolve_revision(name: str) -> str:
    """Look up a model's current revision.

    Args:
        name: A repository on the Hugging Face Hub, or a local directory.

    Returns:
        The repository's current commit, or a hash of the directory's model files.

    Raises:
        CrucibleError: A library is missing, or the model is not found.
    """
    if missing := _find_missing_libraries(_MODEL_LIBRARIES):
        raise CrucibleError(f"{missing[0]} is not installed. Running a model needs {_RECORD_HINT}")
    from crucible.engines import checkpoint

    return checkpoint.resolve_revision(name)


def load_flops_model(model: Model) -> FlopsModel | None:
    """Return a model's multiply-adds per token, without loading its weights.

    Args:
        model: The model. Its `size` is used if it is set, and otherwise its configuration file.

    Returns:
        The counts, or None if the configuration file cannot be read.
    """
    if model.declared_flops_model or _find_missing_libraries(_MODEL_LIBRARIES):
        return model.declared_flops_model
    from crucible.engines.checkpoint import compute_flops_model

    try:
        return compute_flops_model(model)
    except CrucibleError:
        return None


def _get_engine_spec(kind: str) -> EngineSpec:
    if kind not in ENGINES:
        raise CrucibleError(f"engine.kind must be one of {', '.join(ENGINES)}; got {kind!r}.")
    return ENGINES[kind]


def _find_missing_libraries(names: Sequence[str]) -> list[str]:
    return [name for name in names if not find_spec(name)]
