"""Proxy classes. Each represents a class of the other process, and its instances represent that class's instances."""

import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .inheritance import request_subclass
from .values import is_library_module

if TYPE_CHECKING:
    from .peer import Peer

_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow and or xor lshift rshift"
_UNARY = "bool len iter next reversed str repr format hash int float complex index abs neg pos invert round floor ceil"
_ACCESSORS = "call getitem setitem delitem missing enter exit get set delete set_name replace trunc fspath"
BINARY_METHODS = frozenset(
    [f"__{prefix}{name}__" for name in _ARITHMETIC.split() for prefix in ("", "r", "i")]
    + [f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "contains")]
)
SPECIAL_METHODS = BINARY_METHODS | {f"__{name}__" for name in f"{_UNARY} {_ACCESSORS}".split()}
_STORED_ATTRIBUTE_TYPES = (types.FunctionType, types.MemberDescriptorType, classmethod, staticmethod)


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_user_class(cls: type) -> bool:
    """Whether the solution or the tests define `cls`."""
    return cls.__module__ in ("solution", "__main__")


def is_proxy(value: object) -> bool:
    return type(type(value)) is ProxyType


def is_duplicate_class(cls: type, local_class: object) -> bool:
    """Whether `cls` is a proxy class with the name of `local_class`, which this process defined."""
    is_local = isinstance(local_class, type) and type(local_class) is not ProxyType and is_user_class(local_class)
    return is_local and type(cls) is ProxyType and cls.__name__ == getattr(local_class, "__name__", None)


def describe_class(cls: type) -> dict[str, Any]:
    """Return the JSON from which `create_proxy_class` builds a proxy of `cls`. It holds names, and no values."""
    members = vars(cls)
    fields = sys.modules["dataclasses"].fields(cls) if "__dataclass_fields__" in members else None
    return {
        "name": cls.__name__,
        "module": str(cls.__module__),
        "members": [name for name, member in members.items() if member is not None],
        "is_unhashable": members.get("__hash__", True) is None,
        "fields": fields and [[field.name, field.init] for field in fields],
        "has_computed_attributes": "__getattr__" in members
        or any(
            hasattr(type(member), "__get__") and not isinstance(member, _STORED_ATTRIBUTE_TYPES)
            for name, member in members.items()
            if not is_dunder(name)
        ),
    }


def get_library_class(proxy_class: type) -> type | None:
    """Return this process's own copy of the library class that `proxy_class` represents, if it is imported."""
    module, name = proxy_class.__module__, proxy_class.__name__
    if not is_library_module(module):
        return None
    classes = (cls for owner in (sys.modules.get(module), types) if owner for cls in vars(owner).values())
    return next((cls for cls in classes if type(cls) is not ProxyType and _has_name(cls, module, name)), None)


def is_subclass(cls: Any, expected: Any) -> bool:
    """Like `issubclass`. A proxy class also derives from the library classes, such as `Enum`, of its original."""
    library_classes = map(get_library_class, cls.__mro__) if type(cls) is ProxyType else ()
    return issubclass(cls, expected) or any(issubclass(base, expected) for base in library_classes if base)


def is_instance(value: object, expected: Any) -> bool:
    return isinstance(value, expected) or (is_proxy(value) and is_subclass(type(value), expected))


def _has_name(cls: object, module: str, name: str) -> bool:
    return isinstance(cls, type) and (cls.__module__, cls.__name__) == (module, name)


def _get_attribute(peer: Peer, owner: object, name: str) -> Any:
    # NumPy would read memory at an address from `__array_interface__`, and delegate `allclose` to `__array_function__`.
    if name.startswith("__array_"):
        raise AttributeError(name)
    return peer.send_request("getattr", owner, name, synchronize=type(owner) in peer.classes_with_computed_attributes)


