"""Convert object graphs to JSON and back: a value is copied, a container is shared, and any other object is proxied."""

import sys
import types
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import values
from .containers import ContainerTable, SharedContainer, create_container, get_container_base
from .proxies import ProxyType, create_proxy_class, describe_class

if TYPE_CHECKING:
    from .peer import Peer

_COLLECTIONS: dict[str, Any] = {
    "tuple": tuple,
    "frozenset": frozenset,
    "dict_keys": lambda keys: dict.fromkeys(keys).keys(),
    "dict_items": lambda items: dict(items).items(),
}
_PLAIN_CONTAINERS: dict[str, type] = {"list": list, "dict": dict, "set": set}
"""These have a short encoding of their own, because one argument may contain very many of them."""


def _is_importable(cls: type) -> bool:
    module = str(cls.__module__)
    return values.is_library_module(module) and getattr(sys.modules.get(module), cls.__name__, None) is cls


def _get_immutable_base(cls: type) -> Any:
    return next((base for base in values.IMMUTABLE_BASES if issubclass(cls, base)), None)


class Codec:
    def __init__(self, peer: Peer, first_key: int) -> None:
        self._peer = peer
        self.containers = ContainerTable(first_key)
        self._exports: list[object] = []
        self._export_indexes: dict[int, int] = {}
        self._proxies: dict[int, Any] = {}
        self._proxy_indexes: dict[int, int] = {}

    def is_exported(self, value: object) -> bool:
        """Whether the other process holds a proxy of `value`."""
        return id(value) in self._export_indexes

    def _export_object(self, value: object) -> int:
        index = self._export_indexes[id(value)] = len(self._exports)
        self._exports.append(value)
        return index

    def _register_proxy[T](self, index: int, proxy: T) -> T:
        if index in self._proxies:
            raise ValueError(f"proxy index {index} is in use")
        self._proxies[index], self._proxy_indexes[id(proxy)] = proxy, index
        return proxy

    def encode_items(self, items: Iterable[Any]) -> list[Any]:
        return [item if type(item) in values.SCALAR_TYPES else self.encode_value(item) for item in items]

    def decode_items(self, items: list[Any]) -> list[Any]:
        return [self.decode_value(item) if type(item) is list else item for item in items]

    def encode_value(self, value: Any) -> Any:
        cls = type(value)
        if cls in values.SCALAR_TYPES:
            return value
        if cls is list or cls is dict or cls is set:
            if (key := self.containers.keys_by_id.get(id(value))) is not None:
                return ["container", key]
            shared = SharedContainer(value, cls)
            return [cls.__name__, [self.containers.add_container(shared), self.encode_items(shared.snapshot)]]
        if cls.__module__ == "builtins" and cls.__name__ in _COLLECTIONS:
            return [cls.__name__, self.encode_items(value)]
        if id(value) in self._proxy_indexes:
            return ["export", self._proxy_indexes[id(value)]]
        if issubclass(cls, type):
            return self._encode_class(value, by_name=values.is_value_class(value))
        if id(value) in self._export_indexes:
            return ["proxy", self._export_indexes[id(value)]]
        if id(value) in self.containers.keys_by_id:
            return ["container", self.containers.keys_by_id[id(value)]]
        if base := get_container_base(cls):
            return self._encode_container(value, base)
        if cls is slice:
            return ["slice", self.encode_items((value.start, value.stop, value.step))]
        if cls is types.CoroutineType:
            return ["coroutine", self.encode_value(lambda: self._peer.run_coroutine(value))]
        if issubclass(cls, BaseException) and _is_importable(cls):
            arguments = value.__reduce__()[1] if issubclass(cls, OSError) else value.args
            parts = (cls, arguments, tuple(vars(value).items()), value.__cause__)
            return ["exception", self.encode_items(parts)]
        return values.encode_value(value) or self._encode_object(value)

    def _encode_class(self, cls: type, *, by_name: bool) -> Any:
        if by_name and _is_importable(cls):
            return ["named_class", [cls.__module__, cls.__name__]]
        if id(cls) in self._export_indexes:
            return ["proxy", self._export_indexes[id(cls)]]
        bases = [self._encode_class(base, by_name=values.is_base_class(base)) for base in cls.__bases__]
        return ["new_class", [self._export_object(cls), describe_class(cls), bases]]

    def _encode_container(self, container: Any, base: type) -> Any:
        cls = type(container)
        if cls is not base and base not in values.MUTABLE_BASES:
            self._peer.limitations.append(f"a {cls.__name__} was copied as a plain ndarray")
            cls = base
        shared = SharedContainer(container, base)
        header = [self._encode_class(cls, by_name=cls is base), self.encode_value(shared.get_parameters())]
        index = None if cls is base else self._export_object(container)
        key = self.containers.add_container(shared)
        return ["new_container", [*header, index, key, self.encode_items(shared.get_contents())]]

    def _encode_object(self, value: Any) -> Any:
        cls = type(value)
        encoded_class = self._encode_class(cls, by_name=cls is object)
        self._peer.on_object_exported(value)
        content: object = None
        if issubclass(cls, BaseException):
            content = value.args, value.__cause__
        elif base := _get_immutable_base(cls):
            content = tuple(base.__iter__(value)) if base in (tuple, frozenset) else base.__getnewargs__(value)
            content = (content,) if base in (tuple, frozenset) else content
        encoded_content = self.encode_value(content)
        return ["new_object", [encoded_class, encoded_content, self._export_object(value)]]

    def decode_value(self, encoded: Any) -> Any:
        if type(encoded) is not list:
            return encoded
        tag, content = encoded
        if cls := _PLAIN_CONTAINERS.get(tag):
            shared = SharedContainer(cls(), cls)
            self.containers.add_container(shared, content[0])
            shared.set_contents(self.decode_items(content[1]))
            return shared.container
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self.decode_items(content))
        match tag:
            case "export":
                return self._exports[content]
            case "proxy":
                return self._proxies[content]
            case "container":
                return self.containers.by_key[content].container
            case "slice":
                return slice(*self.decode_items(content))
            case "coroutine":
                return _await_remote_coroutine(self.decode_value(content))
            case "exception":
                return _create_exception(*self.decode_items(content))
            case "named_class":
                return values.import_value_class(*content)
            case "new_class":
                return self._decode_class(*content)
            case "new_container":
                return self._decode_container(*content)
            case "new_object":
                return self._decode_object(*content)
        return values.decode_value(tag, content)

    def _decode_received_class(self, encoded: Any) -> Any:
        """Decode a class to derive from or to instantiate, which must not be one that this process defined."""
        cls = self.decode_value(encoded)
        if not (type(cls) is ProxyType or (encoded[0] == "named_class" and values.is_value_class(cls))):
            raise TypeError("expected a proxy class or a value class")
        return cls

    def _decode_class(self, index: int, description: dict[str, Any], encoded_bases: list[Any]) -> type:
        bases = tuple(map(self._decode_received_class, encoded_bases))
        if not all(type(base) is ProxyType or values.is_base_class(base) for base in bases):
            raise TypeError("expected proxy classes or base classes")
        proxy_class = self._register_proxy(index, create_proxy_class(self._peer, description, bases))
        self._peer.on_class_received(proxy_class)
        return proxy_class

    def _decode_container(self, cls: Any, parameters: Any, index: int | None, key: int, items: list[Any]) -> object:
        shared = create_container(self._decode_received_class(cls), self.decode_value(parameters))
        if index is not None:
            self._register_proxy(index, shared.container)
        self.containers.add_container(shared, key)
        shared.set_contents(self.decode_items(items))
        return shared.container

    def _decode_object(self, encoded_class: Any, encoded_content: Any, index: int) -> object:
        cls, content = self._decode_received_class(encoded_class), self.decode_value(encoded_content)
        if issubclass(cls, BaseException):
            proxy = cls.__new__(cls, *content[0])
            object.__setattr__(proxy, "args", content[0])
            proxy.__cause__ = content[1]
        else:
            proxy = (_get_immutable_base(cls) or object).__new__(cls, *(content or ()))
        return self._register_proxy(index, proxy)


async def _await_remote_coroutine(run_coroutine: Any) -> object:
    return run_coroutine()


def _create_exception(cls: Any, arguments: tuple[Any, ...], attributes: Any, cause: Any) -> BaseException:
    if not issubclass(cls, BaseException) or not _is_importable(cls):
        raise TypeError("expected an exception class of the standard library or NumPy")
    # A library class may take other parameters than its `args`, so only a built-in initializer is called.
    error = cls.__new__(cls, *arguments)
    if cls.__module__ == "builtins":
        cls.__init__(error, *arguments)
    vars(error).update(attributes)
    error.__cause__ = cause
    return error
