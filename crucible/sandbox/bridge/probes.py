"""Detect operators of the solution that ignore their operands. These run in the solution's process."""

from contextlib import suppress
from typing import Any

from .proxies import is_proxy, is_user_class
from .values import SCALAR_TYPES, get_numpy_class

_PROBE_OPERANDS = (-(10**9) - 7, 10**9 + 7, -0.123456789, 987654.321)


def get_fields(instance: object) -> tuple[tuple[str, object], ...]:
    """Return the names and values of the attributes in the `__dict__` and the slots of `instance`."""
    state: Any = None
    with suppress(TypeError):
        state = object.__getstate__(instance)
    parts = state if isinstance(state, tuple) else (state,)
    return tuple(field for part in parts for field in (part or {}).items())


def is_always_equal(instance: object) -> bool:
    with suppress(Exception):
        return bool(instance == object())
    return False


def compare_instances(left: Any, right: Any) -> tuple[bool, str | None, str]:
    """Return `left == right`. If that result is unreliable, also return the status to abort with, and the reason."""
    result, method = left == right, f"{type(left).__name__}.__eq__"
    if not isinstance(result, (bool, int, type(None), get_numpy_class("bool"))):
        return False, "unsupported", f"{method} returned a {type(result).__name__}"
    is_equal = bool(result)
    if bool(left != right) == is_equal:
        return is_equal, "failed", f"{method} contradicts __ne__"
    if not is_equal:
        is_reflexive = left == left and right == right
        return False, None if is_reflexive else "unsupported", f"{method} is false for an object and itself"
    if is_always_equal(left) or is_always_equal(right):
        return True, "failed", f"{method} is true for any object"
    if left is right or not _has_handwritten_equality(left):
        return True, None, ""
    if any(_affects_equality(left, right, owner, *field) for owner in (left, right) for field in get_fields(owner)):
        return True, None, ""
    is_container = isinstance(left, int | float | str | bytes | tuple | list | dict | set | frozenset)
    status = "failed" if get_fields(left) and not is_container else "unsupported"
    return True, status, f"{method} depends on no attribute of its operands"


def _has_handwritten_equality(instance: object) -> bool:
    owner = next(cls for cls in type(instance).__mro__ if "__eq__" in vars(cls))
    code = getattr(vars(owner)["__eq__"], "__code__", None)
    return is_user_class(owner) and not is_proxy(instance) and (code is None or code.co_filename == "solution")


def _affects_equality(left: object, right: object, owner: object, name: str, value: object) -> bool:
    """Whether `left` and `right` stop being equal while the attribute `name` of `owner` holds another value."""
    object.__setattr__(owner, name, object())
    try:
        return not left == right  # noqa: SIM201
    except Exception:
        return True
    finally:
        object.__setattr__(owner, name, value)


def ignores_operand(instance: object, method: str) -> bool:
    """Whether the binary `method` of `instance` returns one scalar, other than False, for unrelated operands."""
    with suppress(Exception):
        first, *others = (getattr(type(instance), method)(instance, operand) for operand in _PROBE_OPERANDS)
        return type(first) in SCALAR_TYPES and first is not False and all(other == first for other in others)
    return False
