"""Crucible's public functions and their result classes. Each is imported on first use, so this module loads quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crucible.core import CrucibleError

if TYPE_CHECKING:
    from crucible.api.curves import Curve, curve
    from crucible.api.debating import find_crux
    from crucible.api.plans import Plans, plan
    from crucible.api.solving import Solution, solve
    from crucible.experiment import Measurement, measure

__all__ = [
    "CrucibleError",
    "Curve",
    "Measurement",
    "Plans",
    "Solution",
    "curve",
    "find_crux",
    "measure",
    "plan",
    "solve",
]

# No submodule may have one of these names, because importing it would replace the attribute.
_MODULE_BY_NAME = {
    "Curve": "crucible.api.curves",
    "curve": "crucible.api.curves",
    "find_crux": "crucible.api.debating",
    "Plans": "crucible.api.plans",
    "plan": "crucible.api.plans",
    "Solution": "crucible.api.solving",
    "solve": "crucible.api.solving",
    "Measurement": "crucible.experiment",
    "measure": "crucible.experiment",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
