"""Encode the values that are copied between the processes. Decoding uses no pickle and runs no code of the sender."""

import binascii
import collections
import importlib
import io
import sys
from typing import Any

SCALAR_TYPES = frozenset({type(None), bool, int, float, str})
IMMUTABLE_BASES = (int, float, complex, str, bytes, tuple, frozenset)
MUTABLE_BASES = (
    collections.Counter,
    collections.OrderedDict,
    collections.defaultdict,
    collections.deque,
    dict,
    list,
    set,
    bytearray,
)
"""A subclass precedes its base."""

_FROM_STRING = {
    "Decimal": "decimal",
    "Fraction": "fractions",
    "UUID": "uuid",
    "PosixPath": "pathlib",
    "PurePosixPath": "pathlib",
}
_FROM_ISO_FORMAT = ("datetime", "date", "time")
_VALUE_CLASSES = {
    *((module, name) for name, module in _FROM_STRING.items()),
    *(("datetime", name) for name in (*_FROM_ISO_FORMAT, "timedelta", "timezone")),
    *(("builtins", name) for name in ("bool", "range", "slice")),
}


def get_numpy_class(name: str) -> Any:
    """Return the class `numpy.<name>`. Until NumPy is imported, return `()`, which has no subclass."""
    return getattr(sys.modules.get("numpy"), name, ())


def is_base_class(cls: type) -> bool:
    """Whether a proxy class inherits from `cls` itself, and not from a proxy of `cls`."""
    return cls is object or cls in IMMUTABLE_BASES or cls in MUTABLE_BASES or issubclass(cls, BaseException)


def is_value_class(cls: type) -> bool:
    """Whether the instances of `cls` are copied."""
    is_numpy_class = cls is get_numpy_class("ndarray") or issubclass(cls, get_numpy_class("generic"))
    return is_base_class(cls) or is_numpy_class or (cls.__module__, cls.__name__) in _VALUE_CLASSES


def is_library_module(module: str) -> bool:
    """Whether `module` is importable in both processes, and importing it runs no program."""
    package, *submodules = module.split(".")
    is_program = "__main__" in submodules or package in ("antigravity", "idlelib")
    return (package == "numpy" or package in sys.stdlib_module_names) and not is_program


def import_value_class(module: str, name: str) -> type:
    cls = getattr(importlib.import_module(module), name) if is_library_module(module) else None
    if not isinstance(cls, type) or not is_value_class(cls):
        raise TypeError(f"{module}.{name} is not a value class")
    return cls


def encode_value(value: Any) -> list[Any] | None:
    """Return the tag and content of an immutable `value` that holds no other object, and None for any other value."""
    cls = type(value)
    module, name = cls.__module__, cls.__name__
    if cls is bytes:
        return ["bytes", value.hex()]
    if cls is complex:
        return ["complex", [value.real, value.imag]]
    if cls is range:
        return ["range", [value.start, value.stop, value.step]]
    if value is NotImplemented or value is Ellipsis:
        return ["constant", repr(value)]
    if _FROM_STRING.get(name) == module or (module == "datetime" and name in _FROM_ISO_FORMAT):
        return [name, str(value)]
    if (module, name) == ("datetime", "timedelta"):
        return ["timedelta", [value.days, value.seconds, value.microseconds]]
    if (module, name) == ("datetime", "timezone"):
        return ["timezone", value.utcoffset(None).total_seconds()]
    if issubclass(cls, get_numpy_class("generic")) and not value.dtype.hasobject:
        return ["numpy_scalar", serialize_array(value)]
    if issubclass(cls, get_numpy_class("dtype")) and not value.hasobject:
        return ["numpy_dtype", serialize_array(sys.modules["numpy"].empty(0, value))]
    return None


def decode_value(tag: str, content: Any) -> Any:
    if tag in _FROM_STRING:
        return getattr(importlib.import_module(_FROM_STRING[tag]), tag)(content)
    if tag in _FROM_ISO_FORMAT:
        return getattr(importlib.import_module("datetime"), tag).fromisoformat(content)
    match tag:
        case "bytes":
            return bytes.fromhex(content)
        case "constant":
            return {"NotImplemented": NotImplemented, "Ellipsis": Ellipsis}[content]
        case "timedelta":
            return importlib.import_module("datetime").timedelta(*content)
        case "timezone":
            datetime = importlib.import_module("datetime")
            return datetime.timezone(datetime.timedelta(seconds=content))
        case "numpy_scalar":
            return deserialize_array(content)[()]
        case "numpy_dtype":
            return deserialize_array(content).dtype
    return {"complex": complex, "range": range}[tag](*content)


def serialize_array(array: Any) -> str:
    buffer = io.BytesIO()
    sys.modules["numpy"].save(buffer, array, allow_pickle=False)
    return binascii.b2a_base64(buffer.getvalue()).decode()


def deserialize_array(content: str) -> Any:
    buffer = io.BytesIO(binascii.a2b_base64(content))
    return importlib.import_module("numpy.lib.format").read_array(buffer, allow_pickle=False)