class ProxyType(type):
    """The metaclass of proxy classes."""

    __peer__: Peer

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        peer = next(base.__peer__ for base in bases if isinstance(base, ProxyType))
        if options or not peer.apply_operator or not all(isinstance(base, ProxyType) for base in bases):
            peer.abort_run("unsupported", f"{name} inherits from a class of the other process")
        return request_subclass(peer, name, bases, namespace)

    def __call__(cls, *arguments: object, **options: object) -> Any:
        return cls.__peer__.send_request("instantiate", cls, arguments, tuple(options.items()))

    def __getattr__(cls, name: str) -> Any:
        return _get_attribute(cls.__peer__, cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        cls.__peer__.send_request("setattr", cls, name, value)

    def __iter__(cls) -> Any:
        return cls.__peer__.send_request("special", cls, "__iter__", (), ())

    def __len__(cls) -> int:
        return cls.__peer__.send_request("special", cls, "__len__", (), ())

    def __getitem__(cls, key: object) -> Any:
        return cls.__peer__.send_request("getitem", cls, key)

    def __bool__(cls) -> bool:
        return True


class _ForwardedAttribute:
    """Hides an attribute that a proxy would otherwise find on its built-in base class."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, cls: ProxyType) -> Any:
        return cls.__peer__.send_request("getattr", cls if instance is None else instance, self._name)


def _create_special_method(peer: Peer, name: str) -> Callable[..., Any]:
    def forward_call(self: object, /, *arguments: object, **options: object) -> Any:
        if name in ("__eq__", "__ne__") and peer.is_decoding:
            # The receiver is rebuilding a set or a dict, whose keys were distinct in the sender.
            return (self is arguments[0]) == (name == "__eq__")
        if name in BINARY_METHODS and peer.apply_operator:
            return peer.apply_operator(self, name, *arguments)
        return peer.send_request("special", self, name, arguments, tuple(options.items()))

    return forward_call


def _create_common_members(peer: Peer) -> dict[str, Any]:
    def set_attribute(self: object, name: str, value: object) -> None:
        if issubclass(type(self), BaseException) and is_dunder(name):
            object.__setattr__(self, name, value)
        else:
            peer.send_request("setattr", self, name, value)

    def request_deep_copy(self: object, memo: dict[object, Any]) -> object:
        return peer.send_request("deepcopy", self, memo.setdefault("remote_memo", next(peer.memo_keys)))

    return {
        "__peer__": peer,
        "__dict__": _ForwardedAttribute("__dict__"),
        "__doc__": _ForwardedAttribute("__doc__"),
        # `isinstance` falls back on `__class__`, so `inspect.isgenerator` accepts a generator's proxy.
        "__class__": property(lambda self: get_library_class(type(self)) or type(self)),
        "__getattr__": lambda self, name: _get_attribute(peer, self, name),
        "__setattr__": set_attribute,
        "__delattr__": lambda self, name: peer.send_request("delattr", self, name),
        "__copy__": lambda self: peer.send_request("copy", self),
        "__deepcopy__": request_deep_copy,
        "__reduce_ex__": lambda self, protocol: peer.abort_run("unsupported", "a proxy cannot be pickled"),
    }


def create_proxy_class(peer: Peer, description: dict[str, Any], bases: tuple[type, ...]) -> type:
    """Create a class that forwards exactly the special methods that the described class defines."""
    members = set(description["members"])
    namespace = _create_common_members(peer) | {"__module__": str(description["module"])}
    inherited = {name for base in bases for name in dir(base) if not is_dunder(name)}
    namespace |= {name: _ForwardedAttribute(name) for name in members & inherited}
    if "__eq__" in members:
        members.add("__ne__")
    namespace |= {name: _create_special_method(peer, name) for name in members & SPECIAL_METHODS}
    if description["is_unhashable"]:
        namespace["__hash__"] = None
    if description["fields"] is not None:
        namespace["__dataclass_fields__"] = _create_dataclass_fields(description["fields"])
    proxy_class: type = type.__new__(ProxyType, description["name"], bases, namespace)
    if description["has_computed_attributes"] or not peer.classes_with_computed_attributes.isdisjoint(bases):
        peer.classes_with_computed_attributes.add(proxy_class)
    return proxy_class


def _create_dataclass_fields(fields: list[tuple[str, bool]]) -> object:
    """Return the table that `dataclasses.replace`, `asdict` and `fields` read."""
    import dataclasses

    specifications = [(name, object, dataclasses.field(init=bool(init))) for name, init in fields]
    return vars(dataclasses.make_dataclass("Fields", specifications, init=False, repr=False, eq=False))[
        "__dataclass_fields__"
    ]
