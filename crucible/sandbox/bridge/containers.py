"""Keep a mutable container equal to its copy in the other process, so that mutation and aliasing are preserved."""

import collections
import itertools
import operator
import sys
from collections.abc import Iterator
from typing import Any

from .values import MUTABLE_BASES, deserialize_array, get_numpy_class, serialize_array


def get_container_base(cls: type) -> Any:
    """Return the mutable container class that `cls` is or derives from, or None."""
    if issubclass(cls, array_class := get_numpy_class("ndarray")):
        return array_class
    return next((base for base in MUTABLE_BASES if issubclass(cls, base)), None)


class SharedContainer:
    """A container and its contents at the last synchronization. It calls methods of `base` only, never overrides."""

    __slots__ = ("base", "container", "is_array", "layout", "snapshot")

    def __init__(self, container: Any, base: Any) -> None:
        self.container, self.base = container, base
        self.is_array = base not in MUTABLE_BASES
        self.snapshot, self.layout = self._read_contents(), self._read_layout()

    def _read_layout(self) -> Any:
        """Return the shape and dtype of an array, both of which can be assigned in place."""
        return (self.container.shape, self.container.dtype) if self.is_array else None

    def _read_contents(self) -> Any:
        container, base = self.container, self.base
        if base is list:
            return list.copy(container)
        if base is bytearray:
            return bytearray.hex(container)
        if self.is_array:
            array = base.view(container, base)
            return list(array.flat) if array.dtype == object else array.tobytes()
        if issubclass(base, dict):
            return list(itertools.chain.from_iterable(base.items(container)))
        return list(base.__iter__(container))

    def refresh_snapshot(self) -> bool:
        """Take a new snapshot, and return whether it differs from the previous one."""
        previous, self.snapshot = self.snapshot, self._read_contents()
        if self.is_array and (layout := self._read_layout()) != self.layout:
            self.layout = layout
            return True
        return _is_different(previous, self.snapshot)

    def has_new_elements(self) -> bool:
        """Whether the elements differ from the snapshot, which is left unchanged."""
        return _is_different(self.snapshot, self._read_contents())

    def is_referenced(self) -> bool:
        """Whether anything but this object refers to the container, or to the array of which it is a view."""
        if _count_references(self) > _UNREFERENCED_COUNT:
            return True
        # The view holds one reference to its base, and the argument of `getrefcount` is another.
        return self.is_array and self.container.base is not None and sys.getrefcount(self.container.base) > 2

    def get_contents(self) -> list[Any]:
        """Return the snapshot as the argument for `set_contents` in the other process."""
        if isinstance(self.snapshot, bytes):
            return [self.container.shape, serialize_array(self.base.view(self.container, self.base))]
        if self.is_array:
            return [self.container.shape, *self.snapshot]
        return self.snapshot if isinstance(self.snapshot, list) else [self.snapshot]

    def set_contents(self, items: list[Any]) -> None:
        container, base = self.container, self.base
        if base is list:
            list.__setitem__(container, slice(None), items)
        elif self.is_array:
            self._set_array_contents(items[0], items[1:])
        else:
            base.clear(container)
            if issubclass(base, dict):
                for key, item in itertools.batched(items, 2, strict=True):
                    base.__setitem__(container, key, item)
            elif base is set:
                set.update(container, items)
            else:
                base.extend(container, bytes.fromhex(items[0]) if base is bytearray else items)
        self.snapshot = self._read_contents()

    def _set_array_contents(self, shape: tuple[int, ...], items: list[Any]) -> None:
        """Raise if the other process has changed the array's size or dtype."""
        if shape != self.container.shape:
            self.base.shape.__set__(self.container, shape)
        self.layout = self._read_layout()
        array = self.base.view(self.container, self.base)
        if array.dtype == object:
            for index, item in zip(sys.modules["numpy"].ndindex(array.shape), items, strict=True):
                array[index] = item
        else:
            sys.modules["numpy"].copyto(array, deserialize_array(items[0]).reshape(shape), casting="no")

    def get_parameters(self) -> tuple[Any, ...]:
        """Return the `parameters` argument of `create_container`."""
        if self.base is collections.deque:
            return (self.container.maxlen,)
        if self.base is collections.defaultdict:
            return (self.container.default_factory,)
        if self.base in MUTABLE_BASES:
            return ()
        return self.container.shape, None if self.container.dtype == object else self.container.dtype


def _is_different(previous: Any, current: Any) -> bool:
    if isinstance(previous, list):
        return len(previous) != len(current) or not all(map(operator.is_, previous, current, strict=True))
    return bool(previous != current)


def create_container(cls: type, parameters: tuple[Any, ...]) -> SharedContainer:
    """Create an empty instance of `cls`, which is a container class or a proxy class that derives from one."""
    base = get_container_base(cls)
    if base not in MUTABLE_BASES:
        shape, dtype = parameters
        return SharedContainer(sys.modules["numpy"].zeros(shape, object if dtype is None else dtype), base)
    container = base.__new__(cls)
    if parameters:
        base.__init__(container, *([()] if base is collections.deque else []), *parameters)
    return SharedContainer(container, base)


def _count_references(shared: SharedContainer) -> int:
    return sys.getrefcount(shared.container)


_UNREFERENCED_COUNT = _count_references(SharedContainer([], list))


class ContainerTable:
    """The containers that both processes hold, by a key that both use."""

    def __init__(self, first_key: int) -> None:
        """One process allocates the even keys and the other the odd keys, from `first_key`."""
        self.by_key: dict[int, SharedContainer] = {}
        self.keys_by_id: dict[int, int] = {}
        self._unused_keys = itertools.count(first_key, 2)

    def add_container(self, shared: SharedContainer, key: int | None = None) -> int:
        key = next(self._unused_keys) if key is None else key
        if key in self.by_key:
            raise ValueError(f"container key {key} is in use")
        self.by_key[key], self.keys_by_id[id(shared.container)] = shared, key
        return key

    def remove_container(self, key: int) -> None:
        del self.keys_by_id[id(self.by_key.pop(key).container)]

    def find_changed(self) -> list[int]:
        return [key for key, shared in self.by_key.items() if shared.refresh_snapshot()]

    def release_unreferenced(self) -> Iterator[int]:
        """Remove and yield the keys of containers that only this table holds. Each message scans the others."""
        for key in list(self.by_key):
            if not self.by_key[key].is_referenced():
                self.remove_container(key)
                yield key
