"""The operations that a proxy requests, and the restrictions on those that the solution requests of the tests."""

import importlib
import operator
from collections.abc import Callable
from typing import Any

from .peer import Peer
from .proxies import SPECIAL_METHODS, is_dunder, is_user_class

type Options = tuple[tuple[str, object], ...]

_ACCESSIBLE_LIBRARY_CLASSES = {
    "types": {"SimpleNamespace"},
    "_io": {"StringIO", "BytesIO"},
    "re": {"Pattern", "Match"},
    "array": {"array"},
    "collections": {"ChainMap", "UserDict", "UserList"},
    "queue": {"Queue", "LifoQueue", "PriorityQueue"},
    "random": {"Random"},
    "time": {"struct_time"},
    "numpy.random": {"Generator", "RandomState"},
    "numpy.random._generator": {"Generator"},
    "numpy.random.mtrand": {"RandomState"},
}
"""The solution may use the public attributes of their instances, none of which leads to a frame, module or file."""
_METADATA = {"__name__", "__qualname__", "__doc__", "__type_params__", "__match_args__", "__members__", "__slots__"}
_NAMED_TUPLE_MEMBERS = {"_fields", "_field_defaults", "_make"}
_PRIVATE_STATE = {"__globals__", "__closure__", "__builtins__", "__subclasses__", "gi_frame", "cr_frame", "tb_frame"}


def create_handlers() -> dict[str, Callable[..., object]]:
    """Return the unrestricted handlers. The first argument of each is the target object."""
    memos: dict[int, dict[int, object]] = {}

    def call_special_method(target: object, name: str, arguments: tuple[object, ...], options: Options) -> object:
        method = next((vars(cls)[name] for cls in type(target).__mro__ if name in vars(cls)), None)
        if method is None or name not in SPECIAL_METHODS:
            raise TypeError(f"{type(target).__name__!r} object does not support {name}")
        if hasattr(type(method), "__get__"):
            method = type(method).__get__(method, target, type(target))
        return method(*arguments, **dict(options))

    return {
        "special": call_special_method,
        "instantiate": lambda cls, arguments, options: cls(*arguments, **dict(options)),
        "getattr": getattr,
        "setattr": setattr,
        "delattr": delattr,
        "getitem": operator.getitem,
        "copy": lambda target: importlib.import_module("copy").copy(target),
        "deepcopy": lambda target, key: importlib.import_module("copy").deepcopy(target, memos.setdefault(key, {})),
    }


def create_restricted_handlers(peer: Peer) -> dict[str, Callable[..., object]]:
    """Return the handlers of the tests' process, which expose the objects passed to the solution and nothing else."""

    def restrict_handler(operation: str, handler: Callable[..., object]) -> Callable[..., object]:
        def handle_request(target: object, *arguments: Any) -> object:
            if not peer.codec.is_exported(target):
                peer.abort_run("failed", "the solution used an object that the tests did not pass to it")
            if operation in ("getattr", "setattr", "delattr") and type(arguments[0]) is not str:
                peer.abort_run("failed", "the solution's reply is malformed")
            if operation == "getattr":
                _check_read_access(peer, target, arguments[0])
            elif operation in ("setattr", "delattr"):
                _check_write_access(peer, target, arguments[0])
            elif isinstance(target, type) and not _is_accessible_class(target):
                peer.abort_run("unsupported", f"the solution used the class {target.__name__} of the tests' process")
            return handler(target, *arguments)

        return handle_request

    return {operation: restrict_handler(operation, handler) for operation, handler in create_handlers().items()}


def record_opaque_argument(peer: Peer, value: object) -> None:
    """Record a limitation if `value` is a library object whose attributes the solution cannot use."""
    cls = type(value)
    is_usable = callable(value) or hasattr(cls, "__next__") or _is_accessible_class(cls)
    if not is_usable and cls.__name__ not in ("object", "traceback", "dict_values", "mappingproxy"):
        peer.limitations.append(f"the solution received only a proxy of the tests' {cls.__name__}")


def _is_accessible_class(cls: type) -> bool:
    return is_user_class(cls) or cls.__name__ in _ACCESSIBLE_LIBRARY_CLASSES.get(cls.__module__, ())


def _is_data_attribute(target: object, name: str) -> bool:
    # A format string can name any attribute of its arguments.
    if name in ("format", "format_map") and issubclass(target if isinstance(target, type) else type(target), str):
        return False
    if isinstance(target, type):
        return is_user_class(target) and (not name.startswith("_") or name in _NAMED_TUPLE_MEMBERS)
    if is_user_class(type(target)):
        return not is_dunder(name)
    if type(target).__name__ == "generator":
        return name in ("send", "throw", "close")
    return _is_accessible_class(type(target)) and not name.startswith("_")


def _check_read_access(peer: Peer, target: object, name: str) -> None:
    cls = type(target)
    has_accessible_dict = is_user_class(cls) or cls.__name__ in ("function", "SimpleNamespace")
    is_accessible_dict = name == "__dict__" and has_accessible_dict and not isinstance(target, type)
    if name in _METADATA or is_accessible_dict or _is_data_attribute(target, name):
        return
    if name in _PRIVATE_STATE:
        peer.abort_run("failed", f"the solution read {name} of an object of the tests")
    if hasattr(target, name) and name != "__annotate__":
        peer.limitations.append(f"the solution may not read {name} of the tests' {cls.__name__}")
    raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}")


def _check_write_access(peer: Peer, target: object, name: str) -> None:
    is_class = isinstance(target, type)
    if not is_class and _is_data_attribute(target, name):
        return
    replaces_code = is_dunder(name) or (is_class and callable(getattr(target, name, None)))
    status = "failed" if replaces_code else "unsupported"
    peer.abort_run(status, f"the solution may not set {name} of the tests' {type(target).__name__}")
